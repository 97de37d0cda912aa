//! One item of a batch, and how the item goes into the names of files.

use std::path::{Component, Path, PathBuf};

use crate::platform::files::NULL_DEVICE;
use crate::platform::names_device;
use crate::platform::paths::path_from_bytes;
use crate::policy::template::{self, Values};

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub values: &'a dyn Values,
    /// The item is made up, so that the flags can be checked before the list is read.
    pub is_sample: bool,
}

impl<'a> Item<'a> {
    /// A word and a number, because only one of them may be valid in a host or a port.
    pub const SAMPLES: [Item<'static>; 2] =
        [Item { values: &"item", is_sample: true }, Item { values: &"1", is_sample: true }];

    pub fn new(values: &'a dyn Values) -> Self {
        Self { values, is_sample: false }
    }

    pub fn in_json(self, json: &[u8]) -> Result<Vec<u8>, String> {
        template::in_json(json, if self.is_sample { &"1" } else { self.values })
    }

    /// For a flag whose `{}` is filled in elsewhere.
    pub fn later<T: Clone>(value: &T, _: Item) -> Result<T, String> {
        Ok(value.clone())
    }

    /// A file to read, which may be anywhere, as the argument of a command may.
    pub fn in_input_path(self, path: &Path) -> Result<PathBuf, String> {
        match path.as_os_str().as_encoded_bytes() {
            path if self.is_sample && template::is_template(path) => Ok(NULL_DEVICE.into()),
            path if template::is_template(path) => self.in_path(path),
            _ => Ok(path.into()),
        }
    }

    /// A file to write, which stays inside the folder that the template names before its first `{}`.
    pub fn in_output_path(self, path: &Path) -> Result<PathBuf, String> {
        let path = path.as_os_str().as_encoded_bytes();
        let Some(first) = template::find(path) else { return Ok(path_from_bytes(path).into()) };
        let folder = path[..first].iter().rposition(|&byte| std::path::is_separator(byte.into())).map(|at| at + 1);
        let (below, filled) = (self.in_path(&path[folder.unwrap_or(0)..])?, self.in_path(path)?);
        let stays_inside = |component: Component| match component {
            // On Windows, a colon would name a stream of another file.
            Component::Normal(name) => !(cfg!(windows) && name.as_encoded_bytes().contains(&b':')),
            Component::CurDir => true,
            Component::RootDir => folder.is_some(),
            Component::ParentDir | Component::Prefix(_) => false,
        };
        if !below.components().all(stays_inside) || names_device(&filled) {
            return Err("the item would name a file outside the folder given".into());
        }
        Ok(filled)
    }

    /// The item `-` names a file, and not a standard stream.
    fn in_path(self, path: &[u8]) -> Result<PathBuf, String> {
        let filled = template::in_path(path, self.values)?;
        Ok(if filled == b"-" { "./-".into() } else { path_from_bytes(&filled).into() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn an_output_file_stays_in_its_folder(text in "[./a]{0,6}", before in "[.a]?", after in "[./a]{0,2}") {
            for folder in ["", "out/"] {
                let template = format!("{folder}{before}{{}}{after}");
                if let Ok(path) = Item::new(&text.as_str()).in_output_path(template.as_ref()) {
                    prop_assert!(path.starts_with(folder) && !path.has_root());
                    prop_assert!(path.components().all(|component| component != Component::ParentDir));
                }
            }
        }
    }
}
