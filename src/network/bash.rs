//! The file that every bash of a job reads as it starts, by `BASH_ENV`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::quoting::{quoted, replaced};
use super::shim_files;
use crate::platform::helper_files::{self, Access};
use crate::platform::paths::path_from_bytes;
use crate::policy::network::Catalogue;

/// These start other commands by `PATH`, so they get the shims back at its front.
pub const LAUNCHERS: [&str; 4] = ["make", "sh", "timeout", "xargs"];
const PYTHON_MINOR_VERSIONS: std::ops::RangeInclusive<u8> = 6..=20;

pub struct StartupFile {
    pub path: PathBuf,
    length: usize,
}

/// The text that installs `hook.bash`. Its shims are on no `PATH`, so there is one for every name.
pub fn hook(catalogue: &Catalogue, session: &Path) -> Result<Vec<u8>> {
    let names: Vec<String> = catalogue.programs().into_iter().chain(["sudo".into(), "env".into()]).collect();
    let versions = PYTHON_MINOR_VERSIONS.map(|minor| format!("python3.{minor}"));
    let pythons: Vec<String> = ["python".into(), "python3".into()].into_iter().chain(versions).collect();
    let launchers = LAUNCHERS.map(String::from);
    let folder = shim_files::provide(&[&names[..], &pythons, &launchers].concat(), session)?;

    // The catalogue allows no character in a name that the shell would read as syntax.
    let patterns = names.iter().chain(&launchers).map(|name| format!("*\" {name} \"*"));
    let mentions = patterns.chain(["*\" python\"*pip*".into()]).collect::<Vec<_>>().join(" | ");
    let lists = [("names", &names[..]), ("pythons", &pythons), ("launchers", &launchers)]
        .map(|(list, names)| format!("__dobara_{list}=({})\n", names.join(" ")));
    let code = lists.concat() + &include_str!("hook.bash").replace("@MENTIONS@", &mentions);
    Ok([b"__dobara_shims=", &quoted(folder.as_ref())[..], b"\n", code.as_bytes()].concat())
}

impl StartupFile {
    /// The file runs `code`, unseen by `set -x`, and then the user's own file if `chains` is set.
    pub fn write(path: PathBuf, code: &[u8], chains: bool) -> Result<Self> {
        let mut text = [b"{\n", code, b"} 2>/dev/null\n"].concat();
        if let Some(own) = users_file().filter(|_| chains) {
            // bash expands the variable's value as if it stood between double quotes.
            let own = replaced(own.as_encoded_bytes(), b"\"", |byte| vec![b'\\', byte]);
            text.extend([b"if [[ -e \"", &own[..], b"\" ]]; then . \"", &own, b"\"; fi\n"].concat());
        }
        helper_files::write(&path, &text, Access::Public)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, length: text.len() })
    }

    pub fn variable(&self) -> (String, OsString) {
        let escaped = replaced(self.path.as_os_str().as_encoded_bytes(), b"\\$`", |byte| vec![b'\\', byte]);
        ("BASH_ENV".into(), path_from_bytes(&escaped).into())
    }

    /// On CircleCI, a step leaves variables for later ones with `>> "$BASH_ENV"`. They belong in the user's own file.
    pub fn hand_back_additions(&self) -> std::io::Result<()> {
        let Some(own) = users_file() else { return Ok(()) };
        let text = std::fs::read(&self.path).unwrap_or_default();
        let Some(added) = text.get(self.length..).filter(|added| !added.is_empty()) else { return Ok(()) };
        std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open(own)?, added)
    }
}

fn users_file() -> Option<OsString> {
    std::env::var_os("BASH_ENV").filter(|file| !file.is_empty())
}
