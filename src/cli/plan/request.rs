//! The plan of `dobara http`: a curl-style request.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use url::Url;

use super::request_items::{self, RequestItems, step};
use super::shared::{self, Outline};
use super::{Plan, Purpose, batch};
use crate::cli::http::destinations::Destinations;
use crate::cli::http::{RequestFiles, body, connection, headers, output, repeats, request, urls};
use crate::cli::settings::Settings;
use crate::cli::subcommand::Subcommand;
use crate::cli::{cache, records, scripts};
use crate::http::address;
use crate::http::request::Request;
use crate::http::target::RequestPlan;
use crate::http::target::reply_output::ReplyOutput;
use crate::policy::retry::Attempts;
use crate::policy::template::{self, is_template};
use crate::run::plan::{RunPlan, TargetPlan};

pub fn resolve(settings: &Settings, subcommand: &Subcommand, purpose: Purpose) -> Result<Plan> {
    let Some(mut options) = crate::cli::batch::resolve(settings, subcommand.flags(), |_| urls::templates(settings))?
    else {
        let urls = urls::resolve(settings)?;
        let default_name = address::host_and_port(&urls[0]);
        return Ok(Plan::Run(run_plan(settings, urls, &default_name, purpose, None)?.into()));
    };
    let (items, sample_settings, urls) = RequestItems::new(settings, subcommand)?;
    body::data_files(settings).iter().try_for_each(|file| records::refuse_fields_in(file, &options.list))?;
    let purpose = if options.stops.is_dry_run { Purpose::Describe } else { purpose };
    let run = run_plan(&sample_settings, urls, &items.batch_name(&options.list.path), purpose, Some(options.jobs))?;
    if let Some(RequestPlan { request, output, .. }) = run.request() {
        options.shows_bar = output.shows_progress;
        if let Some(journal) = &mut options.journal {
            journal.work.add("method", request.method.as_str().as_bytes());
            journal.work.add("url", request.url.as_str().as_bytes());
            // The sample has the same text for every field.
            for url in urls::templates(settings) {
                template::names(url.as_encoded_bytes())
                    .flatten()
                    .for_each(|path| journal.work.add("field", path.as_bytes()));
            }
            let is_fixed = |file: &&PathBuf| !is_template(file.as_os_str().as_encoded_bytes());
            body::files(settings).iter().filter(is_fixed).try_for_each(|file| journal.work.add_file(file))?;
            // An item that was sent with a key is not recorded as sent, so the item must not be sent again without a
            // key.
            if request.has_key() {
                journal.work.add("idempotency-key", b"");
            }
        }
    }
    Ok(batch::split(settings, run, Box::new(items), options))
}

/// `jobs` is set for the sample of a batch, whose items share that many connections.
fn run_plan(
    settings: &Settings,
    urls: Vec<Url>,
    default_name: &str,
    purpose: Purpose,
    jobs: Option<usize>,
) -> Result<RunPlan> {
    // The names must be known even if a file of the request cannot be read.
    let bare = Request {
        method: request::method(settings),
        has_secret_url: urls::is_secret(settings),
        ..Request::get(urls[0].clone())
    };
    let outline = Outline {
        retry: repeats::retry(settings)?,
        timeouts: repeats::timeouts(settings),
        conditions: repeats::conditions(settings)?,
        verbosity: output::verbosity(settings),
        label: bare.label(),
        default_name: &|| default_name.into(),
        default_step: &|| step(&bare),
    };
    let attempts = outline.retry.attempts;
    let load = || Ok(TargetPlan::Request(load(settings, urls, attempts, purpose, jobs)?.into()));
    let mut plan = shared::run_plan(settings, outline, load)?;
    if let TargetPlan::Request(loaded) = &plan.target {
        plan.names.label = loaded.request.label();
        // Only a header file tells whether the request has the key that makes a hedge safe.
        plan.retry.hedge.take_if(|_| !loaded.request.is_safe_to_repeat());
    }
    Ok(plan)
}

/// Reads the files that the flags name, and checks those that will be written.
fn load(
    settings: &Settings,
    urls: Vec<Url>,
    attempts: Attempts,
    purpose: Purpose,
    jobs: Option<usize>,
) -> Result<RequestPlan> {
    let mut transport = connection::resolve(settings, &urls)?;
    let destinations = match jobs {
        Some(_) => request_items::destinations(settings),
        None => Destinations { holds_stdout: settings.has(&repeats::HEDGE), ..Destinations::new(settings) },
    };
    let output = destinations.reply_output(&urls[0])?;
    let output = ReplyOutput { write_out: output::write_out(settings)?, ..output };
    request::check_head(settings)?;
    // The sample of a batch is never requested, and its scheme may be made up.
    if jobs.is_none() {
        request::check_schemes(settings, &urls)?;
    }
    let mut request = request::resolve(settings, urls, &RequestFiles::new(purpose == Purpose::Run))?;
    request.bearer = headers::bearer_command(settings, &request)?;
    connection::allow_for_host_header(settings, &request, &mut transport);
    repeats::check_hedge(settings, &request)?;
    if let Some(upload) = &mut request.upload {
        upload.is_sent_once = attempts == Attempts::AtMost(1)
            && request.redirects.is_none()
            && request.bearer.is_none()
            && !settings.has(&scripts::FALLBACK)
            && !cache::is_on(settings);
    }
    if purpose == Purpose::Run {
        headers::ask_for_password(settings, &mut request)?;
        if jobs.is_none() {
            destinations.create_folders(&output)?;
        }
    }
    let transport = match jobs {
        Some(jobs) => transport.shared(jobs),
        None => Rc::new(transport),
    };
    Ok(RequestPlan { request, transport, output })
}
