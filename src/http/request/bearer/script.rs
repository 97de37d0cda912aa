//! Runs the script of `--bearer-command`, and reads the token that it prints. No message quotes its output.

use std::ffi::OsStr;
use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use http::header::HeaderValue;

use crate::command::Launcher;
use crate::command::input::Input;
use crate::encoding::decode;
use crate::event::Listener;
use crate::output::pipe_copier::PipeCopier;
use crate::platform::stdio::Stream;
use crate::policy::outcome::OutcomeKind;
use crate::target::control::{AttemptControl, StopReason};

/// More than servers take in a header.
const MAX_OUTPUT_BYTES: usize = 64 * 1024;

/// Lets one attempt end the script that it runs.
/// A request is stopped by dropping it, which would leave a script behind.
pub struct ScriptControl {
    control: AttemptControl,
    /// Held while the script runs. The lock is fair, so `end_script` gets it before the request can go on.
    running: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Output(Vec<u8>);

impl ScriptControl {
    pub fn new() -> Self {
        Self { control: AttemptControl::new(), running: Default::default() }
    }

    /// Passes on `first` and any later stop of the attempt, until no script runs.
    pub async fn end_script(&self, first: StopReason, attempt: &AttemptControl) {
        self.control.stop(first);
        let relay = async {
            loop {
                self.control.stop(attempt.stopped().await);
            }
        };
        tokio::select! {
            biased;
            _ = self.running.lock() => {}
            () = relay => {}
        }
    }
}

/// The `Authorization` value, or why there is none this time. The outer error is one that a retry would not mend.
pub async fn run(
    script: &OsStr,
    launcher: &Launcher,
    ScriptControl { control, running }: &ScriptControl,
    listener: &dyn Listener,
) -> Result<Result<HeaderValue, String>> {
    let mut launch = launcher.prepare(&launcher.script_words(script));
    launch.is_script = true;
    // Stdin may be the request's body, or a batch's list.
    Input::Null.attach(&mut launch, control)?;
    let (copier, pipe) = PipeCopier::start(Output::default(), control.clone())?;
    launch.redirect(Stream::Stdout, pipe);
    let outcome = {
        let _running = running.lock().await;
        launcher.run(launch, control, listener).await?
    };
    // If the attempt was stopped, `end_script` now holds the lock and the attempt ends here.
    drop(running.lock().await);
    let (output, copied) = copier.finish().await?;
    copied?;
    let why = outcome.error.unwrap_or_else(|| outcome.kind.describe());
    match outcome.kind {
        OutcomeKind::Spawn { .. } | OutcomeKind::Exit(126 | 127) => {
            bail!("--bearer-command could not be run ({why}); check the name of its program")
        }
        kind if !kind.is_good() => Ok(Err(format!("--bearer-command failed ({why})"))),
        _ => Ok(header(&output.0)?.ok_or_else(|| "--bearer-command printed nothing".into())),
    }
}

/// Takes the token with or without `Bearer` before it.
fn header(output: &[u8]) -> Result<Option<HeaderValue>> {
    let text = decode(output, None);
    let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).peekable();
    words.next_if(|word| word.eq_ignore_ascii_case(b"bearer"));
    let Some(token) = words.next() else { return Ok(None) };
    ensure!(
        words.next().is_none() && token.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'"'),
        "--bearer-command must print only the token, as one word with no quotes; \
         send its messages to stderr, and take a token out of JSON with jq -r"
    );
    let mut value = HeaderValue::from_bytes(&[b"Bearer ", token].concat())?;
    value.set_sensitive(true);
    Ok(Some(value))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_OUTPUT_BYTES {
            return Err(io::Error::other("--bearer-command printed over 64 KiB; it must print only the token"));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
