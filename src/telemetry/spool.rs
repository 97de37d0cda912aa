//! The folder in which the runs inside a job leave their spans. Each file is one encoded request, and appears whole.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use rand::RngExt;

use crate::platform::helper_files::{self, Access};

const VARIABLE: &str = "DOBARA_SPAN_FOLDER";
const EXTENSION: &str = "otlp";

/// The spool among the files of a job.
pub fn within(job_folder: &Path) -> PathBuf {
    job_folder.join("spans")
}

/// Returns the variable that leads the job's commands to the spool.
pub fn create(spool: &Path) -> io::Result<(String, OsString)> {
    helper_files::create_private_folders(spool)?;
    Ok((VARIABLE.into(), spool.into()))
}

/// `None` outside a job that is traced, after its end, and for another user.
pub fn of_job() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).map(PathBuf::from).filter(|spool| helper_files::is_users_alone(spool))
}

/// The job's later commands are not traced.
pub(super) fn close(spool: &Path) {
    let _ = std::fs::remove_dir_all(spool);
}

pub(super) fn write(spool: &Path, request: &[u8]) -> anyhow::Result<()> {
    let name = format!("{:032x}.{EXTENSION}", crate::platform::random_generator()?.random::<u128>());
    Ok(helper_files::write(&spool.join(name), request, Access::Private)?)
}

/// Joins files into one request, until it has `bytes`. The caller removes the files once it has sent them.
pub(super) fn read(spool: &Path, bytes: usize) -> (Vec<u8>, Vec<PathBuf>) {
    let (mut request, mut files) = (Vec::new(), Vec::new());
    let all = spool.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for file in all.filter(|file| file.extension().is_some_and(|own| own == EXTENSION)) {
        if request.len() >= bytes {
            break;
        }
        if let Ok(contents) = std::fs::read(&file) {
            request.extend(contents);
            files.push(file);
        }
    }
    (request, files)
}
