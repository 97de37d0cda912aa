//! Flags for what is done with the reply.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use ring::digest;

use super::{path, updates};
use crate::cli::flag::{Flag, Group};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::cli::{conditions, reporting, streams, values};
use crate::http::download::inspect::Checksum;
use crate::http::target::write_out::Template;
use crate::platform::paths::path_from_bytes;
use crate::platform::small_file;
use crate::policy::condition::{TargetKind, TextSource};
use crate::policy::template::{self, Values};
use crate::report::terminal::Verbosity;

pub const FILE: Flag<PathBuf> = path("output", "FILE", "Write the body to FILE, replacing it atomically on success")
    // The items of a batch never share this file, and the file may lie under --output-dir.
    .names_file(|_| None)
    .short('o')
    .per_item(|path, item| item.in_output_path(path))
    .repeatable();
pub const REMOTE_NAME: Flag<bool> = Flag::switch("remote-name", "As -o, named by the URL's last segment").short('O');
pub const REMOTE_HEADER_NAME: Flag<bool> = Flag::switch(
    "remote-header-name",
    "With -O, use the file name that the server gives, unless that file exists",
)
.short('J')
.details("Folders are dropped from the name, and _ goes before a leading . or -. Only the last reply's header counts.");
pub const OUTPUT_DIR: Flag<PathBuf> =
    path("output-dir", "DIR", "Where -o and -O write").per_item(|path, item| item.in_output_path(path));
pub const CREATE_DIRS: Flag<bool> = Flag::switch("create-dirs", "Create the output file's directories");
/// `None` is `-`.
pub const CONTINUE_AT: Flag<Option<u64>> = Flag::new(
    "continue-at",
    "OFFSET",
    |text| if text == "-" { Ok(None) } else { values::whole_number(text).map(Some) },
    "With -, keep an unfinished download in FILE.part and resume it next time; with a number, skip that \
     many bytes",
)
.short('C')
.curl_style()
.details(
    "A later run resumes only with the same URL and, apart from credentials, the same headers. An existing FILE \
     is fetched again. With a number, the rest goes only to stdout, and no upload is resumed.",
);
pub const HOLD: Flag<bool> =
    Flag::switch("hold", "Print nothing until the whole body has arrived, however large it is");
pub const NO_BUFFER: Flag<bool> = Flag::switch("no-buffer", "Send the body to stdout as it comes").short('N');
pub const INCLUDE: Flag<bool> = Flag::switch("include", "Put the reply's headers before its body").short('i');
pub const DUMP_HEADER: Flag<PathBuf> = path("dump-header", "FILE", "Write the reply's headers to FILE; - is stdout")
    .short('D')
    .per_item(|path, item| item.in_output_path(path));
pub const FAIL: Flag<bool> =
    Flag::switch("fail", "Do not print the body of an error status, which otherwise goes to stderr").short('f');
pub const FAIL_WITH_BODY: Flag<bool> = Flag::switch("fail-with-body", "Send the last error's body to stdout");
pub const COMPRESSED: Flag<bool> = Flag::switch("compressed", "Ask for a compressed body, and decode it");
/// The value is checked when it is parsed, or, if it has a placeholder, when it is filled.
pub const CHECKSUM: Flag<String> = Flag::new(
    "checksum",
    "sha256:HEX",
    |text| if template::is_template(text.as_bytes()) { Ok(text.into()) } else { checksum(text).map(|_| text.into()) },
    "Count a body with another checksum as a failure, and retry",
)
.per_item(|text: &String, item| checksum_with_item(text, item))
.details("sha384: and sha512: work too. The checksum is that of the body after --compressed has decoded it.");
pub const MAX_FILESIZE: Flag<u64> =
    Flag::new("max-filesize", "BYTES", size, "Fail if the body is larger, such as 500k, 10M or 2G").curl_style();
pub const WRITE_OUT: Flag<Vec<u8>> = Flag::bytes(
    "write-out",
    "FORMAT",
    |format| Ok(format.as_encoded_bytes().into()),
    "Print this after the last attempt, such as '%{http_code}\\n'",
)
.short('w')
.names_file(|format: &Vec<u8>| format.strip_prefix(b"@").map(path_from_bytes))
.per_item(Item::later)
.curl_style()
.details(
    "The variables are content_type, errormsg, exitcode, filename_effective, header_json, http_code, \
     http_connect, http_version, method, num_connects, num_headers, num_redirects, num_retries, redirect_url, \
     remote_ip, remote_port, response_code, scheme, size_download, size_header, size_upload, speed_download, \
     speed_upload, time_appconnect, time_connect, time_namelookup, time_pretransfer, time_redirect, \
     time_starttransfer, time_total, url and url_effective. %{json}, %header{NAME}, %{stdout}, %{stderr} and \
     %{onerror} work too. Times count from the start of the last attempt, and time_connect includes TLS. After a \
     resume, the reply is the one that began the body.",
);
pub const SILENT: Flag<bool> = Flag::switch("silent", "The same as --quiet").short('s');
const SHOW_ERROR: Flag<bool> = Flag::switch("show-error", "Under -s, still say why the run failed").short('S');
pub const NO_PROGRESS: Flag<bool> = Flag::switch("no-progress-meter", "Show no download bar");
const PROGRESS: Flag<bool> =
    Flag::switch("progress-bar", "Show a download bar on a terminal, as by default").short('#');

pub const GROUP: Group = Group {
    heading: "Output",
    flags: &[
        &FILE,
        &REMOTE_NAME,
        &REMOTE_HEADER_NAME,
        &OUTPUT_DIR,
        &CREATE_DIRS,
        &CONTINUE_AT,
        &updates::SKIP_EXISTING,
        &updates::TIME_COND,
        &updates::ETAG_COMPARE,
        &updates::ETAG_SAVE,
        &updates::REMOTE_TIME,
        &HOLD,
        &NO_BUFFER,
        &INCLUDE,
        &DUMP_HEADER,
        &FAIL,
        &FAIL_WITH_BODY,
        &COMPRESSED,
        &CHECKSUM,
        &MAX_FILESIZE,
        &WRITE_OUT,
        &SILENT,
        &SHOW_ERROR,
        &NO_PROGRESS,
        &PROGRESS,
        &streams::SHOW,
    ],
};

pub fn verbosity(settings: &Settings) -> Verbosity {
    match (reporting::verbosity(settings), settings.is_on(&SILENT)) {
        // curl's users write -sv for the headers without the bar.
        (Verbosity::Verbose, silent) if !silent || settings.is_typed(&reporting::VERBOSE) => Verbosity::Verbose,
        (Verbosity::Normal, false) => Verbosity::Normal,
        _ if settings.is_on(&SHOW_ERROR) => Verbosity::Failures,
        _ => Verbosity::Quiet,
    }
}

/// The offset of `-C NUMBER`.
pub fn skipped_bytes(settings: &Settings) -> Option<u64> {
    settings.get(&CONTINUE_AT).flatten().filter(|skipped| *skipped > 0)
}

/// Whether `-C -` is in force.
pub fn keeps_part(settings: &Settings) -> bool {
    settings.get(&CONTINUE_AT) == Some(None)
}

pub fn reads_body(settings: &Settings) -> bool {
    let conditions = conditions::resolve(settings, TargetKind::Http);
    conditions.is_ok_and(|conditions| conditions.patterns.iter().any(|pattern| pattern.place == TextSource::Body))
}

pub fn write_out(settings: &Settings) -> Result<Option<Template>> {
    let Some(format) = &settings.get(&WRITE_OUT) else { return Ok(None) };
    let from_file = format.strip_prefix(b"@").map(|file| small_file::text(path_from_bytes(file))).transpose()?;
    let from_file = from_file.map(|text| text.replace('\n', ""));
    let format = from_file.as_ref().map_or(format.as_slice(), |text| text.as_bytes());
    // Each variable can expand to kilobytes.
    if format.len() > 128 << 10 {
        bail!("invalid value for --write-out: it is longer than the limit of 128 KiB");
    }
    Template::parse(format).map(Some).map_err(|why| anyhow!("invalid value for --write-out: {why}"))
}

pub fn expected_checksum(settings: &Settings) -> Result<Option<Checksum>> {
    let parsed = settings.get(&CHECKSUM).map(|text| checksum(&text)).transpose();
    parsed.map_err(|why| anyhow!("invalid value for --checksum: {why}"))
}

fn checksum_with_item(text: &str, item: Item) -> Result<String, String> {
    let fill = |values: &dyn Values| {
        let filled = String::from_utf8_lossy(&template::as_it_is(text.as_bytes(), values)?).into_owned();
        checksum(&filled).map(|_| filled)
    };
    if !item.is_sample {
        return fill(item.values);
    }
    // A field may hold the algorithm as well as the digest, and then nothing can be checked before it is read.
    let zeros = |digits: usize| "0".repeat(digits);
    match template::find(text.as_bytes()) {
        Some(0) if text.contains(':') => Ok(format!("sha256:{}", zeros(64))),
        Some(0) => fill(&format!("sha256:{}", zeros(64)).as_str()),
        _ => fill(&zeros(64).as_str()).or_else(|_| fill(&zeros(96).as_str())).or_else(|_| fill(&zeros(128).as_str())),
    }
}

fn checksum(text: &str) -> Result<Checksum, String> {
    const SYNTAX: &str = "write sha256:, sha384: or sha512: and then the digest in hex";
    let (name, hex) = text.trim().split_once(':').ok_or(SYNTAX)?;
    let known = [("sha256", &digest::SHA256), ("sha384", &digest::SHA384), ("sha512", &digest::SHA512)];
    let algorithm = values::one_of(&name.to_ascii_lowercase(), &known).map_err(|_| SYNTAX)?;
    if hex.len() != 2 * algorithm.output_len() || !hex.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(format!("a {name} digest is {} hex digits", 2 * algorithm.output_len()));
    }
    Ok(Checksum { algorithm, hex: hex.to_ascii_lowercase() })
}

pub fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()));
    let units = [("", 1u64), ("b", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30), ("t", 1 << 40)];
    let bytes = values::one_of(&unit.to_ascii_lowercase(), &units).ok().zip(number.parse().ok());
    bytes
        .and_then(|(unit, number)| unit.checked_mul(number))
        .ok_or_else(|| "write a size like 4096, 500k, 10M or 2G".into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_size_is_refused_or_exact(number: u64, shift in 0u32..64, unit in 0usize..4, junk in "\\PC{0,2}") {
            let number = number >> shift;
            let parsed = size(&format!("{number}{}", ["", "k", "M", "g"][unit]));
            prop_assert_eq!(parsed.ok(), number.checked_mul(1 << (10 * unit)));
            let refused = size(&format!("1{junk}x")).is_err() && checksum(&format!("sha256:{junk}")).is_err();
            prop_assert!(refused);
        }
    }
}
