//! Windows has no signals. Its console events are reported as the Unix signals that mean the same.

use std::io;
use std::sync::atomic::Ordering::SeqCst;

use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};

use crate::platform::interrupts::{self, ReceivedSignal};
use crate::policy::signal::Signal;

const HUP: Signal = Signal { number: 1, name: Some("HUP") };
const INT: Signal = Signal { number: 2, name: Some("INT") };
pub(super) const KILL: Signal = Signal { number: 9, name: Some("KILL") };
pub const PIPE: Signal = Signal { number: 13, name: Some("PIPE") };
pub const TERM: Signal = Signal { number: 15, name: Some("TERM") };
const BREAK: Signal = Signal { number: 21, name: Some("BREAK") };

pub fn by_number(number: i32) -> Signal {
    [HUP, INT, TERM].into_iter().find(|known| known.number == number).unwrap_or(Signal { number, name: None })
}

pub fn parse(text: &str) -> Result<Signal, String> {
    match text.to_ascii_uppercase().trim_start_matches("SIG") {
        "BREAK" => Ok(BREAK),
        "KILL" => Ok(KILL),
        _ => Err(format!("Windows has no signal {text}; a command there can only be ended, with BREAK or KILL")),
    }
}

pub fn can_forward(_: Signal) -> bool {
    false
}

/// A failed write is always just an error here.
pub fn survive_failed_writes() {}

/// Nothing can be raised, so the caller exits with the status that a Unix shell would show.
pub fn raise_fatally(_: Signal) {}

/// Starts taking console events for interrupts.
pub fn listen(_forwarded: &[Signal]) -> io::Result<()> {
    // SAFETY: the handler is a function, which lives as long as the process.
    super::check(unsafe { SetConsoleCtrlHandler(Some(on_event), 1) })
}

/// Windows calls this on a new thread.
extern "system" fn on_event(event: u32) -> i32 {
    let signal = match event {
        CTRL_C_EVENT | CTRL_BREAK_EVENT => INT,
        CTRL_CLOSE_EVENT => HUP,
        CTRL_SHUTDOWN_EVENT => TERM,
        _ => return 0,
    };
    let _ = interrupts::FIRST.compare_exchange(0, signal.number, SeqCst, SeqCst);
    // The command is in a group of its own, so it may not have had the event.
    interrupts::publish(ReceivedSignal::from_dobara(signal));
    // After any event but a key, Windows ends the process when this returns, and otherwise some seconds later.
    if signal != INT {
        loop {
            std::thread::park();
        }
    }
    1
}
