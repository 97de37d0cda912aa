//! Checks that every command line in the README, the manual and the help is one that dobara takes.

use std::ffi::OsString;
use std::path::Path;

use super::GRAMMAR;
use crate::cli::grammar::Parsed;
use crate::cli::settings::typed_words;

/// The lines of a page's code blocks that someone would type or save.
fn code_lines(page: &str) -> Vec<String> {
    let page = page.replace("\\\n", " ");
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let typed = |(language, code): (&str, &str)| -> Vec<String> {
        let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
        lines.filter(|line| language != "console" || line.starts_with("$ ")).map(String::from).collect()
    };
    blocks.flat_map(typed).collect()
}

/// The arguments of each use of dobara in a line of shell.
fn invocations(line: &str) -> Vec<Vec<OsString>> {
    let start = regex::Regex::new(r"(^\s*|[(=|;$:*&-] ?|/bin/)dobara ").unwrap();
    let arguments = |rest: &str| {
        let words = shlex::split(rest).unwrap_or_else(|| panic!("unbalanced quotes: {line}"));
        let ends = |word: &String| {
            ["|", "||", "&&", "&", ";"].contains(&word.as_str()) || word.trim_start_matches('2').starts_with(['>', '<'])
        };
        let mut words: Vec<String> = words.into_iter().take_while(|word| !ends(word)).collect();
        // A profile needs its file.
        while let Some(at) = words.iter().position(|word| word == "--profile" || word == "--config") {
            words.drain(at..at + 2);
        }
        words.into_iter().map(OsString::from).collect()
    };
    let rest = |found: regex::Match| match line[found.end()..].split_once(")\"") {
        Some((substituted, _)) if line[..found.end()].ends_with("\"$(dobara ") => substituted,
        _ => &line[found.end()..],
    };
    start.find_iter(line).map(|found| arguments(rest(found))).collect()
}

#[test]
fn every_example_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages =
        root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut lines: Vec<String> = pages.flat_map(|path| code_lines(&std::fs::read_to_string(path).unwrap())).collect();
    lines.extend(GRAMMAR.all().flat_map(|subcommand| subcommand.examples.lines().map(String::from)));

    // Windows refuses the flags for signals.
    lines
        .retain(|line| crate::platform::HAS_SIGNALS || !["--forward", "signal"].iter().any(|word| line.contains(word)));

    let mut checked = 0;
    for (line, words) in lines.iter().flat_map(|line| invocations(line).into_iter().map(move |words| (line, words))) {
        checked += 1;
        let Parsed::Run(subcommand, matches) =
            GRAMMAR.parse(&words).unwrap_or_else(|error| panic!("{line}\n{error:#}"))
        else {
            continue;
        };
        for flag in subcommand.flags() {
            let values = typed_words(&matches, flag.spec().long);
            for value in values.into_iter().filter(|value| !value.to_string_lossy().starts_with('$')) {
                flag.parse_all(&[value]).unwrap_or_else(|(_, why)| panic!("{line}\n--{}: {why}", flag.spec().long));
            }
        }
    }
    assert!(checked > 60, "only {checked} examples were found");
}

#[test]
fn every_default_in_the_help_parses() {
    for flag in
        GRAMMAR.all().flat_map(|subcommand| subcommand.flags().chain(subcommand.overrides.defaults.iter().copied()))
    {
        let parses = |default: &str| flag.parse_all(&[default.into()]).is_ok();
        assert!(flag.spec().default.is_none_or(parses), "--{}", flag.spec().long);
    }
}

#[test]
fn the_short_help_and_the_synonyms_name_only_flags_that_exist() {
    for subcommand in GRAMMAR.all() {
        for long in subcommand.common.iter().map(|(long, _)| *long).chain(subcommand.curl_flags.split_whitespace()) {
            assert!(subcommand.spec(long).is_some(), "{} has no --{long}", subcommand.name);
        }
    }
    let long_flag = regex::Regex::new("--([a-z][a-z0-9-]*)").unwrap();
    for synonym in crate::cli::synonyms::SYNONYMS {
        let advised = long_flag.captures_iter(synonym.advice).map(|found| found.extract::<1>().1[0]);
        for long in advised.chain([synonym.flag]) {
            assert!(GRAMMAR.all().any(|subcommand| subcommand.spec(long).is_some()), "there is no --{long}");
        }
    }
}
