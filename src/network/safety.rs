//! What the catalogue cannot tell from a line's words, because it depends on files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::Result;

use super::NetworkSettings;
use crate::platform::small_file;
use crate::policy::network::{Safety, startup_files};
use crate::run::plan::RetryLimit;

impl NetworkSettings {
    /// The catalogue's verdict, unless a file such as `.curlrc` adds an option that is not known to be harmless.
    pub fn judge(&self, words: &[OsString]) -> Result<Safety> {
        let safety = self.catalogue()?.judge(words);
        let Safety::Repeat(download) = &safety else { return Ok(safety) };
        let files = startup_files::places(&download.step).iter().filter_map(|(variable, rest)| {
            let mut path = variable.map_or(Some(OsString::new()), env::var_os)?;
            path.push(rest);
            Some(PathBuf::from(path))
        });
        for file in files.filter(|file| file.is_file()) {
            if !small_file::text(&file).is_ok_and(|text| startup_files::is_harmless(&download.step, &text)) {
                let why = format!("{} has a setting that is not known to be harmless.", file.display());
                return Ok(Safety::Leave { why });
            }
        }
        Ok(safety)
    }
}

/// The budget, and before it the check that `Download::saves_in` asks for.
pub fn limit(saves_in: Option<String>, budget: Rc<dyn RetryLimit>) -> Rc<dyn RetryLimit> {
    match saves_in {
        Some(folder) => Rc::new(NoNewFile { before: names_in(&folder), folder, budget }),
        None => budget,
    }
}

struct NoNewFile {
    folder: String,
    before: Option<BTreeSet<OsString>>,
    budget: Rc<dyn RetryLimit>,
}

impl RetryLimit for NoNewFile {
    fn refuses(&self, wait: Duration) -> Option<String> {
        match (&self.before, names_in(&self.folder)) {
            (Some(before), Some(now)) if now.is_subset(before) => self.budget.refuses(wait),
            _ => Some("it may have left half a file, which a second attempt would not replace".into()),
        }
    }
}

/// `None` if the folder cannot be read. One that is yet to be made is empty.
fn names_in(folder: &str) -> Option<BTreeSet<OsString>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Some(entry.ok()?.file_name())).collect(),
        Err(error) => (error.kind() == io::ErrorKind::NotFound).then(BTreeSet::new),
    }
}
