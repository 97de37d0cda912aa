//! The subcommands. Each file declares its subcommands and connects their settings to the code that does the work.

mod analysis_output;
mod command_batch;
#[cfg(test)]
mod doc_examples;
mod hints;
mod http;
mod http_batch;
mod manuals;
mod plan;
mod prepared_run;
mod run;
mod shown_settings;
mod simulate;
mod state;
mod stats;
mod wait;
mod wait_run;

use std::ffi::OsString;
use std::io::Write;

use anyhow::{Context, Result};

use crate::cli::grammar::{Grammar, Parsed};
use crate::cli::timeouts;
use crate::exit::Exit;
use crate::platform::stdio::Stream;
use crate::platform::{signals, small_file};
use crate::policy::signal::Signal;

const GRAMMAR: Grammar = Grammar {
    default: &run::RUN,
    others: &[
        &http::HTTP,
        &wait::WAIT,
        &state::STATUS,
        &state::RESET,
        &state::PAUSE,
        &plan::PLAN,
        &simulate::SIMULATE,
        &stats::STATS,
        &manuals::COMPLETIONS,
        &manuals::MAN,
        &manuals::HELP,
    ],
};

/// `words` are the arguments after the program's name.
pub fn dispatch(words: &[OsString]) -> Result<Exit> {
    match GRAMMAR.parse(words)? {
        Parsed::Run(subcommand, matches) => {
            let settings = GRAMMAR.settings(subcommand, matches, words)?;
            if let Some(total) = timeouts::resolve(&settings).total {
                small_file::TIME_LIMIT.get_or_init(|| total);
            }
            (subcommand.run)(settings)
        }
        Parsed::Print(text) => wait::refuse_host_flag(words).and_then(|()| print(text)),
    }
}

/// Ends a subcommand whose whole result is this text.
fn print(text: impl AsRef<[u8]>) -> Result<Exit> {
    Stream::Stdout.write_all(text.as_ref()).context("cannot write to stdout")?;
    Ok(Exit::SUCCESS)
}

/// Runs the work on a single-threaded runtime. Interrupts keep their default action.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start the runtime")?;
    let result = runtime.block_on(Box::pin(work));
    // Dropping it would wait for any thread that is still blocked on a stalled reader.
    std::mem::forget(runtime);
    result
}

/// As `block_on`, for work that handles interrupts and has children.
fn block_on_with_signals<T>(forwarded: &[Signal], work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on(async {
        signals::listen(forwarded).context("cannot listen for signals")?;
        work.await
    })
}
