//! `dobara wait`: one run of the engine for each target, side by side, and then a command.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::ArgAction;

use crate::cli::flag::Group;
use crate::cli::resolve::Overrides;
use crate::cli::subcommand::{COMMAND, Subcommand, positional};
use crate::cli::wait::{CMD, HEADER, PID, TARGET, TLS};
use crate::cli::{conditions, plan, profile, reporting, retry, rules, scripts, timeouts, wait_target};

const TIMEOUTS: Group = Group { heading: "Timeouts", flags: &[&timeouts::TIMEOUT, &timeouts::TOTAL_TIMEOUT] };

pub const WAIT: Subcommand = Subcommand {
    name: "wait",
    about: "Wait for ports, URLs, databases and files, then run a command",
    usage: "dobara wait [OPTIONS] TARGET... [-- COMMAND [ARG...]]\n       dobara wait [OPTIONS] --cmd SCRIPT [TARGET...] [-- COMMAND [ARG...]]",
    examples: "  dobara wait db:5432 -- ./migrate
  dobara wait --total-timeout 5m postgres://db redis://cache file:///run/ready
  dobara wait --until json:.status=UP http://api:8080/health
  dobara wait --cmd 'mysqladmin ping -h db'",
    common: &[
        ("total-timeout", "Time limit for the whole wait"),
        ("timeout", "Time limit for each check"),
        ("cmd", "Also wait until SCRIPT succeeds"),
        ("until", "What a ready URL answers: 204 or 'body:REGEX'"),
        ("header", "Add a header, as 'Name: value'"),
        ("insecure", "Accept any certificate"),
        ("pid", "Fail at once if this process ends"),
        ("quiet", "Say nothing about the wait"),
    ],
    notes: "\
Notes:
  An attempt is one check of one target. Conditions apply to the HTTP targets,
  or to --cmd if there are none. Variables such as DOBARA_ATTEMPTS and
  DOBARA_TIMEOUT are ignored, because they are meant for runs.",
    reference: include_str!("reference/wait.txt"),
    curl_flags: "",
    groups: &[
        &Group { heading: "Checks", flags: &[&CMD, &scripts::SHELL, &HEADER, &PID] },
        &TIMEOUTS,
        &retry::GROUP,
        &conditions::GROUP,
        &TLS,
        &Group {
            heading: "Reporting",
            flags: &[
                &reporting::LOG,
                &reporting::OTLP,
                &reporting::LABEL,
                &reporting::QUIET,
                &reporting::VERBOSE,
                &reporting::NO_ANNOTATIONS,
            ],
        },
        &profile::GROUP,
    ],
    overrides: Overrides {
        defaults: &[
            &retry::ATTEMPTS.default("unlimited").help("How many times to check each target, or 'unlimited'"),
            &retry::DELAY.default("50ms").help("The wait after the first check"),
            &retry::MAX_DELAY.default("500ms"),
            &timeouts::TIMEOUT.default("5s").help("Time limit for each check; 0 means none"),
            &timeouts::TOTAL_TIMEOUT.default("1m").help("Time limit for the whole wait; 0 means none"),
            &reporting::QUIET.help("Say nothing about the wait"),
            &reporting::VERBOSE.help("Report every check"),
            &reporting::NO_ANNOTATIONS.help("Under GitHub Actions, leave no annotation for a wait that timed out"),
        ],
        rules: rules::WAIT,
        no_environment: &[TIMEOUTS.flags, retry::GROUP.flags, conditions::GROUP.flags, &[&profile::PROFILE]],
    },
    positionals: || {
        let targets = positional(TARGET, wait_target::FORMS);
        let command = positional(COMMAND, "What to run once every target is ready").last(true);
        vec![targets.action(ArgAction::Append), command.action(ArgAction::Append)]
    },
    unknown_flag: |_| None,
    run: |settings| crate::run::wait::execute(&plan::wait::resolve(&settings)?),
};

/// In wait-for-it, `-h` gives the host. If `-h HOST` printed the help and exited 0, a script would not wait.
pub fn refuse_host_flag(words: &[OsString]) -> Result<()> {
    let options: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).take_while(|word| word != b"--").collect();
    let has_host = options.windows(2).any(|pair| pair[0] == b"-h" && !pair[1].starts_with(b"-"))
        || options.iter().any(|word| word.starts_with(b"-h") && word.len() > 2);
    if has_host && words[0] == WAIT.name {
        bail!("-h means help, and nothing was waited for; give a host as in: dobara wait db:5432");
    }
    Ok(())
}
