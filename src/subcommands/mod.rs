//! The subcommands. Each file declares its subcommands and connects their settings to the code that does the work.

mod analysis_output;
#[cfg(test)]
mod doc_examples;
mod http;
mod manuals;
mod plan;
mod run;
mod shown_settings;
mod simulate;
mod state;
mod stats;
mod wait;

use std::ffi::OsString;
use std::io::Write;

use anyhow::{Context, Result};

use crate::cli::grammar::{Grammar, Parsed};
use crate::cli::plan::Plan;
use crate::cli::timeouts;
use crate::exit::Exit;
use crate::platform::runtime::block_on;
use crate::platform::small_file;
use crate::platform::stdio::Stream;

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

fn execute(plan: Plan) -> Result<Exit> {
    match plan {
        Plan::Run(plan) => crate::run::execute(&plan, crate::run::engine::run),
        Plan::Batch(plan) => crate::batch::execute(&plan),
    }
}
