//! Checks a decoded body against the `body:` conditions and the checksum, and keeps its start for an error message.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ring::digest;

use crate::policy::classify::Conditions;
use crate::policy::condition::TextSource;
use crate::policy::outcome::Outcome;
use crate::target::control::AttemptControl;
use crate::target::matcher::LineMatcher;
use crate::text::hex;

/// The most that is kept of a body that is not the payload.
pub const MAX_ERROR_BODY_BYTES: usize = 8 * 1024 * 1024;
pub const FILE_READ_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub struct Checksum {
    pub algorithm: &'static digest::Algorithm,
    /// The digest in lower-case hex.
    pub hex: String,
}

impl Checksum {
    pub async fn matches_file(&self, path: &Path) -> bool {
        let mut digest = digest::Context::new(self.algorithm);
        feed_file(&mut digest, path, || {}).await && hex(digest.finish().as_ref()) == self.hex
    }
}

/// Says whether the file could be opened.
async fn feed_file(digest: &mut digest::Context, path: &Path, on_progress: impl Fn()) -> bool {
    let Ok(mut file) = File::open(path) else { return false };
    let mut buffer = vec![0; FILE_READ_BYTES];
    while let Ok(count @ 1..) = file.read(&mut buffer) {
        digest.update(&buffer[..count]);
        on_progress();
        tokio::task::yield_now().await;
    }
    true
}

#[derive(Default)]
pub struct Inspector {
    matcher: Option<LineMatcher>,
    /// The running digest and its expected value in hex.
    digest: Option<(digest::Context, String)>,
    copy: Option<Vec<u8>>,
    size: u64,
}

/// Whether a condition looks at the body.
pub fn reads_body(conditions: &Conditions) -> bool {
    conditions.patterns.iter().any(|pattern| pattern.place == TextSource::Body)
}

impl Inspector {
    /// The inspector keeps a copy if a `body:` condition may turn the body into an error.
    pub fn new(conditions: &Conditions, checksum: Option<&Checksum>) -> Self {
        Self {
            matcher: reads_body(conditions).then(|| LineMatcher::new(&conditions.patterns, &[TextSource::Body])),
            digest: checksum.map(|checksum| (digest::Context::new(checksum.algorithm), checksum.hex.clone())),
            copy: reads_body(conditions).then(Vec::new),
            size: 0,
        }
    }

    pub fn keep_copy(&mut self) {
        self.copy = Some(Vec::new());
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Counts the first `size` bytes as seen without reading them, unless a condition or the checksum needs them.
    pub fn skip_to(&mut self, size: u64) {
        if self.matcher.is_none() && self.digest.is_none() {
            self.size = self.size.max(size);
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        if let Some((digest, _)) = &mut self.digest {
            digest.update(bytes);
        }
        if let Some(matcher) = &mut self.matcher {
            matcher.feed(bytes);
        }
        if let Some(copy) = &mut self.copy {
            copy.extend_from_slice(&bytes[..bytes.len().min(MAX_ERROR_BODY_BYTES.saturating_sub(copy.len()))]);
        }
    }

    /// Gives the checksum a file in place of the body. A file that cannot be read then fails the checksum.
    pub async fn digest_file(&mut self, path: &Path, control: &AttemptControl) {
        if let Some((digest, _)) = &mut self.digest {
            feed_file(digest, path, || control.reset_idle_timer()).await;
        }
    }

    /// Adds the conditions' matches to the outcome. The checksum is compared only if the conditions accept the reply.
    pub fn finish(self, conditions: &Conditions, outcome: &mut Outcome) -> Option<Vec<u8>> {
        if let Some(matcher) = self.matcher {
            matcher.finish(conditions, outcome);
        }
        if let Some((digest, expected)) = self.digest.filter(|_| conditions.succeeds(outcome)) {
            let actual = hex(digest.finish().as_ref());
            if actual != expected {
                outcome.flaw = Some("wrong checksum");
                outcome.error = Some(format!("the body's is {actual}"));
            }
        }
        self.copy
    }
}
