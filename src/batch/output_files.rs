//! Notices an item that would write the same file as an earlier one, or a file that the whole batch uses.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::platform::RESTRICTS_FILE_NAMES;
use crate::platform::stdio::Stream;

/// Only a hash of each name is kept, so that a million names take little memory.
#[derive(Default)]
pub struct OutputFiles {
    /// The batch's own files, which no item may replace.
    reserved: Vec<PathBuf>,
    real_reserved: OnceCell<Vec<PathBuf>>,
    /// The files that servers named in earlier invocations, until the first claim.
    earlier: Vec<PathBuf>,
    claimed: BTreeSet<u64>,
    hasher: RandomState,
    /// Known from the first claim on.
    names: Option<Names>,
    skips_probe: bool,
}

/// What decides whether two names are one file.
struct Names {
    current_folder: PathBuf,
    ignores_case: bool,
}

impl OutputFiles {
    pub fn new(reserved: Vec<PathBuf>, earlier: Vec<PathBuf>) -> Self {
        Self { reserved, earlier, ..Self::default() }
    }

    /// Makes no file to learn whether the disk ignores case, and goes by the system's custom instead.
    pub fn without_probe(self) -> Self {
        Self { skips_probe: true, ..self }
    }

    pub fn claim(&mut self, file: &Path) -> Result<()> {
        let names = self.names.get_or_insert_with(|| {
            let names = Names::around(file, self.skips_probe);
            let earlier = std::mem::take(&mut self.earlier);
            self.claimed
                .extend(self.reserved.iter().chain(&earlier).map(|own| self.hasher.hash_one(names.normal(own))));
            names
        });
        let is_new = self.claimed.insert(self.hasher.hash_one(names.normal(file)));
        ensure!(is_new, "{} is also the file of an earlier item, or one that a flag names", file.display());
        Ok(())
    }

    /// Finds what `claim` cannot see in a name: a link, a `..` in a flag, or one of dobara's redirections.
    pub fn check_unshared(&self, file: &Path) -> Result<()> {
        let real_reserved =
            self.real_reserved.get_or_init(|| self.reserved.iter().filter_map(|own| real(own)).collect());
        let is_stream = || [Stream::Stdin, Stream::Stdout, Stream::Stderr].iter().any(|stream| stream.is_at(file));
        let is_shared = real(file).is_some_and(|real| real_reserved.contains(&real)) || (file.is_file() && is_stream());
        ensure!(
            !is_shared,
            "{} is a file that the whole batch uses; give the items a folder of their own",
            file.display()
        );
        Ok(())
    }
}

/// The path with no links in it. The file need not exist, but its folder must.
fn real(file: &Path) -> Option<PathBuf> {
    let in_real_folder =
        || Some(std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?.join(file.file_name()?));
    file.canonicalize().ok().or_else(in_real_folder)
}

impl Names {
    /// Asks the file system, because any system can mount a disk that ignores case.
    fn around(file: &Path, skips_probe: bool) -> Self {
        let current_folder = std::env::current_dir().unwrap_or_default();
        let file = current_folder.join(file);
        let folder = file.ancestors().skip(1).find(|folder| folder.is_dir()).filter(|_| !skips_probe);
        let probe = folder.and_then(|folder| tempfile::Builder::new().prefix(".dobara-").tempfile_in(folder).ok());
        let ignores_case = probe.map_or(RESTRICTS_FILE_NAMES, |probe| {
            probe.path().with_file_name(probe.path().file_name().unwrap_or_default().to_ascii_uppercase()).exists()
        });
        Self { current_folder, ignores_case }
    }

    /// The bytes of a path without any `.` or doubled separator. An item cannot add a `..`.
    fn normal(&self, file: &Path) -> Vec<u8> {
        let path: PathBuf = self.current_folder.join(file).components().collect();
        if self.ignores_case {
            path.to_string_lossy().to_lowercase().into_bytes()
        } else {
            path.into_os_string().into_encoded_bytes()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_case_are_one_file_only_where_case_is_ignored() {
        for ignores_case in [false, true] {
            let names = Some(Names { current_folder: "/work".into(), ignores_case });
            let mut files = OutputFiles { names, ..OutputFiles::default() };
            files.claim("out/é/a".as_ref()).unwrap();
            assert!(files.claim("./out//é/./a".as_ref()).is_err());
            assert_eq!(files.claim("out/É/A".as_ref()).is_err(), ignores_case);
        }
    }
}
