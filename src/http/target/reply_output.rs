//! What is done with a reply: where its body, its heads and the closing report go.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::attempt::HttpAttempt;
use super::write_out::{Template, TransferInfo};
use crate::exit::Exit;
use crate::http::download::inspect::Checksum;
use crate::http::download::server_name::{self, NewFile};
use crate::http::download::sink::BodySink;
use crate::http::head::Head;
use crate::http::request::Request;
use crate::output::destination::Destination;
use crate::output::sink::Sink;
use crate::output::stdout;
use crate::platform::stdio::Stream;
use crate::platform::threads::blocking;
use crate::secrets::mask_reply;
use crate::target::RunSummary;
use crate::text::printable_document;

/// By default a body is discarded and nothing is shown.
#[derive(Clone, Default)]
pub struct ReplyOutput {
    pub payload: BodyDestination,
    pub error_body: ErrorBody,
    /// The replies' heads go before the body.
    pub includes_heads: bool,
    /// No body is read, whatever the method.
    pub heads_only: bool,
    pub dump_heads: Option<Destination>,
    pub cookie_file: Option<Destination>,
    pub etag_file: Option<Destination>,
    /// The output file gets the reply's `Last-Modified` as its time.
    pub keeps_remote_time: bool,
    pub skips_existing: bool,
    /// A batch that was killed may have delivered this body, and not recorded it.
    pub may_repeat: bool,
    pub write_out: Option<Template>,
    pub decodes: bool,
    pub checksum: Option<Checksum>,
    pub max_bytes: Option<u64>,
    /// The body must start at this offset in the file.
    pub starts_at: Option<u64>,
    /// The output file as the user named it, for `-w`.
    pub file_name: Option<PathBuf>,
    pub shows_progress: bool,
    /// Under `-v`, the head of each request and reply is logged.
    pub logs_heads: bool,
}

/// Where the body of a successful reply goes.
#[derive(Clone, Default)]
pub enum BodyDestination {
    #[default]
    Discard,
    /// The body streams to stdout once it is longer than this many bytes.
    Streamed(usize),
    Held(Destination),
    /// The body is collected in `FILE.part`, which a later invocation can resume.
    Part(PathBuf),
    /// The body goes to a new file in this folder if the server names one, and otherwise to `file_name`.
    ServerNamed(PathBuf),
}

/// Where the body of the last error reply is shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ErrorBody {
    #[default]
    Nowhere,
    Stderr,
    Stdout,
}

impl ReplyOutput {
    pub fn shows_heads(&self) -> bool {
        self.includes_heads || self.dump_heads.is_some() || self.write_out.is_some()
    }

    /// Under `--skip-existing`, says why there is nothing to do. A file that fails `--checksum` is fetched again.
    pub async fn reason_to_skip(&self) -> Option<String> {
        let file = self.file_name.as_ref().filter(|file| self.skips_existing && file.exists())?;
        if let Some(checksum) = &self.checksum
            && !(file.is_file() && checksum.matches_file(file).await)
        {
            return None;
        }
        Some(format!("{} exists", file.display()))
    }

    /// Where the payload goes, if it is held back until the attempt has succeeded.
    pub fn destination(&self) -> Option<&Destination> {
        if let BodyDestination::Held(destination) = &self.payload { Some(destination) } else { None }
    }

    /// The file that the body alone will replace.
    pub(super) fn replaced_file(&self) -> Option<&Path> {
        match &self.payload {
            BodyDestination::Held(Destination::File(path)) | BodyDestination::Part(path) if !self.includes_heads => {
                Some(path)
            }
            _ => None,
        }
    }

    /// Whether the body, with no heads before it, goes to a file.
    pub(super) fn writes_file_alone(&self) -> bool {
        self.replaced_file().is_some()
            || (matches!(self.payload, BodyDestination::ServerNamed(_)) && !self.includes_heads)
    }

    /// Whether a body that a condition has turned down is data, which must not go to stderr.
    pub fn is_data(&self) -> bool {
        match &self.payload {
            BodyDestination::Discard => false,
            BodyDestination::Streamed(_) => !stdout::is_log(),
            BodyDestination::Held(destination) => !destination.is_log(),
            BodyDestination::Part(_) | BodyDestination::ServerNamed(_) => true,
        }
    }

    /// Whether delivery needs the reply's head.
    pub(super) fn describes_file(&self) -> bool {
        self.keeps_remote_time || self.etag_file.is_some()
    }

    fn server_named_file(&self, head: &Head) -> Option<PathBuf> {
        let BodyDestination::ServerNamed(folder) = &self.payload else { return None };
        Some(folder.join(server_name::of(head)?))
    }

    pub(super) fn sink(&self, head: &Head, has_rivals: bool) -> Result<BodySink> {
        Ok(match &self.payload {
            BodyDestination::Discard => BodySink::Discard,
            BodyDestination::Streamed(hold_back) => BodySink::stdout(*hold_back),
            BodyDestination::Held(destination) => BodySink::Held(destination.hold()?),
            BodyDestination::Part(path) => BodySink::Held(Destination::File(path.clone()).hold()?),
            BodyDestination::ServerNamed(_) => match self.server_named_file(head) {
                Some(path) => BodySink::New(NewFile::create(&path, self.may_repeat)?),
                None => {
                    let path =
                        self.file_name.as_ref().context("neither the server nor the URL names a file; use -o FILE")?;
                    // The file may be that of another run of this process.
                    match has_rivals {
                        true => BodySink::New(NewFile::create(path, self.may_repeat)?),
                        false => BodySink::Held(Destination::of_path(path)?.hold()?),
                    }
                }
            },
        })
    }

    /// Writes what follows the last attempt: `-D`, an error's body, and `-w`.
    pub(super) async fn close(
        &self,
        request: &Request,
        attempt: &mut HttpAttempt,
        summary: &RunSummary,
        stdout_is_free: bool,
        sink: &Sink,
    ) -> Result<()> {
        let (error_body, last) = (attempt.error_body.take(), &attempt.exchange);
        // A server may quote a token that only dobara has seen, which a CI system cannot mask.
        let shown = |text: &[u8]| printable_document(&mask_reply(text)).into_bytes();
        if let Some(destination) = self.dump_heads.as_ref().filter(|_| summary.attempts > 0) {
            let mut held = destination.hold()?;
            let heads = &last.transcript;
            if *destination == Destination::Special("/dev/stderr".into()) {
                held.write_all(&shown(heads))?;
            } else {
                held.write_all(heads)?;
            }
            held.deliver(sink).await?;
        }
        if let Some(mut body) = error_body.filter(|_| summary.exit != Exit::SUCCESS) {
            let goes_to_stdout = self.error_body == ErrorBody::Stdout && stdout_is_free;
            if !goes_to_stdout && self.is_data() && last.head.as_ref().is_some_and(|head| head.status.is_success()) {
                body.clear();
            }
            let mut text = if self.includes_heads { [&last.transcript[..], &body].concat() } else { body };
            match self.error_body {
                ErrorBody::Nowhere if self.includes_heads => to_stderr(shown(&last.transcript)).await,
                ErrorBody::Nowhere => {}
                _ if goes_to_stdout => to_stdout(text, sink).await?,
                _ => {
                    text.extend(text.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
                    to_stderr(shown(&text)).await;
                }
            }
        }
        if let Some(template) = &self.write_out {
            let named = last.head.as_ref().and_then(|head| self.server_named_file(head));
            let file_name = named.as_deref().or(self.file_name.as_deref());
            let (out, err) = template.render(&TransferInfo {
                request,
                exchange: last,
                downloaded: attempt.downloaded,
                ended: attempt.ended,
                summary,
                file_name,
            });
            to_stdout(out, sink).await?;
            to_stderr(err).await;
        }
        Ok(())
    }
}

async fn to_stdout(bytes: Vec<u8>, sink: &Sink) -> Result<()> {
    let mut held = Destination::Stdout.hold()?;
    held.write_all(&bytes)?;
    held.deliver(sink).await
}

async fn to_stderr(bytes: Vec<u8>) {
    if !bytes.is_empty() {
        let _ = blocking(move || Stream::Stderr.write_all(&bytes)).await;
    }
}
