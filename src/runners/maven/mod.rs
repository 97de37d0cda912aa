//! Maven's Surefire and Failsafe retry by their own `rerunFailingTestsCount`, and their reports tell the results.
//!
//! `MAVEN_OPTS` sets that count. It also makes Maven's JVM write a log into the session, which names the project's
//! folder. So a command that starts no Maven leaves no log, and no reports are searched for.

mod reports;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use quick_xml::escape::unescape;
use regex::Regex;

use self::reports::Case;
use super::Adapter;
use super::protocol::{Record, SETTINGS_FILE, TestResult};
use super::session::Session;

const OPTIONS_VARIABLE: &str = "MAVEN_OPTS";
const LOG_PREFIX: &str = "maven-";

const UNREACHABLE: &str = "--tests cannot reach Maven while the path of the temporary folder has a space or a sign of \
    the shell in it; set TMPDIR, or TMP on Windows, to another folder";
const NO_QUARANTINE: &str = "Maven cannot keep a test in quarantine, so a listed test has failed the build; disable \
    that test in its source";
const NO_RERUN: &str = "Maven did not retry a failed test. It retries tests of JUnit 4, and of JUnit 5 from Surefire \
    3.0.0-M4, but not those of TestNG, nor a class's set-up, nor once skipAfterFailureCount is reached";
const FALSE_FLAKE: &str = "Maven took a failed test for a flaky one, because another test of the same name passed";
const NO_LIMIT: &str = "--max-failed-tests does not stop Maven's retries";

pub struct Maven;

impl Adapter for Maven {
    fn install(&self, session: &mut Session) -> Result<()> {
        let Some(log) = log_pattern(session) else { return Ok(()) };
        let own = session.variable(OPTIONS_VARIABLE).unwrap_or_default();
        let mut options = format!("-XX:+UnlockDiagnosticVMOptions -XX:+LogVMOutput -XX:LogFile={log}");
        // Surefire cannot rerun TestNG's tests, and the count would only lead to what `is_false_flake` describes.
        let has_testng = fs::read("pom.xml").is_ok_and(|pom| String::from_utf8_lossy(&pom).contains(">org.testng<"));
        let reruns = if has_testng { 0 } else { session.settings.attempts.saturating_sub(1).min(i32::MAX as u64) };
        for property in ["-Dsurefire.rerunFailingTestsCount=", "-Dfailsafe.rerunFailingTestsCount="] {
            if reruns > 0 && !own.to_string_lossy().contains(property) {
                options += &format!(" {property}{reruns}");
            }
        }
        if session.settings.fail_on_flaky {
            options += " -Dsurefire.failOnFlakeCount=1 -Dfailsafe.failOnFlakeCount=1";
        }
        session.append_to_variable(OPTIONS_VARIABLE, " ", options);
        Ok(())
    }

    /// Reruns can make Maven pass a broken test, which only a reader of its reports would catch.
    fn install_unwatched(&self, _session: &mut Session) -> Result<()> {
        Ok(())
    }

    fn collect(&self, session: &Session) -> Result<Vec<Record>> {
        let notice = |text: &str| Record::Notice { text: text.into() };
        if log_pattern(session).is_none() {
            return Ok(Path::new("pom.xml").exists().then(|| notice(UNREACHABLE)).into_iter().collect());
        }
        let (start, mut paths) = (session.path(SETTINGS_FILE).metadata()?.modified()?, BTreeSet::new());
        projects(session)?.into_iter().for_each(|project| reports::find(project, start, &mut paths));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (mut records, mut cases) = (vec![Record::Runner { runner: "maven".into() }], Vec::new());
        for path in paths {
            if let Err(error) = reports::read(&path, &mut cases).with_context(|| path.display().to_string()) {
                records.push(notice(&format!("cannot read Maven's report {error:#}")));
            }
        }
        for case in cases.iter_mut().filter(|case| is_false_flake(case, session.settings.attempts)) {
            case.test.result = TestResult::Failed;
            records.push(Record::FalsePass { text: FALSE_FLAKE.into() });
        }
        records.extend(shortcomings(session, &cases)?.into_iter().map(notice));
        records.extend(cases.into_iter().map(|case| Record::Test(case.test)));
        Ok(records)
    }
}

/// The JVM puts its process id for `%p`. Maven's script splits its options at spaces, and Maven 4's evaluates them.
fn log_pattern(session: &Session) -> Option<String> {
    let start = session.path(LOG_PREFIX).into_os_string().into_string().ok()?;
    let is_plain = |character: char| character.is_alphanumeric() || r"/\:._-~+@".contains(character);
    start.chars().all(is_plain).then(|| start + "%p.log")
}

/// The top folder of each project that Maven was started in.
fn projects(session: &Session) -> Result<BTreeSet<PathBuf>> {
    let project = |log: PathBuf| {
        let mut lines = BufReader::new(File::open(log).ok()?).split(b'\n').map_while(Result::ok);
        let value = lines.find_map(|line| Some(line.strip_prefix(b"maven.multiModuleProjectDirectory=")?.to_vec()))?;
        Some(PathBuf::from(&*unescape(String::from_utf8_lossy(&value).trim_end_matches('\r')).ok()?))
    };
    let entries = fs::read_dir(session.path(""))?.flatten();
    let logs = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(LOG_PREFIX));
    // `mvn --version` names whichever folder it ran in.
    let is_project = |folder: &PathBuf| folder.join("pom.xml").exists() || folder.join(".mvn").exists();
    Ok(logs.filter_map(|log| project(log.path())).filter(is_project).collect())
}

/// Once it may rerun tests, Surefire takes a failure and a pass under one name for a flake, as with two rows of a
/// TestNG data provider. Then either nothing was rerun, or the broken test failed each of its attempts.
fn is_false_flake(case: &Case, attempts: u64) -> bool {
    case.test.result == TestResult::Flaky && attempts > 1 && (!case.can_rerun || case.failures.is_multiple_of(attempts))
}

/// What Maven could not do of all that was asked, where that made a difference.
fn shortcomings(session: &Session, cases: &[Case]) -> Result<Vec<&'static str>> {
    let settings = &session.settings;
    let failed = || cases.iter().filter(|case| case.test.result == TestResult::Failed);
    let quarantine = settings.quarantine_pattern.as_deref().map(Regex::new).transpose()?;
    let shortcomings = [
        (quarantine.is_some_and(|listed| failed().any(|case| listed.is_match(&case.test.name))), NO_QUARANTINE),
        (settings.attempts > 1 && failed().any(|case| !case.can_rerun || case.failures == 1), NO_RERUN),
        (failed().filter(|case| case.can_rerun && case.failures > 1).count() as u64 > settings.max_failed, NO_LIMIT),
    ];
    Ok(shortcomings.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect())
}
