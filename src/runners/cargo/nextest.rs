//! cargo-nextest starts a process for each attempt of each test, and goes by its status alone.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Instant;
use std::{env, fs};

use anyhow::Result;

use super::FirstError;
use crate::exit::Exit;
use crate::platform::stdio::Stream;
use crate::runners::protocol::{Record, TestResult};
use crate::runners::wrapper::{self, JoinedSession, Watch};

pub fn run(session: &JoinedSession, place: &str, words: &[OsString]) -> Result<Exit> {
    session.record_runner("cargo-nextest");
    let number = |name| env::var(name).ok()?.parse::<u64>().ok();
    let (Ok(test), Some(mut attempt), Some(own_attempts)) =
        (env::var("NEXTEST_TEST_NAME"), number("NEXTEST_ATTEMPT"), number("NEXTEST_TOTAL_ATTEMPTS"))
    else {
        let text = "this cargo-nextest does not name its attempts, so its tests are not retried; upgrade it".into();
        session.record(&Record::Notice { text });
        return wrapper::pass_through(words);
    };
    let name = format!("{place}::{test}");
    // When nextest retries, the first error has to outlive this process.
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(&name);
    let kept_error = session.path(&format!("nextest-error-{key:x}"));
    let mut error = FirstError::default();
    if attempt > 1 {
        error.text = fs::read_to_string(&kept_error).unwrap_or_default();
    }
    let start = Instant::now();
    loop {
        // nextest's own retries are other processes, whose times are not known here.
        let lost = (own_attempts == 1).then(|| start.elapsed());
        let read = |line: &[u8]| error.read(&String::from_utf8_lossy(line));
        let ended = wrapper::run(words, Watch::Live(Stream::Stderr), read)?;
        if ended.exit == Exit::SUCCESS {
            if attempt > 1 && !ended.was_interrupted {
                session.record_flake(name, error.text, lost);
            }
            return Ok(ended.exit);
        }
        if attempt < own_attempts {
            let _ = fs::write(kept_error, error.text);
            return Ok(ended.exit);
        }
        if ended.was_interrupted {
            // nextest fails a test that it had to stop, whatever its status.
            session.record_test(name, TestResult::Failed, error.text);
            return Ok(ended.exit);
        }
        if own_attempts > 1 || !session.may_retry_after(attempt) {
            return Ok(if session.record_failure(name, error.text) { Exit::SUCCESS } else { ended.exit });
        }
        attempt += 1;
    }
}
