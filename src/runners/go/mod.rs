//! `go test`: Go starts each package's test program through dobara, which repeats the whole program if a test fails.
//!
//! A package passes only by a whole clean run, so `-failfast`, panics, `TestMain`, coverage and `-race` need no
//! guessing.

mod flags;
mod output;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};

use self::output::{Attempt, Relay};
use super::protocol::{Record, TestResult};
use super::session::Session;
use super::wrapper::{self, JoinedSession, Watch};
use super::{Adapter, Wrapper};
use crate::exit::Exit;
use crate::policy::test_names::escape_for_regex;

const WRAPPER: &str = "--as-go-exec";
/// `go test` gives this to every test program, as its first argument.
const TEST_MARK: &str = "-test.paniconexit0";
/// Ends the repeats when quarantined subtests have new names in every run.
const MAX_SKIPPED: usize = 1000;

pub struct Go;

impl Adapter for Go {
    fn install(&self, session: &mut Session) -> Result<()> {
        flags::install(session)
    }

    fn collect(&self, session: &Session) -> Result<Vec<Record>> {
        Ok(Vec::from_iter(flags::notice(session).map(|text| Record::Notice { text })))
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some((WRAPPER, wrap))
    }
}

fn wrap(arguments: &[OsString]) -> Result<Exit> {
    let (exec, program) = flags::users_exec(arguments);
    let mut words = [&exec, program].concat();
    let is_test = program.get(1).is_some_and(|first| first == TEST_MARK);
    let Some(session) = JoinedSession::join().filter(|_| is_test) else { return wrapper::pass_through(&words) };
    session.record_runner("go test");
    if ["bench", "fuzz", "list"].iter().any(|name| flag(program, name).is_some_and(|value| !value.is_empty())) {
        return wrapper::pass_through(&words);
    }

    // Under -exec, Go does not ask for the list of a test's inputs. It still caches a result if it finds that list.
    let folder = Path::new(&program[0]).parent().context("the test program has no folder")?;
    let inputs = folder.join("testlog.txt");
    let mut first_only = Vec::new();
    if exec.is_empty() && flag(program, "count").is_none() {
        session.record_once("go cache", &Record::Caches);
        first_only.push([OsString::from("-test.testlogfile="), inputs.clone().into()].into_iter().collect());
    }
    let flags_at = exec.len() + 2;

    let mut package = Package { session, place: import_path(), failures: BTreeMap::new(), skipped: Vec::new() };
    let mut relay = Relay::new(flag(program, "v") == Some("test2json"));
    let mut attempts = 0;
    loop {
        let command = [&words[..flags_at], &std::mem::take(&mut first_only), &words[flags_at..]].concat();
        let began = Instant::now();
        let ended = wrapper::run(&command, Watch::Merged, |line| relay.take(line))?;
        attempts += 1;
        let has_passed = ended.exit == Exit::SUCCESS;
        let attempt = relay.attempt();
        let failed = if has_passed { Vec::new() } else { attempt.failed_tests() };
        let ran_all = has_passed || attempt.has_finished && flag(program, "failfast") != Some("true");
        package.note(attempt, &failed, ran_all, began.elapsed());

        let may_repeat = !failed.is_empty() && !ended.was_interrupted && !attempt.has_timed_out;
        if !may_repeat || !package.session.may_retry_after(attempts) {
            if !may_repeat || !package.skip_quarantined(&failed) {
                relay.finish();
                package.record();
                return Ok(package.session.status(ended.exit));
            }
            // The attempts that went to the quarantined tests are not held against the others.
            attempts = 0;
            words.retain(|word| !word.as_encoded_bytes().starts_with(b"-test.skip="));
            words.insert(flags_at, package.skip_flag(flag(program, "skip")));
        }
        relay.start_again();
        // Only a result that owes nothing to dobara may be cached.
        let _ = fs::remove_file(&inputs);
        if let Some(coverage) = flag(program, "gocoverdir").map(Path::new).filter(|path| path.starts_with(folder)) {
            remove_counters(coverage)?;
        }
    }
}

/// The last value of a flag of the testing package, in the form in which `go test` passes it.
fn flag<'a>(words: &'a [OsString], name: &str) -> Option<&'a str> {
    words.iter().rev().find_map(|word| word.to_str()?.strip_prefix("-test.")?.strip_prefix(name)?.strip_prefix('='))
}

/// Go adds up all the counters in the folder, and a failed attempt's must not count.
fn remove_counters(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b"covcounters.") {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Go runs a test program in its package's folder. Outside a module, the folder's name has to do.
fn import_path() -> String {
    let folder: PathBuf = env::current_dir().unwrap_or_default();
    let in_module = folder.ancestors().find_map(|root| {
        let text = fs::read_to_string(root.join("go.mod")).ok()?;
        let mut words = text.lines().flat_map(|line| line.split("//").next().unwrap_or(line).split_whitespace());
        let module = words.by_ref().skip_while(|word| *word != "module").skip(1).find(|word| *word != "(")?;
        let below = folder.strip_prefix(root).ok()?.iter().map(|part| format!("/{}", part.display()));
        Some(module.trim_matches(['"', '`']).to_owned() + &below.collect::<String>())
    });
    in_module.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into())
}

struct Package {
    session: JoinedSession,
    place: String,
    /// Each test that has failed in any attempt.
    failures: BTreeMap<String, Failure>,
    skipped: Vec<String>,
}

struct Failure {
    first_error: String,
    count: u64,
    has_since_passed: bool,
    /// The tests that fail in one attempt of the package share its time equally.
    lost: Duration,
}

impl Package {
    fn name(&self, test: &str) -> String {
        format!("{}::{test}", self.place)
    }

    /// The test or the parent of it that is quarantined, since an entry covers a test's subtests.
    fn quarantined_part<'a>(&self, test: &'a str) -> Option<&'a str> {
        let ends = test.match_indices('/').map(|(at, _)| at).chain([test.len()]);
        ends.map(|end| &test[..end]).find(|part| self.session.is_quarantined(&self.name(part)))
    }

    fn note(&mut self, attempt: &Attempt, failed: &[String], ran_all: bool, took: Duration) {
        for (test, failure) in &mut self.failures {
            let is_related = |other: &String| output::is_within(test, other) || output::is_within(other, test);
            let was_left_out = self.skipped.iter().any(|skipped| output::is_within(test, skipped));
            failure.has_since_passed |=
                attempt.has_passed(test) || ran_all && !was_left_out && !failed.iter().any(is_related);
        }
        for test in failed {
            let new = || Failure {
                first_error: attempt.error(test),
                count: 0,
                has_since_passed: false,
                lost: Duration::ZERO,
            };
            let failure = self.failures.entry(test.clone()).or_insert_with(new);
            (failure.count, failure.has_since_passed) = (failure.count + 1, false);
            failure.lost += took.div_f64(failed.len() as f64);
        }
    }

    /// Leaves out the quarantined tests from now on, if the package could then pass.
    fn skip_quarantined(&mut self, failed: &[String]) -> bool {
        let mut parts = BTreeSet::new();
        for test in failed {
            match self.quarantined_part(test) {
                Some(part) if !self.skipped.iter().any(|skipped| skipped == part) => drop(parts.insert(part)),
                None if self.failures.get(test).is_some_and(|test| self.session.may_retry_after(test.count)) => {}
                _ => return false,
            }
        }
        self.skipped.extend(parts.iter().map(|&part| part.into()));
        !parts.is_empty() && self.skipped.len() <= MAX_SKIPPED
    }

    /// Go splits the pattern at each `|` and `/`, and matches the parts of a name one by one.
    fn skip_flag(&self, users: Option<&str>) -> OsString {
        let exact = |test: &String| {
            test.split('/').map(|part| format!("^{}$", escape_for_regex(part))).collect::<Vec<_>>().join("/")
        };
        let users = users.filter(|pattern| !pattern.is_empty()).map(str::to_owned);
        let patterns: Vec<String> = users.into_iter().chain(self.skipped.iter().map(exact)).collect();
        format!("-test.skip={}", patterns.join("|")).into()
    }

    fn record(&self) {
        for (test, failure) in &self.failures {
            let (name, error) = (self.name(test), failure.first_error.clone());
            if failure.has_since_passed {
                self.session.record_flake(name, error, Some(failure.lost));
            } else if self.quarantined_part(test).is_some() {
                self.session.record_test(name, TestResult::Quarantined, error);
            } else {
                self.session.record_test(name, TestResult::Failed, error);
            }
        }
    }
}
