//! A collector's end of OTLP/HTTP: where it is, what it needs, and what its answers mean.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use prost::Message;
use rand::RngExt;
use url::Url;

use super::proto::ExportResponse;
use super::resource::pairs;
use crate::http::head::Head;
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::http::{address, client};
use crate::policy::retry_after::retry_after;
use crate::report::labels::variable;
use crate::secrets::{Credentials, mask_quoted};
use crate::text::{counted, printable};
use crate::tls::TlsOptions;

const PATH: &str = "/v1/traces";
const GRPC_PORT: u16 = 4317;
const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_QUOTED_CHARS: usize = 200;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(600)];
const RETRYABLE_STATUSES: [u16; 4] = [429, 502, 503, 504];

/// Takes the collector's base URL, or the whole URL for traces.
pub fn parse_url(text: &str) -> Result<Url, String> {
    if !text.contains("://") {
        return Err("write the collector's whole URL, like http://localhost:4318".into());
    }
    let mut url = address::parse(text.trim())?;
    // The URL is passed on to a job's later steps, where a CI system may print it.
    if address::login(&url).is_some() || url.query().is_some() {
        return Err("it may have no login or query; put credentials in OTEL_EXPORTER_OTLP_HEADERS".into());
    }
    let base = url.path().trim_end_matches('/').trim_end_matches(PATH).to_owned();
    url.set_path(&(base + PATH));
    Ok(url)
}

/// Why spans were not taken.
pub struct Refusal {
    pub why: String,
    /// The same spans may be sent again later.
    pub is_transient: bool,
}

/// What the environment says about the collector. Making it masks the headers' values for the rest of the process.
pub struct CollectorOptions {
    url: Url,
    headers: HeaderMap,
    _credentials: Credentials,
}

pub struct Collector {
    options: CollectorOptions,
    transport: Transport,
}

/// A variable for traces alone wins over the one for every signal.
fn exporter_variable(option: &str) -> Option<(String, String)> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{option}"), format!("OTEL_EXPORTER_OTLP_{option}")];
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

impl CollectorOptions {
    pub fn read(url: &Url) -> Result<Self, String> {
        let (name, text) = exporter_variable("HEADERS").unwrap_or_default();
        let header = |(key, value)| HeaderName::try_from(key).ok().zip(HeaderValue::try_from(value).ok());
        let headers: Option<HeaderMap> = pairs(&name, &text)?.into_iter().map(header).collect();
        let headers = headers.ok_or(format!("{name} has a name or a value that no header can have"))?;
        let credentials = Credentials::default();
        credentials.add_headers(&headers);
        Ok(Self { url: url.clone(), headers, _credentials: credentials })
    }
}

impl Collector {
    pub fn new(options: CollectorOptions) -> Result<Self> {
        let file = |option: &str| exporter_variable(option).map(|(_, path)| PathBuf::from(path));
        let identity = file("CLIENT_CERTIFICATE").zip(file("CLIENT_KEY"));
        let tls = TlsOptions { ca_file: file("CERTIFICATE"), identity, ..TlsOptions::default() };
        Ok(Self { transport: Transport::new(tls.config(options.url.scheme() == "https")?), options })
    }

    /// `note` hears of each failure that is retried, since the process may end before this does.
    pub async fn send(&self, body: Vec<u8>, note: impl Fn(&str)) -> Result<(), Refusal> {
        let permanent = |error: anyhow::Error| Refusal { why: format!("{error:#}"), is_transient: false };
        let mut request = Request::post(self.options.url.clone(), "application/x-protobuf", body).map_err(permanent)?;
        request.headers.extend(self.options.headers.clone());
        let (mut waits, mut random) =
            (RETRY_WAITS.into_iter(), crate::platform::random_generator().map_err(permanent)?);
        loop {
            let fetched =
                tokio::time::timeout(REQUEST_TIMEOUT, client::fetch(&self.transport, &request, MAX_REPLY_BYTES));
            let (why, asked_wait, is_transient) = match fetched.await {
                Ok(Ok((head, reply))) if head.status.is_success() => return check(&head, &reply).map_err(permanent),
                Ok(Ok((head, _))) => {
                    let status = head.status.as_u16();
                    let asked_wait = retry_after(status, &head.headers, SystemTime::now());
                    (format!("status {status}"), asked_wait, RETRYABLE_STATUSES.contains(&status))
                }
                Ok(Err(error)) => {
                    let outcome = error.into_outcome().map_err(permanent)?;
                    let detail = outcome.error.map(|error| format!(": {error}")).unwrap_or_default();
                    (outcome.kind.describe() + &detail, None, outcome.transient.is_some())
                }
                Err(_) => ("the collector did not answer in time".into(), None, true),
            };
            let why = why + self.hint();
            let Some(wait) = waits.next().filter(|_| is_transient) else { return Err(Refusal { why, is_transient }) };
            note(&why);
            tokio::time::sleep(asked_wait.unwrap_or(wait.mul_f64(random.random_range(0.5..1.0)))).await;
        }
    }

    fn hint(&self) -> &'static str {
        if self.options.url.port() == Some(GRPC_PORT) { "; port 4317 is for gRPC, and 4318 for HTTP" } else { "" }
    }
}

/// A success may still say that some spans were rejected. A backend's web page answers 200 to anything.
fn check(head: &Head, reply: &[u8]) -> Result<()> {
    if head.header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) && !reply.is_empty() {
        return Err(anyhow!("the answer is a web page; name the port for OTLP/HTTP, which is usually 4318"));
    }
    match ExportResponse::decode(reply).ok().and_then(|response| response.partial_success) {
        Some(partial) if partial.rejected_spans > 0 => {
            let why: String = printable(&mask_quoted(&partial.error_message)).chars().take(MAX_QUOTED_CHARS).collect();
            Err(anyhow!("the collector rejected {}: {why}", counted(partial.rejected_spans.unsigned_abs(), "span")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_for_traces_is_added_once() {
        for (text, url) in [
            ("http://a.test:4318", "http://a.test:4318/v1/traces"),
            ("https://a.test/otlp/", "https://a.test/otlp/v1/traces"),
            ("https://a.test/v1/traces/", "https://a.test/v1/traces"),
        ] {
            assert_eq!(parse_url(text).unwrap().as_str(), url);
        }
    }
}
