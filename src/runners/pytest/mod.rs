//! pytest loads a plugin from a wheel on `PYTHONPATH`, by the wheel's entry point.
//!
//! `PYTEST_PLUGINS` would stop a pytest that has lost `PYTHONPATH`, while a missing entry point does no harm. pip lists
//! a package in a folder on the path, but not one in a wheel, so `pip freeze` stays as it was.

use anyhow::Result;
use flate2::Crc;

use super::Adapter;
use super::session::Session;

const WHEEL: &str = "dobara-0-py3-none-any.whl";
const METADATA: &str =
    concat!("Metadata-Version: 2.1\nName: dobara-pytest\nVersion: ", env!("CARGO_PKG_VERSION"), "\n");
const FILES: &[(&str, &str)] = &[
    ("dobara_pytest/__init__.py", include_str!("loader.py")),
    ("dobara_pytest/plugin.py", include_str!("plugin.py")),
    ("dobara_pytest-0.dist-info/METADATA", METADATA),
    ("dobara_pytest-0.dist-info/entry_points.txt", "[pytest11]\ndobara = dobara_pytest\n"),
];

pub struct Pytest;

impl Adapter for Pytest {
    fn install(&self, session: &mut Session) -> Result<()> {
        let wheel = session.write(WHEEL, zip(FILES))?;
        session.append_to_variable("PYTHONPATH", if cfg!(windows) { ";" } else { ":" }, wheel);
        Ok(())
    }
}

/// A ZIP archive of a few small files, without compression. The layout is in section 4.3 of PKWARE's APPNOTE.TXT.
fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let short = |number: usize| (number as u16).to_le_bytes();
    let long = |number: usize| (number as u32).to_le_bytes();
    let (version, first_of_1980) = (short(20), short(0x21));
    let (mut entries, mut directory) = (Vec::new(), Vec::new());
    for (name, text) in files {
        let mut crc = Crc::new();
        crc.update(text.as_bytes());
        let (crc, size, name) = (crc.sum().to_le_bytes(), long(text.len()), name.as_bytes());
        let header = [&version[..], &[0; 6], &first_of_1980, &crc, &size, &size, &short(name.len()), &[0; 2]].concat();
        directory.extend([&b"PK\x01\x02"[..], &version, &header, &[0; 10], &long(entries.len()), name].concat());
        entries.extend([&b"PK\x03\x04"[..], &header, name, text.as_bytes()].concat());
    }
    let (count, size, start) = (short(files.len()), long(directory.len()), long(entries.len()));
    [&entries[..], &directory, b"PK\x05\x06", &[0; 4], &count, &count, &size, &start, &[0; 2]].concat()
}
