//! The lines of `-H`. Lines from a regular file are read again for each attempt.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow, ensure};
use http::header::{
    CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue, IF_MATCH,
    IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_RANGE, IF_UNMODIFIED_SINCE, RANGE, TRANSFER_ENCODING,
};

use crate::event::{Event, Listener};
use crate::platform::small_file;
use crate::platform::threads::on_thread;
use crate::policy::http::IDEMPOTENCY_KEY;

/// Far more than a server takes, and far fewer than would overflow a header map.
const MAX_HEADERS: usize = 1000;

/// The headers that keep their first value, because safe repeats, the body and resuming depend on them.
static FIXED: [HeaderName; 13] = [
    IDEMPOTENCY_KEY,
    HOST,
    CONTENT_ENCODING,
    CONTENT_LENGTH,
    CONTENT_RANGE,
    CONTENT_TYPE,
    TRANSFER_ENCODING,
    RANGE,
    IF_MATCH,
    IF_MODIFIED_SINCE,
    IF_NONE_MATCH,
    IF_RANGE,
    IF_UNMODIFIED_SINCE,
];

/// A header to send, or with `None` to leave out.
pub type HeaderLine = (HeaderName, Option<HeaderValue>);

/// The values of `-H`, in order.
#[derive(Clone, Default)]
pub struct TypedHeaders {
    sources: Vec<Source>,
    count: usize,
}

#[derive(Clone)]
struct Source {
    /// Set if the lines can be read again, which those of stdin or a pipe cannot.
    file: Option<Arc<HeaderFile>>,
    lines: Vec<HeaderLine>,
}

/// The items of a batch share a file, so that no item falls back on older lines than another has read.
struct HeaderFile {
    path: PathBuf,
    last_good: Mutex<Vec<HeaderLine>>,
}

#[derive(Clone)]
pub struct HeaderFiles {
    first: TypedHeaders,
    latest: RefCell<TypedHeaders>,
    /// The headers that other flags ask for. Each applies again once no file overrides it.
    implied: HeaderMap,
}

impl TypedHeaders {
    pub fn add_line(&mut self, line: Option<HeaderLine>) -> Result<()> {
        self.add(Source { file: None, lines: line.into_iter().collect() })
    }

    pub fn add_file(&mut self, path: &Path, text: &str) -> Result<()> {
        let is_regular = path != "-" && path != "/dev/stdin" && !path.starts_with("/dev/fd") && path.is_file();
        let lines = parse(path, text)?;
        let file = is_regular.then(|| Arc::new(HeaderFile { path: path.into(), last_good: lines.clone().into() }));
        self.add(Source { file, lines })
    }

    pub fn lines(&self) -> impl Iterator<Item = &HeaderLine> {
        self.sources.iter().flat_map(|source| &source.lines)
    }

    fn add(&mut self, source: Source) -> Result<()> {
        self.count += source.lines.len();
        ensure!(self.count <= MAX_HEADERS, "--header gives too many headers, and the limit is {MAX_HEADERS}");
        self.sources.push(source);
        Ok(())
    }

    /// A file that is being rewritten may be missing or empty for a moment. Its last lines then stay, with a warning.
    fn read_again(self) -> Result<(Self, Vec<anyhow::Error>)> {
        let (mut fresh, mut problems) = (Self::default(), Vec::new());
        for mut source in self.sources {
            if let Some(file) = &source.file {
                let read = file.read();
                let mut last_good = file.last_good.lock().unwrap_or_else(PoisonError::into_inner);
                match read {
                    Ok(lines) if !lines.is_empty() || last_good.is_empty() => *last_good = lines,
                    Ok(_) => problems.push(anyhow!("{} is now empty", file.path.display())),
                    Err(problem) => problems.push(problem),
                }
                source.lines = last_good.clone();
            }
            fresh.add(source)?;
        }
        Ok((fresh, problems))
    }
}

impl HeaderFile {
    fn read(&self) -> Result<Vec<HeaderLine>> {
        ensure!(self.path.is_file(), "{} is no longer a file", self.path.display());
        parse(&self.path, &small_file::text(&self.path)?)
    }
}

impl HeaderFiles {
    /// `None` if no line comes from a file that can be read again.
    pub fn new(typed: &TypedHeaders, implied: &HeaderMap) -> Option<Self> {
        typed.sources.iter().any(|source| source.file.is_some()).then(|| Self {
            first: typed.clone(),
            latest: typed.clone().into(),
            implied: implied.clone(),
        })
    }

    /// Replaces the line that the `index`th `-H` gave.
    pub fn replace_line(&mut self, index: usize, line: &HeaderLine) {
        for typed in [&mut self.first, self.latest.get_mut()] {
            typed.sources.get_mut(index).into_iter().for_each(|source| source.lines = vec![line.clone()]);
        }
    }

    pub async fn read_again(&self, listener: &dyn Listener) -> Result<()> {
        let last = self.latest.borrow().clone();
        // A network file system may stall.
        let (fresh, problems) = on_thread(move || last.read_again()).await??;
        for problem in problems {
            listener.emit(Event::Warning(format!("{problem:#}; its headers are sent as they last were")));
        }
        self.latest.replace(fresh);
        Ok(())
    }

    pub fn have_changed(&self) -> bool {
        !self.first.lines().eq(self.latest.borrow().lines())
    }

    /// Takes the headers and the removed names of the first reading, and applies what has changed since.
    pub fn update(&self, headers: &mut HeaderMap, removed: &mut Vec<HeaderName>) {
        if !self.have_changed() {
            return;
        }
        let latest = self.latest.borrow();
        let may_change = |line: &&HeaderLine| !FIXED.contains(&line.0);
        for (name, _) in self.first.lines().filter(may_change) {
            removed.retain(|other| other != name);
            match self.implied.get(name) {
                Some(value) => headers.insert(name, value.clone()),
                None => headers.remove(name),
            };
        }
        latest.lines().filter(may_change).for_each(|(name, _)| drop(headers.remove(name)));
        for (name, value) in latest.lines().filter(may_change) {
            match value {
                Some(value) => drop(headers.try_append(name, value.clone())),
                None => removed.push(name.clone()),
            }
        }
        removed.retain(|name| !headers.contains_key(name));
    }
}

/// Stops just past the limit on headers, which the caller enforces.
fn parse(path: &Path, text: &str) -> Result<Vec<HeaderLine>> {
    let parsed = text.lines().enumerate().filter_map(|(index, text)| {
        let explain = |why| anyhow!("invalid header at {}:{}: {why}", path.display(), index + 1);
        line(text.trim_start().as_bytes()).map_err(explain).transpose()
    });
    parsed.take(MAX_HEADERS + 1).collect()
}

/// An empty line adds no header, because a script's variable may be unset.
pub fn line(text: &[u8]) -> Result<Option<HeaderLine>, &'static str> {
    if text.iter().any(|byte| b"\r\n".contains(byte)) {
        return Err("it has a line break (CR or LF); was a value read from a file with its line ending?");
    }
    let halves = memchr::memchr(b':', text).map(|at| (&text[..at], &text[at + 1..]));
    let (name, value) = match (halves, text.trim_ascii_end().strip_suffix(b";")) {
        (Some((name, value)), _) => (name, Some(value.trim_ascii()).filter(|value| !value.is_empty())),
        (None, Some(name)) => (name, Some(&b""[..])),
        (None, None) if text.trim_ascii().is_empty() => return Ok(None),
        (None, None) => return Err("write it as 'Name: value'"),
    };
    let name =
        HeaderName::from_bytes(name).map_err(|_| "its name is empty, or has a space or another odd character")?;
    let value = value.map(HeaderValue::from_bytes).transpose().map_err(|_| "its value has a control character")?;
    Ok(Some((name, value)))
}

#[cfg(any(test, feature = "fuzzing"))]
pub mod properties {
    use super::*;

    /// `bytes` are a file of headers.
    pub fn check(bytes: &[u8]) {
        let (text, read) = (String::from_utf8_lossy(bytes), |text: &str| parse(Path::new("file"), text));
        let headers = match read(&text) {
            Ok(headers) => headers,
            Err(error) => {
                let index = text.lines().position(|line| read(line).is_err()).expect("one line is at fault");
                return assert!(error.to_string().starts_with(&format!("invalid header at file:{}: ", index + 1)));
            }
        };
        assert_eq!(headers.len(), text.lines().filter(|line| !line.trim().is_empty()).take(MAX_HEADERS + 1).count());
        let written = headers.iter().map(|(name, value)| match value.as_ref().map(HeaderValue::as_bytes) {
            None => format!("{name}:\r\n"),
            Some(b"") => format!("{name};\r\n"),
            Some(value) => {
                assert!(!value.iter().any(|byte| b"\r\n\0".contains(byte)) && value == value.trim_ascii());
                format!("{name}: {}\r\n", str::from_utf8(value).unwrap())
            }
        });
        assert_eq!(read(&written.collect::<String>()).unwrap(), headers);
    }

    #[cfg(test)]
    proptest::proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn each_line_is_one_header_or_is_named_in_the_error(
            text in r"( ?([aB-]{1,3}(;|:[ \ta:;é]{0,5}))?[\r\x00 é]?\r?\n|[aB]: [a:;é]{1,5}\r?\n){0,4}",
        ) {
            check(text.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_break_or_a_nul_is_refused() {
        for text in ["a: b\r\nc: d", "a: b\n", "a\r: b", "a;\n", "\na: b", "a: b\0c"] {
            assert!(line(text.as_bytes()).is_err(), "{text:?}");
        }
    }
}
