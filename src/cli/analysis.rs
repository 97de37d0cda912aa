//! Flags of `plan`, `stats` and `simulate` that say what to report, and in what form.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::values::{duration, not_empty};
use crate::analysis::stats::{Filter, GroupBy};
use crate::report::labels::{self, Label};

pub const JSON: Flag<bool> = Flag::switch("json", "Print JSON in place of the charts").typed_only();
pub const HTML: Flag<PathBuf> =
    Flag::path("html", "FILE", "Also write the charts as one self-contained page").typed_only();

pub const FORMS: Group = Group { heading: "Output", flags: &[&JSON, &HTML] };

pub const BY: Flag<GroupBy> = Flag::new(
    "by",
    "LABEL",
    |key| labels::parse_key(key).map(GroupBy::new),
    "Group the runs by step, by name, or by a label such as repo or branch",
)
.default("step")
.choices(&["step", "name", "repo", "commit", "branch", "job"])
.typed_only();
pub const MARKDOWN: Flag<bool> =
    Flag::switch("markdown", "Print Markdown in place of the charts, as for a step summary").typed_only();

pub const QUARANTINE: Flag<bool> = Flag::switch(
    "quarantine",
    "Print the flakiest tests as a file for 'dobara --tests --quarantine', and name those that are healthy again",
)
.typed_only();
pub const CURRENT: Flag<PathBuf> =
    Flag::path("current", "FILE", "Start from the quarantine in FILE, and keep its entries until they are healthy")
        .typed_only();

pub const STATS_FORMS: Group =
    Group { heading: "Output", flags: &[&BY, &JSON, &MARKDOWN, &HTML, &QUARANTINE, &CURRENT] };

const NAME: Flag<String> = Flag::new(
    "name",
    "NAME",
    |name| not_empty(name.as_ref()).map(|_| name.into()),
    "Count only the runs of this name or step",
)
.typed_only();
const SINCE: Flag<Duration> = Flag::new("since", "DUR", duration, "Count only the last DUR, such as 7d").typed_only();
const ONLY: Flag<Label> =
    Flag::new("only", "KEY=VALUE", labels::parse, "Count only the runs with this label, such as repo=shop/cart")
        .repeatable()
        .typed_only();

pub const FILTERS: Group = Group { heading: "Filters", flags: &[&NAME, &SINCE, &ONLY] };

pub fn filter(settings: &Settings) -> Result<Filter> {
    let since = settings.get(&SINCE).and_then(|age| SystemTime::now().checked_sub(age));
    Ok(Filter { name: settings.get(&NAME), since, labels: settings.all(&ONLY) })
}
