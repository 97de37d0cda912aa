//! The message for a command line that does not parse. An unknown option gets a guess at what was meant.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};

use super::http::urls::URL_WORD;
use super::settings::typed_words;
use super::spec::FlagSpec;
use super::subcommand::Subcommand;
use super::{help, synonyms};
use crate::text::printable;

/// `all` are the subcommands, with the default one first.
pub fn message(all: &[&Subcommand], subcommand: &Subcommand, words: &[OsString], error: &clap::Error) -> String {
    let unknown = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument);
    match unknown.map(ToString::to_string).filter(|word| word.starts_with('-')) {
        Some(flag) => printable(&unknown_option(all, subcommand, words, &flag)),
        None => error.to_string().trim_start_matches("error: ").trim_end().into(),
    }
}

fn unknown_option(all: &[&Subcommand], subcommand: &Subcommand, words: &[OsString], flag: &str) -> String {
    let is_default = all.first().is_some_and(|default| default.name == subcommand.name);
    if is_default && is_a_request(all, words) {
        return format!("{flag} is an option for requests; put http first: dobara http [OPTIONS] URL");
    }
    // The parser reads the end of wget's `-O-` as an option named `-`.
    if flag == "--" && words.iter().any(|word| word.as_encoded_bytes().ends_with(b"O-")) {
        return "there is no -O-; leave it out, because the output goes to stdout by default".into();
    }
    let flag = long_with_one_dash(subcommand, words, flag).unwrap_or(flag);
    let word = flag.trim_start_matches('-');
    let command = if is_default { "dobara".into() } else { format!("dobara {}", subcommand.name) };
    if let Some(advice) = synonym_advice(subcommand, word) {
        return format!("there is no {flag}; {advice}");
    }
    if let Some(message) = (subcommand.unknown_flag)(flag) {
        return message;
    }
    let is_named = |spec: &FlagSpec| spec.long == word;
    let owners: Vec<String> = (all.iter().filter(|other| other.flags().any(|own| is_named(own.spec()))))
        .map(|other| format!("'dobara {}'", other.name))
        .collect();
    if !owners.is_empty() && subcommand.spec(word).is_none() {
        return format!(
            "{flag} does not apply to 'dobara {}'; it is an option of {}",
            subcommand.name,
            owners.join(", ")
        );
    }
    let longs = subcommand.flags().map(|own| own.spec().long).chain(["help"]);
    match crate::spelling::misspelt(word, longs) {
        Some(long) => format!("there is no {flag}; did you mean --{long}?"),
        None if is_default => format!(
            "there is no {flag}; see 'dobara -h', and put a command's own options after its name: dobara -- COMMAND {flag}"
        ),
        None if ["--version", "-V"].contains(&flag) => "the version is printed by 'dobara --version'".into(),
        None => format!("'{command}' has no {flag}; see '{command} -h'"),
    }
}

fn synonym_advice(subcommand: &Subcommand, word: &str) -> Option<&'static str> {
    let mut synonyms = synonyms::lookup(word, Some(subcommand.name));
    synonyms.find(|synonym| subcommand.spec(synonym.flag).is_some()).map(|synonym| synonym.advice)
}

/// The parser reads `-attempts`, as programs in Go spell it, as `-a` and more letters.
fn long_with_one_dash<'a>(subcommand: &Subcommand, words: &'a [OsString], flag: &str) -> Option<&'a str> {
    let typed = words.iter().filter_map(|word| word.to_str()?.split('=').next()).find(|word| word.starts_with(flag))?;
    let long = typed.strip_prefix('-').filter(|long| long.len() > 2 && !long.starts_with('-'))?;
    (subcommand.spec(long).is_some() || synonym_advice(subcommand, long).is_some()).then_some(typed)
}

/// Whether the words would be a whole request after `dobara http`.
fn is_a_request(all: &[&Subcommand], words: &[OsString]) -> bool {
    let parse = |http: &Subcommand| help::definition(http).no_binary_name(true).try_get_matches_from(words).ok();
    let urls = all
        .iter()
        .copied()
        .find(|one| one.name == "http")
        .and_then(parse)
        .map(|matches| typed_words(&matches, URL_WORD));
    let is_url =
        |word: &OsString| ["http://", "https://"].iter().any(|start| word.to_string_lossy().starts_with(start));
    urls.is_some_and(|urls| urls.last().is_some_and(is_url) && urls.iter().all(|word| word == "http" || is_url(word)))
}
