//! Finds the program that a line really runs, behind `NAME=value`, `env`, `sudo` and `python -m`.

use super::options::{Options, Scan, is_option};
use super::startup_files;

const SUDO: &str = "-E --preserve-env -H --set-home -n --non-interactive -P --preserve-groups -u= --user= -g= --group=";
const ENV: &str = "-i --ignore-environment -u= --unset=";
const PYTHON: &str = "-B -E -I -O -P -s -u -W= -X= -m=";

/// The program's name and its arguments.
pub fn look_through<'a, 'b>(mut words: &'b [&'a str]) -> Result<(&'a str, &'b [&'a str]), String> {
    loop {
        let word = words.split_off_first().ok_or("The line names no program.")?;
        if let Some(variable) = assigned_variable(word) {
            if startup_files::VARIABLES.contains(&variable) {
                return Err(format!("{variable} names a file of further options."));
            }
            continue;
        }
        let name = program_name(word);
        let harmless = match name {
            "sudo" => SUDO,
            "env" => ENV,
            "python" => PYTHON,
            _ => return Ok((name, words)),
        };
        let (options, mut scan, arguments) =
            (Options { harmless: vec![harmless], harmful: &[] }, Scan::default(), words);
        while let [word, rest @ ..] = words
            && is_option(word)
        {
            words = rest;
            if *word == "--" {
                break;
            }
            options.read(word, &mut words, &mut scan)?;
            if let Some(module) = scan.values_of("-m").next() {
                return Ok((module, words));
            }
        }
        if name == "python" {
            return Ok((name, arguments));
        }
    }
}

/// A program's name without its folder, its extension on Windows, or the version of Python that it belongs to.
pub fn program_name(word: &str) -> &str {
    let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = match file.rsplit_once('.') {
        Some((stem, extension)) if ["exe", "cmd", "bat"].iter().any(|it| it.eq_ignore_ascii_case(extension)) => stem,
        _ => file,
    };
    match name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') {
        "pip" => "pip",
        "python" | "pypy" | "py" => "python",
        _ => name,
    }
}

fn assigned_variable(word: &str) -> Option<&str> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    word.split_once('=').map(|(name, _)| name).filter(|name| is_name(name))
}
