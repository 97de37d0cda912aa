//! `dobara http --each`: a request for each item.
//!
//! The flags are resolved once, with a sample item. Each item's request is a copy of that one with its own URL, body
//! and output, so that files are read once, and the items share connections, cookies and the token.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use http::HeaderValue;

use super::http::{HTTP, LoadedRequest, default_name, default_step, load, prepare};
use super::prepared_run::{ItemSpec, PreparedRun};
use crate::batch::{Batch, BatchOptions, ItemEnd, ItemWork, ListItem};
use crate::cli::batch::{SettingsTemplate, check_with_sample};
use crate::cli::http::{body, destinations, headers, output, request, urls};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::event::RunResult;
use crate::exit::Exit;
use crate::http::reply_output::ReplyOutput;
use crate::http::request::{IDEMPOTENCY_KEY, Request};
use crate::http::send_log::LoggedSends;
use crate::http::transport::Transport;
use crate::http::{HttpTarget, address};
use crate::run::context::RunContext;
use crate::run::run_end::RunEnd;

struct Requests<'a> {
    settings: &'a Settings,
    template: SettingsTemplate<'a>,
    prepared: PreparedRun,
    transport: Rc<Transport>,
    sample: Request,
    sample_output: ReplyOutput,
    writes_files: bool,
}

pub fn run(settings: &Settings, mut options: BatchOptions) -> Result<Exit> {
    let template = SettingsTemplate::new(settings, HTTP.flags())?;
    let (sample_settings, urls) = check_with_sample(|item| {
        let (filled, urls) = (template.fill(item)?, urls::resolve_for(settings, Some(item))?);
        output::resolve_destinations(&filled, &urls[0], false)?;
        Ok((filled, urls))
    })?;
    ensure!(
        urls::has_placeholder(settings) || template.has_any_placeholder(),
        "--each would make the same request for every item; put {{}} in the URL, the body or a header"
    );
    let writes_files = destinations::check_for_batch(&template, &sample_settings, &urls[0])?;
    body::check_files_can_be_read_again(&sample_settings)?;
    if headers::has_fixed_key(settings) {
        bail!("every item would have the same idempotency key; use --idempotency-key auto, or put {{}} in the key");
    }
    let (mut prepared, gate) = prepare(&sample_settings, &urls[0], &batch_name(settings, &options))?;
    let LoadedRequest { request, transport, output } = match load(&sample_settings, urls, &mut prepared) {
        Ok(loaded) => loaded,
        Err(error) => return prepared.fail(gate, error),
    };
    if let Some(journal) = &mut options.journal {
        journal.work.add("method", request.method.as_str().as_bytes());
        journal.work.add("url", request.url.as_str().as_bytes());
        // An item that was sent with a key is not recorded as sent, so it must not be sent again without one.
        if request.has_key() {
            journal.work.add("idempotency-key", b"");
        }
    }
    let requests = Requests {
        settings,
        template,
        prepared,
        transport: transport.shared(options.jobs),
        sample: request,
        sample_output: output,
        writes_files,
    };
    let shows_bar = requests.sample_output.shows_progress;
    requests.prepared.run_batch(gate, || Batch::open(options), &requests, shows_bar)
}

/// The server of all the items, or else the list's name.
fn batch_name(settings: &Settings, options: &BatchOptions) -> String {
    let server = |item| Some(address::host_and_port(urls::resolve_for(settings, Some(item)).ok()?.first()?));
    match Item::SAMPLES.map(server) {
        [Some(one), Some(other)] if one == other => one,
        _ => format!("each-{}", options.list.file_name().unwrap_or_default().display()),
    }
}

impl ItemWork for Requests<'_> {
    fn output_files(&self, text: &str) -> Result<Vec<PathBuf>> {
        if !self.writes_files {
            return Ok(Vec::new());
        }
        let item = Item::new(text);
        destinations::files_of_item(&self.template, &*self.template.fill(item)?, || {
            Ok(urls::resolve_for(self.settings, Some(item))?.remove(0))
        })
    }

    async fn run(&self, listed: &ListItem, batch: &Batch, context: &RunContext<'_>) -> Result<ItemEnd> {
        let item = Item::new(&listed.text);
        let settings = self.template.fill(item)?;
        let urls = urls::resolve_for(self.settings, Some(item))?;
        let mut output = match self.writes_files {
            true => output::resolve_destinations(&settings, &urls[0], false)?,
            false => self.sample_output.clone(),
        };
        output.write_out = self.sample_output.write_out.as_ref().map(|format| format.with_item(item.text));
        output.shows_progress = false;
        output.may_repeat = batch.is_resumed();
        let is_in_doubt = listed.check_doubt(self.sample.is_idempotent());
        let mut request = request::for_item(&self.sample, &self.template, &settings, urls)?;
        if request.has_random_key {
            let key = batch.idempotency_key(listed).map_or_else(headers::new_uuid, Ok)?;
            request.headers.insert(IDEMPOTENCY_KEY, HeaderValue::try_from(key)?);
        }
        if self.writes_files || output.cookie_file.is_some() {
            destinations::create_folders(&settings, &output)?;
        }
        let spec = ItemSpec {
            item: item.text,
            label: request.label(),
            default_name: default_name(&request),
            default_step: &|| default_step(&request),
        };
        let (run, gate) = self.prepared.for_item(self.settings, spec)?;
        if is_in_doubt {
            match run.ask_done_if(context).await? {
                Some(0) => {
                    return Ok(ItemEnd::without_run(Exit::SUCCESS, RunResult::Success, "--done-if passed".into()));
                }
                // Any other failure may be that of the check itself.
                Some(1) => {}
                _ => ensure!(request.retry_unsafe, "in doubt: the server may have acted on an earlier request"),
            }
        }
        let sends = LoggedSends { log: &batch.sends(listed), grace: context.launcher.termination.kill_after };
        let target = HttpTarget::new(request, Rc::clone(&self.transport), output, &run.conditions, &run.reporter)
            .logging_sends(sends);
        let end = run.run_item(gate, &target, context).await;
        target.new_file().map(|file| batch.claim_named_file(listed, file)).transpose()?;
        // Every other item would fail in the same way.
        if self.sample.bearer.as_ref().is_some_and(|bearer| bearer.is_unusable()) {
            context.end_early(
                RunEnd::OwnFailure("no item can run until --bearer-command is corrected".into()),
                context.launcher.termination.kill_after,
            );
        }
        end
    }
}
