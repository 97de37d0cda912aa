//! Flags that keep a batch from running all of its list.

use super::flag::Flag;
use super::guard_values::{count, positive};
use super::settings::Settings;
use crate::batch::plan::Stops;

pub const DRY_RUN: Flag<bool> =
    Flag::switch("dry-run", "Print what --each would run or send, without the items that are done, and do nothing")
        .typed_only();
pub const LIMIT: Flag<u32> =
    Flag::new("limit", "N", positive, "Run only the first N items of --each that are not done yet")
        .typed_only()
        .details("If they succeed, the batch is a success, also for --ping and --once-per.");
pub const HALT_AFTER: Flag<u32> = Flag::new(
    "halt-after",
    "N",
    count,
    "Start no more items of --each after N failures in a row; 0 means never. By default, after 20 in a row that \
     are in doubt or whose credentials were refused",
)
.details(
    "Credentials are refused by a 401, a 407, or a 403 to a request that has some. Items that were in doubt \
     before this invocation do not count.",
);

pub fn resolve(settings: &Settings) -> Stops {
    Stops { is_dry_run: settings.is_on(&DRY_RUN), limit: settings.get(&LIMIT), halt_after: settings.get(&HALT_AFTER) }
}
