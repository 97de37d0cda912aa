//! The files that stand in for programs, and the search for the programs behind them.
//!
//! A shim is a script whose interpreter is dobara. Unlike a link, it keeps its name when a caller resolves its path.
//! Build tools remember where `git` or `curl` is, so shims are kept in the user's cache, and outlive their job.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ring::digest;

use super::quoting::quoted;
use crate::platform::files::can_execute;
use crate::platform::helper_files::{self, Access};
use crate::policy::network::Catalogue;

/// The name of every folder of shims, by which a search passes over it. `hook.bash` knows it too.
pub const FOLDER: &str = "dobara-shims";
/// The first argument that a shim gives dobara. The second is the shim's own path.
pub const ARGUMENT: &str = "--as-network-shim";
/// These get a `PATH` with no shims: root must not run the user's files, and `which` must name the real program.
pub const SEE_NO_SHIMS: [&str; 2] = ["sudo", "which"];
/// Linux before 5.1 reads no more of a `#!` line.
const MAX_FIRST_LINE: usize = 127;

pub fn names_for_path(catalogue: &Catalogue) -> Vec<String> {
    catalogue.programs().into_iter().chain(SEE_NO_SHIMS.map(String::from)).collect()
}

pub fn is_shim_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name == FOLDER)
}

/// The programs of this name on a `PATH`, in order.
pub fn real_programs(name: &OsStr, path: &OsStr) -> impl Iterator<Item = PathBuf> {
    let folders = env::split_paths(path).filter(|folder| !is_shim_folder(folder));
    // An empty entry is the current directory, and a bare name would be sought on `PATH` again.
    folders.map(move |folder| Path::new(".").join(folder).join(name)).filter(|file| can_execute(file))
}

/// A folder with just these shims. For a user who has no cache, it is inside the session.
pub fn provide(names: &[String], session: &Path) -> Result<PathBuf> {
    let hash = digest::digest(&digest::SHA256, &[script()?, names.join("/").into()].concat());
    let below = Path::new(&crate::text::hex(&hash.as_ref()[..8])).join(FOLDER);
    let fill = |root: &Path| -> Result<PathBuf> {
        let folder = root.join(&below);
        helper_files::create_private_folders(&folder)?;
        write(names, &folder).map(|()| folder)
    };
    cache().and_then(|cache| fill(&cache).ok()).map_or_else(|| fill(session), Ok)
}

/// Under `sudo -E`, the home is another user's, and must not get files of root's.
fn cache() -> Option<PathBuf> {
    let home = env::home_dir().filter(|home| home.is_absolute() && helper_files::is_users_alone(home))?;
    let cache = home.join(".cache/dobara");
    helper_files::create_private_folders(&cache).ok()?;
    helper_files::is_users_alone(&cache).then_some(cache)
}

/// Writes those of the shims that are missing.
pub fn write(names: &[String], folder: &Path) -> Result<()> {
    let script = script()?;
    names.iter().map(|name| folder.join(name)).filter(|shim| !shim.exists()).try_for_each(|shim| {
        helper_files::write(&shim, &script, Access::Program).with_context(|| format!("cannot write {}", shim.display()))
    })
}

fn script() -> Result<Vec<u8>> {
    let dobara = env::current_exe().context("cannot find dobara's own program")?.into_os_string();
    let (path, argument) = (dobara.as_encoded_bytes(), ARGUMENT.as_bytes());
    let line = [b"#!", path, b" ", argument, b"\n"].concat();
    if line.len() <= MAX_FIRST_LINE && !path.iter().any(u8::is_ascii_whitespace) {
        return Ok(line);
    }
    Ok([b"#!/bin/sh\nexec ", &quoted(&dobara)[..], b" ", argument, b" \"$0\" \"$@\"\n"].concat())
}
