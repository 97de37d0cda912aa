//! Finds a named set of settings, and the sets that it extends. No file is read unless a profile is asked for,
//! or `--network` looks for its table.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::flag::{AnyFlag, Flag, Group, contains};
use super::profile_file::{Extends, ProfileEntry, ProfileFile, ProfileTable};
use super::settings::Settings;
use super::spec::{AllowedSources, FlagSpec};
use crate::platform::{PROFILE_DIRECTORY, paths};
use crate::text::printable;

pub const PROFILE: Flag<String> =
    Flag::new("profile", "NAME", |name| Ok(name.into()), "Take settings from the [NAME] table of dobara.toml");
pub const CONFIG: Flag<PathBuf> = Flag::path(
    "config",
    "FILE",
    "Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]",
)
.env()
.details(
    "A file is UTF-8, or UTF-16 with a byte order mark. It may have 8 MiB and about 100,000 settings, and a chain \
     of 'extends' 16 profiles.",
);

pub const GROUP: Group = Group { heading: "Profiles", flags: &[&PROFILE, &CONFIG] };

const FILE_NAME: &str = "dobara.toml";
const MAX_CHAIN_LENGTH: usize = 16;

/// The profile that was asked for, followed by its ancestors, nearest first.
pub struct Profile(Vec<FoundTable>);

struct FoundTable {
    name: String,
    path: PathBuf,
    table: ProfileTable,
}

impl Profile {
    /// The entry that sets a flag, and the number of `extends` that lead to the entry's table.
    pub fn get(&self, spec: &FlagSpec) -> Option<(usize, &ProfileEntry)> {
        let mut entries =
            self.0.iter().enumerate().flat_map(|(depth, found)| std::iter::repeat(depth).zip(&found.table.entries));
        entries.find(|(_, entry)| entry.key == spec.long && spec.scope >= AllowedSources::Profile)
    }
}

/// The profile that the settings ask for, if any.
/// `known` are the flags of every subcommand, since one profile may serve several.
pub fn load(settings: &Settings, known: impl Iterator<Item = &'static dyn AnyFlag>) -> Result<Option<Profile>> {
    let Some(name) = settings.get(&PROFILE) else {
        return Ok(None);
    };
    let known = settable(known);
    let named_file = settings.get(&CONFIG);
    let files = files(settings);
    let mut chain = vec![find(&name, files, &known, &format!("no profile '{name}'"))?];
    while let Some(FoundTable { name: child, path, table: ProfileTable { extends: Some(extends), .. } }) = chain.last()
    {
        let Extends { name, place } = extends;
        let mut files = if named_file.is_some() { vec![path.clone()] } else { files_outward_from(path) };
        // A profile that extends its own name means its namesake in a file further out.
        files.retain(|file| name != child || file != path);
        if files.is_empty() {
            bail!(printable(&format!("{place}: '{name}' extends itself; name another profile")));
        }
        let parent = find(name, files, &known, &format!("{place}: no profile '{name}' to extend"))?;
        if chain.iter().any(|earlier| earlier.name == parent.name && earlier.path == parent.path) {
            bail!(printable(&format!("{place}: '{child}' and '{name}' extend each other; remove one extends")));
        }
        if chain.len() == MAX_CHAIN_LENGTH {
            bail!(printable(&format!("{place}: more than {MAX_CHAIN_LENGTH} profiles extend one another; merge some")));
        }
        chain.push(parent);
    }
    Ok(Some(Profile(chain)))
}

/// The entries of every table of this name, in all the files that a profile is sought in. `extends` is not followed.
pub fn entries_everywhere(
    name: &str,
    settings: &Settings,
    known: impl Iterator<Item = &'static dyn AnyFlag>,
) -> Result<Vec<ProfileEntry>> {
    let (known, mut entries) = (settable(known), Vec::new());
    for path in files(settings) {
        entries.extend(ProfileFile::read(path)?.table(name, &known)?.into_iter().flat_map(|table| table.entries));
    }
    Ok(entries)
}

fn settable(known: impl Iterator<Item = &'static dyn AnyFlag>) -> Vec<&'static dyn AnyFlag> {
    known.filter(|flag| !contains(GROUP.flags, *flag)).collect()
}

fn files(settings: &Settings) -> Vec<PathBuf> {
    settings.get(&CONFIG).map_or_else(usual_files, |path| vec![path])
}

/// Takes the profile from the first file that has the name. The later files are not read.
fn find(name: &str, files: Vec<PathBuf>, known: &[&dyn AnyFlag], if_missing: &str) -> Result<FoundTable> {
    let mut summaries: Vec<String> = Vec::new();
    for path in files {
        let file = ProfileFile::read(path.clone())?;
        if let Some(table) = file.table(name, known)? {
            return Ok(FoundTable { name: name.into(), path, table });
        }
        summaries.push(file.summary()?);
    }
    if summaries.is_empty() {
        summaries.push(format!(
            "there is no {FILE_NAME} here, above, or in {PROFILE_DIRECTORY}; make one, or give --config FILE"
        ));
    }
    bail!(printable(&format!("{if_missing}: {}", summaries.join("; "))))
}

/// The nearest project file, the user's file, and then the project files further up.
fn usual_files() -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut projects = project_files(&here);
    without_repeats(projects.next().into_iter().chain(users_file()).chain(projects))
}

/// Where `extends` looks. The search starts at the child's file, so that a profile means the same from every folder.
fn files_outward_from(file: &Path) -> Vec<PathBuf> {
    let above = file.parent().into_iter().flat_map(project_files);
    without_repeats(std::iter::once(file.to_owned()).chain(above).chain(users_file()))
}

fn project_files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    directory.ancestors().map(|directory| directory.join(FILE_NAME)).filter(|path| path.is_file())
}

fn users_file() -> Option<PathBuf> {
    let base = paths::config_home()?;
    ["dobara/dobara.toml", "dobara/config.toml", FILE_NAME]
        .iter()
        .map(|name| base.join(name))
        .find(|path| path.is_file())
}

fn without_repeats(files: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = std::collections::HashSet::new();
    files.filter(|file| seen.insert(file.clone())).collect()
}
