//! `dobara http --each`: the request of each item.
//!
//! The flags are resolved once, with a sample item. Each item's request is a copy of the sample's with its own URL,
//! body and output, so that files are read once, and the items share connections, cookies and the token.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::HeaderValue;
use url::Url;

use super::shared;
use crate::batch::plan::{ItemFacts, ItemPlanner};
use crate::cli::batch::{SettingsTemplate, check_with_sample};
use crate::cli::guards::NAME;
use crate::cli::http::destinations::{Destinations, discarded, file_name, in_output_dir};
use crate::cli::http::output::{
    CHECKSUM, DUMP_HEADER, FILE, OUTPUT_DIR, REMOTE_HEADER_NAME, REMOTE_NAME, expected_checksum,
};
use crate::cli::http::{body, cookies, headers, request, updates, urls};
use crate::cli::item::Item;
use crate::cli::records;
use crate::cli::settings::Settings;
use crate::cli::subcommand::Subcommand;
use crate::http::address;
use crate::http::request::Request;
use crate::http::target::RequestPlan;
use crate::http::target::reply_output::ReplyOutput;
use crate::output::destination::Destination;
use crate::policy::http::IDEMPOTENCY_KEY;
use crate::policy::record::Record;
use crate::run::plan::{RunNames, RunPlan, TargetPlan};
use crate::store::Name;

pub struct RequestItems {
    settings: Settings,
    template: SettingsTemplate,
    writes_files: bool,
}

impl RequestItems {
    /// Refuses flags that cannot work for a batch. Also returns the settings and the URLs of a made-up item.
    pub fn new(settings: &Settings, subcommand: &Subcommand) -> Result<(Self, Settings, Vec<Url>)> {
        let template = SettingsTemplate::new(settings, subcommand.flags())?;
        let (sample, urls) = check_with_sample(|item| {
            let (filled, urls) = (template.fill(item)?, urls::resolve_for(settings, Some(item))?);
            destinations(&filled).reply_output(&urls[0])?;
            Ok((filled.into_owned(), urls))
        })?;
        ensure!(
            urls::has_placeholder(settings) || template.has_any_placeholder(),
            "--each would make the same request for every item; put {{}} in the URL, the body or a header"
        );
        let writes_files = check_output_files(&template, &sample, &urls[0])?;
        body::check_files_can_be_read_again(&sample)?;
        if headers::has_fixed_key(settings) {
            bail!("every item would have the same idempotency key; use --idempotency-key auto, or put {{}} in the key");
        }
        Ok((Self { settings: settings.clone(), template, writes_files }, sample, urls))
    }

    /// The server of all the items, or else the list's name.
    pub fn batch_name(&self, list: &Path) -> String {
        let server = |item| Some(address::host_and_port(urls::resolve_for(&self.settings, Some(item)).ok()?.first()?));
        match Item::SAMPLES.map(server) {
            [Some(one), Some(other)] if one == other => one,
            _ => format!("each-{}", list.file_name().unwrap_or_default().display()),
        }
    }

    fn request(&self, sample: &RequestPlan, facts: &ItemFacts) -> Result<RequestPlan> {
        let item = Item::new(&**facts.record);
        let settings = self.template.fill(item)?;
        let urls = urls::resolve_for(&self.settings, Some(item))?;
        let mut output = match self.writes_files {
            true => destinations(&settings).reply_output(&urls[0])?,
            false if self.template.has_placeholder(&CHECKSUM) => {
                ReplyOutput { checksum: expected_checksum(&settings)?, ..sample.output.clone() }
            }
            false => sample.output.clone(),
        };
        let write_out = sample.output.write_out.as_ref().map(|format| format.with_item(item.values)).transpose();
        output.write_out = write_out.map_err(|why| anyhow!("--write-out: {why}"))?;
        output.shows_progress = false;
        output.may_repeat = facts.is_resumed;
        let mut request = request::for_item(&sample.request, &self.template, &settings, urls)?;
        if request.has_random_key {
            let key = (facts.idempotency_key)().map_or_else(headers::new_uuid, Ok)?;
            request.headers.insert(IDEMPOTENCY_KEY, HeaderValue::try_from(key)?);
        }
        if !facts.is_dry_run && (self.writes_files || output.cookie_file.is_some()) {
            destinations(&settings).create_folders(&output)?;
        }
        Ok(RequestPlan { request, transport: Rc::clone(&sample.transport), output })
    }
}

impl ItemPlanner for RequestItems {
    fn output_files(&self, record: &Record) -> Result<Vec<PathBuf>> {
        if !self.writes_files {
            return Ok(Vec::new());
        }
        let item = Item::new(record);
        files_of_item(&self.template, &*self.template.fill(item)?, || {
            Ok(urls::resolve_for(&self.settings, Some(item))?.remove(0))
        })
    }

    fn plan(&self, sample: &RunPlan, facts: &ItemFacts) -> Result<RunPlan> {
        let Some(sample_request) = sample.request() else { return Ok(sample.clone()) };
        let planned = self.request(sample_request, facts)?;
        // With no name, the items share the guards of their server.
        let name = self.settings.get(&NAME).unwrap_or_else(|| address::host_and_port(&planned.request.url));
        // With a key, the other fields stay out of the log, and they may be in the path.
        let has_key = records::item_key(&self.settings).is_some();
        let label = if has_key { step(&planned.request) } else { planned.request.label() };
        let names = shared::names(&self.settings, &name, label, &|| step(&planned.request));
        let mut plan = sample.clone();
        if let Some(state) = &mut plan.guards.shared {
            state.name = Name::new(&name).context("cannot keep state under the default name")?;
        }
        plan.guards.server = Some(name);
        plan.names = RunNames { item: Some(facts.name.into()), ..names };
        plan.item = Some(Rc::clone(facts.record));
        plan.target = TargetPlan::Request(planned.into());
        Ok(plan)
    }
}

/// The folders of a batch may depend on its items, so folders are always made. Stdout is shared, and so is held.
pub fn destinations(settings: &Settings) -> Destinations<'_> {
    Destinations { settings, creates_folders: true, holds_stdout: true }
}

fn names_file_by_item(template: &SettingsTemplate, settings: &Settings) -> bool {
    settings.is_on(&REMOTE_NAME) || template.has_placeholder(&FILE) || template.has_placeholder(&OUTPUT_DIR)
}

/// Refuses a file that every item of a batch would replace, and says whether the items have files of their own.
fn check_output_files(template: &SettingsTemplate, sample: &Settings, url: &Url) -> Result<bool> {
    let files = [
        ("--output", file_name(sample, url)?, names_file_by_item(template, sample)),
        ("--dump-header", sample.get(&DUMP_HEADER), template.has_placeholder(&DUMP_HEADER)),
        ("--etag-save", sample.get(&updates::ETAG_SAVE), template.has_placeholder(&updates::ETAG_SAVE)),
    ];
    for (flag, file, is_own) in &files {
        if !is_own && matches!(destinations(sample).destination(file.as_deref())?, Destination::File(_)) {
            bail!("every item would write the same {flag}; put {{}} in its name, or use > FILE for all the output");
        }
    }
    if let Some(jar) = sample.get(&cookies::COOKIE_JAR)
        && !matches!(destinations(sample).destination(Some(&jar))?, found if found == discarded() || matches!(found, Destination::File(_)))
    {
        bail!("under --each, --cookie-jar is written again as its cookies change, so it must be a regular file");
    }
    Ok(files.iter().any(|(_, _, is_own)| *is_own))
}

/// The files whose names come from the item.
fn files_of_item(
    template: &SettingsTemplate,
    settings: &Settings,
    url: impl FnOnce() -> Result<Url>,
) -> Result<Vec<PathBuf>> {
    let body = match settings.get(&FILE) {
        // The name is not known yet, and no file is replaced under it.
        _ if settings.is_on(&REMOTE_HEADER_NAME) => None,
        _ if !names_file_by_item(template, settings) => None,
        Some(name) => (name != *"-").then(|| in_output_dir(settings, &name)),
        None => file_name(settings, &url()?)?,
    };
    let others = [&DUMP_HEADER, &updates::ETAG_SAVE].into_iter().filter(|flag| template.has_placeholder(*flag));
    Ok(body.into_iter().chain(others.filter_map(|flag| settings.get(flag))).collect())
}

/// The step has no path, because a path may hold an id, or be the secret of a webhook.
pub fn step(request: &Request) -> String {
    format!("{} {}", request.method, address::host_and_port(&request.url))
}
