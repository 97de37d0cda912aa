//! What a batch does with each item, so that a journal is not taken for that of other work.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::bytes::{Captures, Regex};
use ring::digest;

use crate::policy::template::is_template;
use crate::secrets::names;

/// A file is hashed in pieces of this size.
const PIECE_BYTES: u64 = 1 << 20;

/// Named values without their credentials, which may change between two invocations of the same work.
#[derive(Default)]
pub struct Work {
    values: Vec<(&'static str, Vec<u8>)>,
    /// The same words do other work in another folder, as a command's do.
    pub depends_on_folder: bool,
}

impl Work {
    pub fn add(&mut self, name: &'static str, value: &[u8]) {
        self.values.push((name, without_credentials(value)));
    }

    /// Leaves out a header that may be a credential, unless the item is in it.
    pub fn add_header(&mut self, line: &[u8]) {
        let name = line.split(|byte| *byte == b':').next().unwrap_or_default();
        if is_template(line) || !names::suggests_secret(&String::from_utf8_lossy(name)) {
            self.add("header", line);
        }
    }

    /// Adds the words of a command, in which a credential may also be the word after an option.
    pub fn add_command<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>) {
        let mut is_credential = false;
        for word in words {
            self.add("argument", if is_credential && !is_template(word) { b"" } else { word });
            is_credential = word.starts_with(b"--") && !word.contains(&b'=') && names_credential(word);
        }
    }

    /// Adds the contents of a file that every item sends.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let hash = hash_contents(path).with_context(|| format!("cannot read {}", path.display()))?;
        self.values.push(("file", hash.as_ref().to_vec()));
        Ok(())
    }

    /// The order of values with different names does not count. With `salt`, the hash cannot be looked up in a table.
    pub fn hash(&self, salt: &str, journal: &Path) -> Result<String> {
        let folder = self.depends_on_folder.then(|| way_to_working_folder(journal)).transpose();
        let folder = folder.context("the working folder is unknown")?.map(|way| ("folder", way));
        let mut values: Vec<_> =
            self.values.iter().chain(&folder).map(|(name, value)| [name.as_bytes(), value]).collect();
        values.sort_by_key(|[name, _]| *name);
        let mut hash = digest::Context::new(&digest::SHA256);
        for part in std::iter::once(salt.as_bytes()).chain(values.into_iter().flatten()) {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        Ok(crate::text::hex(&hash.finish().as_ref()[..16]))
    }
}

fn hash_contents(path: &Path) -> io::Result<digest::Digest> {
    let (file, mut hash, mut piece) = (File::open(path)?, digest::Context::new(&digest::SHA256), Vec::new());
    (&file).take(PIECE_BYTES).read_to_end(&mut piece)?;
    // A short body may hold a credential. A long one is data, which would be slow to search.
    if (piece.len() as u64) < PIECE_BYTES {
        piece = without_credentials(&piece);
    }
    while !piece.is_empty() {
        hash.update(&piece);
        piece.clear();
        (&file).take(PIECE_BYTES).read_to_end(&mut piece)?;
    }
    Ok(hash.finish())
}

/// The path is relative to the journal's folder, so that the two can be moved together.
fn way_to_working_folder(journal: &Path) -> io::Result<Vec<u8>> {
    let (journal, working) = (journal.canonicalize()?, Path::new(".").canonicalize()?);
    let start = journal.parent().unwrap_or(&journal);
    let shared = start.components().zip(working.components()).take_while(|(own, other)| own == other).count();
    let steps = start.components().skip(shared).map(|_| Component::ParentDir).chain(working.components().skip(shared));
    Ok(steps.map(|step| step.as_os_str().as_encoded_bytes()).collect::<Vec<_>>().join(&b'/'))
}

fn names_credential(name: &[u8]) -> bool {
    names::is_secret(&String::from_utf8_lossy(name))
}

/// Drops the login of a URL, and the value of a header, a field or a variable whose name is that of a credential.
fn without_credentials(text: &[u8]) -> Vec<u8> {
    const PATTERN: &str =
        r#"(?-u)://[^/@\s]*@|([\w-]+)(?:"?: *"?|=["']?)(?:(?:[Bb]earer|Basic|token) )?[^\s&?,;"'/][^\s&?,;"']*"#;
    static FIELD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    let public = |found: &Captures| match found.get(1).map(|name| name.as_bytes()) {
        _ if is_template(&found[0]) => found[0].to_vec(),
        None => b"://".to_vec(),
        Some(name) => if names_credential(name) { name } else { &found[0] }.to_vec(),
    };
    FIELD.as_ref().map_or_else(|| text.to_vec(), |field| field.replace_all(text, public).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_dropped_and_nothing_else_is() {
        for (text, public) in [
            ("https://me:pw@host:1/a/{}?token=S&page=2", "https://host:1/a/{}?token&page=2"),
            (r#"{"api_key": "S", "id": "{}"}"#, r#"{"api_key", "id": "{}"}"#),
            ("curl -H 'Authorization: Bearer S' host/a", "curl -H 'Authorization' host/a"),
            ("PGPASSWORD=S psql --dbname=a", "PGPASSWORD psql --dbname=a"),
            ("token={}&b=1", "token={}&b=1"),
        ] {
            assert_eq!(String::from_utf8(without_credentials(text.as_bytes())).unwrap(), public);
        }
    }
}
