//! Flags for what is done with the reply.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use http::Method;
use ring::digest;

use super::{as_path, headers, path, repeats, request};
use crate::cli::flag::{AnyFlag, Flag, Group};
use crate::cli::settings::Settings;
use crate::cli::{reporting, streams, values};
use crate::os::small_file;
use crate::policy::classify::Rules;
use crate::policy::condition::Place;
use crate::report::terminal::Verbosity;
use crate::target::http::download::Checksum;
use crate::target::http::output::{ErrorBody, Output, Payload};
use crate::target::http::request::Request;
use crate::target::http::write_out::Template;
use crate::target::output::Destination;

/// Most replies fit in this, so one that is cut can simply be fetched again.
const HOLD_BACK: usize = 8 * 1024 * 1024;

const FILE: Flag<PathBuf> =
    path("output", "FILE", "Write the body to FILE, replacing it atomically on success").short('o').repeatable();
const REMOTE_NAME: Flag<bool> = Flag::switch("remote-name", "As -o, named by the URL's last segment").short('O');
const OUTPUT_DIR: Flag<PathBuf> = path("output-dir", "DIR", "Where -o and -O write");
const CREATE_DIRS: Flag<bool> = Flag::switch("create-dirs", "Create the output file's directories");
/// `None` is `-`.
pub const CONTINUE_AT: Flag<Option<u64>> = Flag::new(
    "continue-at",
    "OFFSET",
    |text| if text == "-" { Ok(None) } else { values::whole_number(text).map(Some) },
    "With -, keep FILE.part for a later invocation to resume; with a number, skip that many bytes",
)
.short('C')
.curl_style();
const HOLD: Flag<bool> =
    Flag::switch("hold", "Send nothing to stdout until the whole body is here [default: 8 MiB of it]");
pub const NO_BUFFER: Flag<bool> = Flag::switch("no-buffer", "Send the body to stdout as it comes").short('N');
const INCLUDE: Flag<bool> = Flag::switch("include", "Put the reply's headers before its body").short('i');
const DUMP_HEADER: Flag<PathBuf> =
    path("dump-header", "FILE", "Write the reply's headers to FILE; - is stdout").short('D');
const FAIL: Flag<bool> = Flag::switch("fail", "Do not show an error's body [default: on stderr]").short('f');
const FAIL_WITH_BODY: Flag<bool> = Flag::switch("fail-with-body", "Send the last error's body to stdout");
pub const COMPRESSED: Flag<bool> = Flag::switch("compressed", "Ask for a compressed body, and decode it");
const CHECKSUM: Flag<Checksum> =
    Flag::new("checksum", "sha256:HEX", checksum, "Count a body with another checksum as a failure, and retry");
const MAX_FILESIZE: Flag<u64> =
    Flag::new("max-filesize", "BYTES", size, "Fail if the body is larger, such as 500k, 10M or 2G").curl_style();
const WRITE_OUT: Flag<Vec<u8>> = Flag::bytes(
    "write-out",
    "FORMAT",
    |format| Ok(format.as_bytes().into()),
    "Print this after the last attempt, such as '%{http_code}\\n'",
)
.short('w')
.curl_style();
const SILENT: Flag<bool> = Flag::switch("silent", "The same as --quiet").short('s');
const SHOW_ERROR: Flag<bool> = Flag::switch("show-error", "Under -s, still say why the run failed").short('S');
const NO_PROGRESS: Flag<bool> = Flag::switch("no-progress-meter", "Show no download bar");
const PROGRESS: Flag<bool> =
    Flag::switch("progress-bar", "Show a download bar on a terminal, as by default").short('#');

pub const GROUP: Group = Group {
    heading: "Output",
    flags: &[
        &FILE,
        &REMOTE_NAME,
        &OUTPUT_DIR,
        &CREATE_DIRS,
        &CONTINUE_AT,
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

pub fn verbosity(settings: &Settings) -> Result<Verbosity> {
    Ok(match (reporting::verbosity(settings)?, settings.is_on(&SILENT)?) {
        // curl's users write -sv for the headers without the bar.
        (Verbosity::Verbose, silent) if !silent || settings.is_typed(&reporting::VERBOSE) => Verbosity::Verbose,
        (Verbosity::Normal, false) => Verbosity::Normal,
        _ if settings.is_on(&SHOW_ERROR)? => Verbosity::Failures,
        _ => Verbosity::Quiet,
    })
}

/// The offset of `-C NUMBER`.
pub fn skipped_bytes(settings: &Settings) -> Result<Option<u64>> {
    let skipped = settings.get(&CONTINUE_AT)?.flatten().filter(|skipped| *skipped > 0);
    if skipped.is_some() {
        settings.exclusive(&CONTINUE_AT, &headers::BYTE_RANGE)?;
    }
    Ok(skipped)
}

pub fn resolve(settings: &Settings, request: &Request, rules: &Rules) -> Result<Output> {
    settings.exclusive(&FAIL, &FAIL_WITH_BODY)?;
    let heads_only = settings.is_on(&request::HEAD)?;
    if heads_only || request.method == Method::HEAD {
        settings.forbid(&CHECKSUM, "needs a body, and HEAD gets none")?;
        settings.forbid(&CONTINUE_AT, "needs a body, and HEAD gets none")?;
    }
    let write_out = settings.get(&WRITE_OUT)?.map(|format| template(&format)).transpose()?;
    let includes_heads = settings.is_on(&INCLUDE)? || heads_only;
    let file_name = file_name(settings, request)?;
    let payload = payload(settings, request, rules, file_name.as_deref())?;
    let mut dump_heads = settings.get(&DUMP_HEADER)?.map(|path| prepared(settings, &path)).transpose()?;
    if let (Some(Destination::File(heads)), Payload::Held(Destination::File(body)) | Payload::Part(body)) =
        (&dump_heads, &payload)
        && heads == body
    {
        bail!("--dump-header names the output file, and would replace the body; for both in one file, use -i");
    }
    // On one stream the heads go before the body, and once.
    let shares_stdout = matches!(payload, Payload::Streamed(_) | Payload::Held(Destination::Stdout))
        && dump_heads.take_if(|destination| *destination == Destination::Stdout).is_some();
    let verbosity = verbosity(settings)?;
    Ok(Output {
        payload,
        error_body: match (settings.is_on(&FAIL)?, settings.is_on(&FAIL_WITH_BODY)?) {
            (true, _) => ErrorBody::Nowhere,
            (_, true) => ErrorBody::Stdout,
            _ => ErrorBody::Stderr,
        },
        includes_heads: includes_heads || shares_stdout,
        heads_only,
        dump_heads,
        write_out,
        decodes: settings.is_on(&COMPRESSED)?,
        checksum: settings.get(&CHECKSUM)?,
        most_bytes: settings.get(&MAX_FILESIZE)?.filter(|most| *most > 0),
        starts_at: skipped_bytes(settings)?,
        file_name,
        shows_progress: !settings.is_on(&NO_PROGRESS)? && !settings.is_on(&SILENT)?,
        narrates: verbosity == Verbosity::Verbose,
    })
}

fn payload(settings: &Settings, request: &Request, rules: &Rules, file_name: Option<&Path>) -> Result<Payload> {
    let continues = settings.get(&CONTINUE_AT)? == Some(None);
    if settings.source(&CONTINUE_AT).is_some() && (request.method != Method::GET || request.upload.is_some()) {
        bail!("--continue-at resumes a plain GET only");
    }
    if continues {
        settings.forbid(&INCLUDE, "contradicts -C -, which keeps the body alone; use -D FILE")?;
    }
    let destination = file_name.map_or(Ok(Destination::Stdout), |name| prepared(settings, name))?;
    if destination != Destination::Stdout && destination != Destination::Special("/dev/null".into()) {
        settings.forbid(&NO_BUFFER, "contradicts -o and -O, which write only a whole body; use > FILE")?;
    }
    Ok(match destination {
        Destination::File(path) if continues => Payload::Part(path),
        _ if continues => bail!("-C - needs a regular file to resume into; add -o FILE or -O"),
        Destination::File(_) if skipped_bytes(settings)?.is_some() => {
            bail!("-C with a number would append to the output file, which dobara never does; use -C -, or -r FROM-")
        }
        Destination::Special(path) if path == Path::new("/dev/null") => Payload::Discard,
        Destination::Stdout => to_stdout(settings, rules)?,
        destination => Payload::Held(destination),
    })
}

fn to_stdout(settings: &Settings, rules: &Rules) -> Result<Payload> {
    if settings.is_on(&NO_BUFFER)? {
        for holder in [&HOLD as &dyn AnyFlag, &CHECKSUM] {
            settings.exclusive(&NO_BUFFER, holder)?;
        }
    }
    let reads_body = rules.patterns.iter().any(|pattern| pattern.place == Place::Body);
    if reads_body {
        settings.forbid(&NO_BUFFER, "contradicts a body: condition, which needs the whole body first")?;
    }
    let holds = reads_body
        || settings.is_on(&HOLD)?
        || settings.source(&CHECKSUM).is_some()
        || settings.source(&repeats::HEDGE).is_some();
    Ok(match settings.is_on(&NO_BUFFER)? {
        true => Payload::Streamed(0),
        false if holds => Payload::Held(Destination::Stdout),
        false => Payload::Streamed(HOLD_BACK),
    })
}

fn file_name(settings: &Settings, request: &Request) -> Result<Option<PathBuf>> {
    settings.exclusive(&FILE, &REMOTE_NAME)?;
    let name = match settings.all(&FILE)?.as_slice() {
        [_, _, ..] => bail!("--output is given twice, and dobara http makes one request"),
        [file] if file == "-" => return Ok(None),
        [file] => file.clone(),
        [] if settings.is_on(&REMOTE_NAME)? => {
            let last = request.url.path().rsplit('/').next().filter(|name| !name.is_empty());
            match last.context("-O needs a URL that ends in a file's name; use -o FILE")? {
                "-" => "./-".into(),
                name => name.into(),
            }
        }
        [] => {
            settings.forbid(&OUTPUT_DIR, "needs -o FILE or -O")?;
            if settings.source(&DUMP_HEADER).is_none() {
                settings.forbid(&CREATE_DIRS, "needs -o FILE, -O or -D FILE")?;
            }
            return Ok(None);
        }
    };
    Ok(Some(settings.get(&OUTPUT_DIR)?.unwrap_or_default().join(name)))
}

fn prepared(settings: &Settings, path: &Path) -> Result<Destination> {
    if let Some(directory) = path.parent().filter(|directory| *directory != "")
        && settings.is_on(&CREATE_DIRS)?
    {
        std::fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))?;
    }
    Destination::of_path(path)
}

fn template(format: &[u8]) -> Result<Template> {
    let from_file = format.strip_prefix(b"@").map(|file| small_file::text(as_path(file))).transpose()?;
    let from_file = from_file.map(|text| text.replace('\n', ""));
    Template::parse(from_file.as_ref().map_or(format, |text| text.as_bytes()))
        .map_err(|why| anyhow!("invalid value for --write-out: {why}"))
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

fn size(text: &str) -> Result<u64, String> {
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
