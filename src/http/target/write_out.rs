//! `-w`: curl's format for printing information about the last attempt.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use url::Url;

use crate::exit::Exit;
use crate::http::address;
use crate::http::client::Exchange;
use crate::http::head::Head;
use crate::http::request::Request;
use crate::policy::template::{self, Values};
use crate::target::RunSummary;
use crate::text::printable_document;

/// A parsed `-w` format.
#[derive(Clone)]
pub struct Template(Vec<Item>);

#[derive(Clone)]
enum Item {
    Byte(u8),
    Text(String),
    /// Outside a batch it is printed as it is.
    Placeholder(Vec<u8>),
    Variable(Reader),
    Header(String),
    Json,
    ToStderr(bool),
    OnError,
}

/// What the variables of `-w` are read from.
pub struct TransferInfo<'a> {
    pub request: &'a Request,
    pub exchange: &'a Exchange,
    pub downloaded: u64,
    pub ended: Instant,
    pub summary: &'a RunSummary,
    pub file_name: Option<&'a Path>,
}

type Reader = fn(&TransferInfo) -> Info;

enum Info {
    Status(u16),
    Count(u64),
    Seconds(f64),
    Text(Option<String>),
}

const VARIABLES: &[(&str, Reader)] = &[
    ("content_type", |info| info.of_head(|head| head.header("content-type").map(String::from))),
    ("errormsg", |info| Info::Text(info.failed().then(|| info.summary.reason.clone()))),
    ("exitcode", |info| Info::Count(info.summary.exit.code().into())),
    ("filename_effective", |info| Info::Text(info.file_name.map(|name| name.display().to_string()))),
    ("header_json", |info| Info::Text(Some(info.header_json().to_string()))),
    ("http_code", TransferInfo::status),
    ("http_connect", |info| {
        Info::Status(info.exchange.metrics.stages.tunnel_status.get().map_or(0, |status| status.as_u16()))
    }),
    ("http_version", |info| Info::Text(Some(info.head().map_or("0", Head::version).into()))),
    ("method", |info| Info::Text(Some(info.exchange.method.to_string()))),
    ("num_connects", |info| Info::Count(info.exchange.metrics.connects)),
    ("num_headers", |info| Info::Count(info.head().map_or(0, |head| head.headers.len() as u64))),
    ("num_redirects", |info| Info::Count(info.exchange.metrics.redirects)),
    ("num_retries", |info| Info::Count(info.summary.attempts.saturating_sub(1))),
    ("redirect_url", |info| info.of_head(|head| head.location()?.ok().map(|url| info.url_text(url)))),
    ("remote_ip", |info| info.of_head(|head| Some(head.peer?.ip().to_string()))),
    ("remote_port", |info| Info::Count(info.head().and_then(|head| head.peer).map_or(0, |peer| peer.port().into()))),
    ("response_code", TransferInfo::status),
    ("scheme", |info| Info::Text(Some(info.exchange.url.scheme().into()))),
    ("size_download", |info| Info::Count(info.downloaded)),
    ("size_header", |info| Info::Count(info.exchange.transcript.len() as u64)),
    ("size_upload", |info| Info::Count(info.exchange.uploaded())),
    ("speed_download", |info| info.per_second(info.downloaded)),
    ("speed_upload", |info| info.per_second(info.exchange.uploaded())),
    ("time_appconnect", |info| info.time_to(info.connected().filter(|_| info.exchange.url.scheme() == "https"))),
    ("time_connect", |info| info.time_to(info.connected())),
    ("time_namelookup", |info| info.time_to(info.exchange.metrics.stages.resolved.get().copied())),
    ("time_pretransfer", |info| info.time_to(info.connected())),
    ("time_redirect", |info| info.time_to(info.exchange.metrics.redirected)),
    ("time_starttransfer", |info| info.time_to(info.exchange.metrics.replied)),
    ("time_total", |info| info.time_to(Some(info.ended))),
    ("url", |info| Info::Text(Some(info.url_text(address::without_login(&info.exchange.start))))),
    ("url_effective", |info| Info::Text(Some(info.url_text(address::without_login(&info.exchange.url))))),
];

impl Template {
    pub fn parse(format: &[u8]) -> Result<Self, String> {
        let (mut items, mut text) = (Vec::new(), format);
        loop {
            let (item, rest) = match text {
                _ if let Some((_, length)) = template::placeholder_at(format, format.len() - text.len()) => {
                    (Item::Placeholder(text[..length].into()), &text[length..])
                }
                [] => return Ok(Self(items)),
                [b'%', b'%', rest @ ..] => (Item::Byte(b'%'), rest),
                [b'\\', b'n', rest @ ..] => (Item::Byte(b'\n'), rest),
                [b'\\', b'r', rest @ ..] => (Item::Byte(b'\r'), rest),
                [b'\\', b't', rest @ ..] => (Item::Byte(b'\t'), rest),
                [b'%', b'{', rest @ ..] => braced(rest).and_then(|(name, rest)| Ok((variable(&name)?, rest)))?,
                [b'%', b'h', b'e', b'a', b'd', b'e', b'r', b'{', rest @ ..] => {
                    braced(rest).map(|(name, rest)| (Item::Header(name), rest))?
                }
                [byte, rest @ ..] => (Item::Byte(*byte), rest),
            };
            items.push(item);
            text = rest;
        }
    }

    /// Puts the item of a batch in place of each placeholder.
    pub fn with_item(&self, values: &dyn Values) -> Result<Self, String> {
        let fill = |item: &Item| match item {
            Item::Placeholder(typed) => Ok(Item::Text(values.text(template::only_name(typed).flatten())?.into())),
            other => Ok(other.clone()),
        };
        self.0.iter().map(fill).collect::<Result<_, String>>().map(Self)
    }

    /// The bytes for stdout, and those for stderr.
    pub fn render(&self, info: &TransferInfo) -> (Vec<u8>, Vec<u8>) {
        let (mut out, mut err, mut to_stderr) = (Vec::new(), Vec::new(), false);
        for item in &self.0 {
            let text = if to_stderr { &mut err } else { &mut out };
            // On stderr, a server's text is escaped so that it cannot control a terminal or a CI runner.
            let shown =
                |value: &str| if to_stderr { printable_document(value.as_bytes()) } else { value.into() }.into_bytes();
            match item {
                Item::Byte(byte) => text.push(*byte),
                Item::Placeholder(typed) => text.extend(typed),
                Item::Text(item) => text.extend(shown(item)),
                Item::Variable(read) => text.extend(shown(&read(info).plain())),
                Item::Header(name) => text.extend(shown(info.head().and_then(|head| head.header(name)).unwrap_or(""))),
                Item::Json => {
                    let plain = VARIABLES.iter().filter(|(name, _)| *name != "header_json");
                    let object: Value = plain.map(|(name, read)| (*name, read(info).json())).collect();
                    text.extend(shown(&object.to_string()));
                }
                Item::ToStderr(on) => to_stderr = *on,
                Item::OnError if info.failed() => {}
                Item::OnError => break,
            }
        }
        (out, err)
    }
}

/// The name before the closing brace, and what follows it.
fn braced(text: &[u8]) -> Result<(String, &[u8]), String> {
    let end = memchr::memchr(b'}', text).ok_or("a variable lacks its closing }")?;
    Ok((String::from_utf8_lossy(&text[..end]).to_ascii_lowercase(), &text[end + 1..]))
}

fn variable(name: &str) -> Result<Item, String> {
    Ok(match name {
        "json" => Item::Json,
        "stdout" | "stderr" => Item::ToStderr(name == "stderr"),
        "onerror" => Item::OnError,
        _ => match VARIABLES.iter().find(|(known, _)| *known == name) {
            Some((_, read)) => Item::Variable(*read),
            None => {
                let known: Vec<&str> = VARIABLES.iter().map(|(known, _)| *known).collect();
                return Err(format!("there is no variable {name:?}; choose from json, {}", known.join(", ")));
            }
        },
    })
}

impl TransferInfo<'_> {
    fn failed(&self) -> bool {
        self.summary.exit != Exit::SUCCESS
    }

    /// `%{json}` has every URL, and often goes to a log.
    fn url_text(&self, url: Url) -> String {
        if self.request.has_secret_url { self.request.shown(&url) } else { url.into() }
    }

    fn head(&self) -> Option<&Head> {
        self.exchange.head.as_ref()
    }

    fn of_head(&self, read: impl Fn(&Head) -> Option<String>) -> Info {
        Info::Text(self.head().and_then(read))
    }

    fn header_json(&self) -> Value {
        let Some(Head { headers, .. }) = self.head() else { return json!({}) };
        let values = |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        headers.keys().map(|name| (name.as_str(), values(name).collect::<Value>())).collect()
    }

    fn status(info: &TransferInfo) -> Info {
        Info::Status(info.head().map_or(0, |head| head.status.as_u16()))
    }

    fn connected(&self) -> Option<Instant> {
        self.exchange.metrics.stages.connected.get().copied()
    }

    fn time_to(&self, moment: Option<Instant>) -> Info {
        Info::Seconds(moment.map_or(0.0, |moment| moment.duration_since(self.exchange.metrics.started).as_secs_f64()))
    }

    fn per_second(&self, bytes: u64) -> Info {
        let seconds = self.ended.duration_since(self.exchange.metrics.started).as_secs_f64();
        Info::Count((bytes as f64 / seconds.max(1e-6)) as u64)
    }
}

impl Info {
    fn plain(self) -> String {
        match self {
            Self::Status(status) => format!("{status:03}"),
            Self::Count(count) => count.to_string(),
            Self::Seconds(seconds) => format!("{seconds:.6}"),
            Self::Text(text) => text.unwrap_or_default(),
        }
    }

    fn json(self) -> Value {
        match self {
            Self::Status(status) => json!(status),
            Self::Count(count) => json!(count),
            Self::Seconds(seconds) => json!((seconds * 1e6).round() / 1e6),
            Self::Text(text) => json!(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_format_is_refused_or_has_no_more_items_than_bytes(text in "(%|\\{|\\}|\\\\|n|header|http_code|json|\\PC){0,12}") {
            prop_assert!(Template::parse(text.as_bytes()).ok().is_none_or(|template| template.0.len() <= text.len()));
        }
    }
}
