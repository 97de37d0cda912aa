//! dobara runs a command or an HTTP request under backoff, classification, timeouts and guards that processes share.
//!
//! Its interface is the command line, described in the README. This library exists for the `dobara` binary alone.

mod analysis;
mod batch;
mod cli;
mod command;
mod encoding;
mod event;
mod exit;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod http;
mod network;
mod output;
mod platform;
mod policy;
mod report;
mod run;
mod runners;
mod secrets;
mod spelling;
mod status;
mod store;
mod subcommands;
mod target;
mod telemetry;
mod text;
mod tls;
mod wait;

use std::ffi::OsString;

use exit::Exit;
use platform::signals;

/// Runs the whole program, `arguments[0]` being its name, and ends the process.
#[doc(hidden)]
pub fn main(arguments: &[OsString]) -> ! {
    signals::survive_failed_writes();
    secrets::set_arguments(arguments);
    let exit = run(arguments).unwrap_or_else(|error| {
        if run::run_end::is_broken_pipe(&error) {
            return Exit::READER_GONE;
        }
        report::terminal::print_message(&secrets::mask_error(format!("{error:#}")));
        if error.is::<platform::small_file::TotalTimeoutPassed>() { Exit::TIMED_OUT } else { Exit::OWN_FAILURE }
    });
    if let Exit::Signal(signal) = exit {
        signals::raise_fatally(signal);
    }
    std::process::exit(exit.code().cast_signed())
}

fn run(arguments: &[OsString]) -> anyhow::Result<Exit> {
    platform::stdio::Stream::open_if_closed()?;
    match platform::helper_main::run_if_named(arguments) {
        Some(result) => Ok(result.map(|()| Exit::SUCCESS)?),
        None => network::shim::run_if_named(arguments)
            .or_else(|| runners::run_if_named(arguments))
            .unwrap_or_else(|| subcommands::dispatch(arguments.get(1..).unwrap_or_default())),
    }
}
