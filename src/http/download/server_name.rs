//! `-J`: a file that the server names. The name stays a plain one in the folder, and replaces nothing.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use percent_encoding::percent_decode_str;

use crate::http::head::Head;
use crate::output::staged::{StagedFile, cannot_write};
use crate::platform::stdio::Stream;
use crate::platform::threads::blocking;
use crate::platform::{IO_BUFFER_BYTES, files, plain_file_name};

/// A body that will become a new file. Dropping it leaves nothing behind.
pub struct NewFile {
    staged: StagedFile,
    /// A file has the name, and may be this very body.
    is_repeat: bool,
}

impl NewFile {
    /// Fails at once if the name is taken, so that the body is not fetched in vain. With `may_repeat`, a file that
    /// has the name counts as delivered if it turns out to have the same bytes.
    pub fn create(path: &Path, may_repeat: bool) -> Result<Self> {
        let is_repeat = match path.symlink_metadata() {
            Ok(existing) if may_repeat && existing.is_file() && !is_own_output(path) => true,
            Ok(_) => return Err(taken(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(error).with_context(|| cannot_write(path)),
        };
        Ok(Self { staged: StagedFile::create(path)?, is_repeat })
    }

    pub fn path(&self) -> &Path {
        self.staged.destination()
    }

    pub fn file(&self) -> &File {
        self.staged.file()
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.staged.write_all(bytes)?)
    }

    pub async fn deliver(self) -> Result<()> {
        let path = self.staged.destination().to_owned();
        if self.is_repeat {
            let (body, existing) = (self.file().try_clone()?, path.clone());
            let is_same = blocking(move || have_same_bytes(&body, &File::open(existing)?)).await;
            return if is_same.with_context(|| cannot_write(&path))? { Ok(()) } else { Err(taken(&path)) };
        }
        match self.staged.put_as_new() {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(taken(&path)),
            put => put.with_context(|| cannot_write(&path)),
        }
    }
}

fn is_own_output(path: &Path) -> bool {
    Stream::Stdout.is_at(path) || Stream::Stderr.is_at(path)
}

fn have_same_bytes(one: &File, other: &File) -> io::Result<bool> {
    let length = one.metadata()?.len();
    if other.metadata()?.len() != length {
        return Ok(false);
    }
    let (mut ones, mut others) = (vec![0; IO_BUFFER_BYTES], vec![0; IO_BUFFER_BYTES]);
    for offset in (0..length).step_by(IO_BUFFER_BYTES) {
        let count = (length - offset).min(IO_BUFFER_BYTES as u64) as usize;
        files::read_exact_at(one, &mut ones[..count], offset)?;
        files::read_exact_at(other, &mut others[..count], offset)?;
        if ones[..count] != others[..count] {
            return Ok(false);
        }
    }
    Ok(true)
}

fn taken(path: &Path) -> anyhow::Error {
    anyhow!("{}: it exists, and -J replaces no file; remove it, or use -o FILE", cannot_write(path))
}

/// The name in the reply's `Content-Disposition`, if it has a usable one.
pub fn of(head: &Head) -> Option<PathBuf> {
    from_disposition(&String::from_utf8_lossy(head.headers.get("content-disposition")?.as_bytes()))
}

fn from_disposition(header: &str) -> Option<PathBuf> {
    // curl knows only `filename`, so that comes first.
    let given = parameter(header, "filename").or_else(|| {
        let extended = parameter(header, "filename*")?;
        Some(percent_decode_str(extended.splitn(3, '\'').nth(2)?).decode_utf8_lossy().into_owned())
    })?;
    let name = given.rsplit(['/', '\\']).next()?.trim();
    if name.chars().all(|character| character == '.') || name.chars().any(char::is_control) {
        return None;
    }
    // A hidden file may configure a shell, and a name with a hyphen first may be taken for a flag.
    Some(plain_file_name(&if name.starts_with(['.', '-']) { format!("_{name}") } else { name.into() }))
}

fn parameter(header: &str, wanted: &str) -> Option<String> {
    let (mut parameters, mut current, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = header.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            // Any other backslash is kept, because servers send Windows paths unescaped.
            '\\' if is_quoted => current.push(characters.next_if(|next| "\"\\".contains(*next)).unwrap_or('\\')),
            ';' if !is_quoted => parameters.push(std::mem::take(&mut current)),
            _ => current.push(character),
        }
    }
    parameters.push(current);
    let mut pairs = parameters.iter().filter_map(|parameter| parameter.split_once('='));
    let value = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?.1.trim();
    Some(value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(value).into())
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_usual_headers_are_read() {
        for (header, name) in [
            ("attachment; filename=a.txt; size=3", Some("a.txt")),
            ("attachment;FileName=\"a; b.txt\"", Some("a; b.txt")),
            ("inline; note=\"; filename=no\"; filename='a.txt'", Some("a.txt")),
            ("attachment; filename=\"C:\\dir\\a.txt\"", Some("a.txt")),
            ("attachment; filename*=UTF-8''..%2F%C3%A9.txt", Some("é.txt")),
            ("attachment; filename=.profile", Some("_.profile")),
            ("attachment; filename=..", None),
            ("attachment; filename*=UTF-8''a%0Ab", None),
            ("attachment", None),
        ] {
            assert_eq!(from_disposition(header), name.map(PathBuf::from), "{header}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_name_is_one_visible_component(header in "filename(=|\\*=u'')(\\.|/|\\\\|\"|a|:| |%2F|%00|é|;){0,8}") {
            if let Some(name) = from_disposition(&header) {
                let is_plain = matches!(name.components().collect::<Vec<_>>()[..], [Component::Normal(only)] if only == name);
                prop_assert!(is_plain && !name.to_string_lossy().starts_with('.'));
            }
        }
    }
}
