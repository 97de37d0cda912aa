//! Reading names for `status`, without holding up any run.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::claims::{LockedClaims, OwnClaims};
use super::{MAX_RECORD_BYTES, file_name};
use crate::platform::{ByteLocks, StateDir};
use crate::policy::guards::{Occupancy, Record};
use crate::store::{Name, NameStatus, SeenClaims, StatusEntry, dead_runs, unreadable};

/// Reads one name or all, in order.
pub fn read_statuses(path: &Path, only: Option<&Name>) -> Result<Vec<StatusEntry>> {
    let cannot_read = || format!("cannot read the state directory {}", path.display());
    let directory = match StateDir::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened.with_context(cannot_read)?,
    };
    let names = only.map_or_else(|| names(path), |name| Ok([name.clone()].into())).with_context(cannot_read)?;
    Ok(names.into_iter().map(|name| StatusEntry { status: read_status(&directory, path, &name), name }).collect())
}

fn names(directory: &Path) -> io::Result<BTreeSet<Name>> {
    let name = |entry: fs::DirEntry| {
        let file = entry.file_name().into_string().ok()?;
        Name::from_file_stem(file.strip_suffix(".json").or_else(|| file.strip_suffix(".locks"))?)
    };
    fs::read_dir(directory)?.filter_map(|entry| entry.map(name).transpose()).collect()
}

/// This needs no transaction, because a record is replaced whole and locks can be tested without taking them.
fn read_status(directory: &StateDir, directory_path: &Path, name: &Name) -> Result<Option<NameStatus>> {
    let path = directory_path.join(file_name(name, "json"));
    let cannot_read = || format!("cannot read {}", path.display());
    let read_record = || {
        let bytes = directory.read(&file_name(name, "json"), MAX_RECORD_BYTES).with_context(cannot_read)?;
        bytes.as_deref().map(Record::parse).transpose().map_err(|problem| unreadable(path.display(), &problem))
    };
    let record = read_record()?;
    let Some(locks) = directory.open_to_read(&file_name(name, "locks")).with_context(cannot_read)? else {
        let dead = dead_runs(record.as_ref(), |_| false);
        return Ok(NameStatus::of(record, &SeenClaims { count: |_| 0, dead }, SystemTime::now().into()));
    };
    let (locks, nothing) = (ByteLocks::new(locks), OwnClaims::default());
    let claims = LockedClaims::new(&locks, &nothing);
    let dead = dead_runs(record.as_ref(), |run| claims.is_alive(run));
    // A run that seems dead may have ended since the record was read. If so, the record now says how.
    let record = if dead.is_empty() { record } else { read_record()? };
    let seen = SeenClaims { count: |claim| claims.count(claim), dead };
    let status = NameStatus::of(record, &seen, SystemTime::now().into());
    claims.log.into_inner().error.map_or(Ok(status), Err).with_context(cannot_read)
}
