//! Signals and the deaths of children, as events on the runtime.
//!
//! Tokio's own signal streams do not say who sent a signal, and Ctrl-C must be told from `kill -INT`.

use std::io;
use std::os::fd::{IntoRawFd, RawFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ, c_int};
use nix::errno::Errno;
use nix::sys::signal::{self as names, SigSet};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, oneshot};

use super::kernel::sent_by_kernel;
use crate::platform::interrupts::{self, ReceivedSignal};
use crate::policy::outcome::OutcomeKind;
use crate::policy::signal::Signal;

pub const TERM: Signal = Signal { number: SIGTERM, name: Some("TERM") };
pub const PIPE: Signal = Signal { number: SIGPIPE, name: Some("PIPE") };

const INTERRUPTS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// A stopped job is not told of a new window size, so it must look when it is continued.
const WINDOW_CHANGES: [c_int; 2] = [libc::SIGWINCH, libc::SIGCONT];
const FROM_TERMINAL: u8 = 0x80;

/// The handler writes a byte here for each signal, and the runtime reads them.
static WAKEUP_SOCKET: AtomicI32 = AtomicI32::new(-1);
/// The signals that have our handler.
static CAUGHT: SignalSet = SignalSet(AtomicU64::new(0));
/// The signals that were ignored when dobara started, and so must be for a command.
static IGNORED: SignalSet = SignalSet(AtomicU64::new(0));
/// The signals that `--forward` names, which end nothing.
static FORWARDED: SignalSet = SignalSet(AtomicU64::new(0));
static FOLLOW_WINDOW: OnceLock<fn()> = OnceLock::new();
static CHILD_ENDED: Notify = Notify::const_new();
static AWAITED: Mutex<Vec<(i32, oneshot::Sender<OutcomeKind>)>> = Mutex::new(Vec::new());

/// Signals 1 to 64, in a form that a signal handler may read.
struct SignalSet(AtomicU64);

impl SignalSet {
    fn insert(&self, signal: c_int) {
        self.0.fetch_or(1 << ((signal - 1) & 63), SeqCst);
    }

    fn contains(&self, signal: c_int) -> bool {
        self.0.load(SeqCst) & (1 << ((signal - 1) & 63)) != 0
    }
}

fn is_interrupt(signal: c_int) -> bool {
    INTERRUPTS.contains(&signal) && !FORWARDED.contains(signal)
}

pub fn by_number(number: c_int) -> Signal {
    Signal { number, name: names::Signal::try_from(number).ok().map(|known| known.as_str().trim_start_matches("SIG")) }
}

pub fn parse(text: &str) -> Result<Signal, String> {
    let named = format!("SIG{}", text.to_ascii_uppercase().trim_start_matches("SIG")).parse::<names::Signal>();
    let number =
        named.map(|known| known as c_int).ok().or(text.parse().ok().filter(|number| (1..=64).contains(number)));
    number.map(by_number).ok_or_else(|| format!("'{text}' is not a signal; write a name like KILL, or a number like 9"))
}

/// Whether dobara can catch the signal and do nothing but pass it on.
pub fn can_forward(Signal { number: signal, .. }: Signal) -> bool {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSTOP, SIGTTIN, SIGTTOU};
    let about_dobara = [SIGABRT, SIGBUS, SIGCHLD, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGTTIN, SIGTTOU, SIGXFSZ];
    // The C library keeps the first real-time signals for its threads.
    !about_dobara.contains(&signal) && ![SIGKILL, SIGSTOP, 32, 33].contains(&signal)
}

/// Makes a write to a closed pipe, or past the file size limit, an error in place of a death.
/// A handler does that without being inherited by commands, as ignoring would be.
pub fn survive_failed_writes() {
    catch_unless_ignored(SIGPIPE);
    catch_unless_ignored(SIGXFSZ);
}

/// Gives each signal the action that dobara was started with, before `exec`. Async-signal-safe.
pub fn restore_inherited_actions() {
    for signal in (1..=64).filter(|&signal| CAUGHT.contains(signal)) {
        set_action(signal, if IGNORED.contains(signal) { libc::SIG_IGN } else { libc::SIG_DFL });
    }
}

/// Starts serving signals on the current runtime. A signal that was ignored at start-up, as under `nohup`, stays
/// ignored, unless it is one to forward.
pub fn listen(forwarded: &[Signal]) -> io::Result<()> {
    let (sender, listener) = std::os::unix::net::UnixStream::pair()?;
    sender.set_nonblocking(true)?;
    listener.set_nonblocking(true)?;
    WAKEUP_SOCKET.store(sender.into_raw_fd(), SeqCst);
    tokio::spawn(dispatch(UnixStream::from_std(listener)?));
    for signal in forwarded {
        FORWARDED.insert(signal.number);
        catch(signal.number);
    }
    for signal in INTERRUPTS.into_iter().chain([SIGUSR1, SIGUSR2]).filter(|&signal| !FORWARDED.contains(signal)) {
        catch_unless_ignored(signal);
    }
    set_action(SIGCHLD, on_signal as *const () as usize);
    CAUGHT.insert(SIGCHLD);
    Ok(SigSet::from(names::Signal::SIGCHLD).thread_unblock()?)
}

/// From now on, calls `follow` whenever the size of the window may have changed.
pub(super) fn watch_window(follow: fn()) {
    FOLLOW_WINDOW.get_or_init(|| follow);
    WINDOW_CHANGES.into_iter().for_each(catch);
}

/// The status of a child that was spawned since the last `await`.
pub fn exit_of(pid: i32) -> oneshot::Receiver<OutcomeKind> {
    let (sender, receiver) = oneshot::channel();
    AWAITED.lock().unwrap_or_else(PoisonError::into_inner).push((pid, sender));
    receiver
}

/// Resolves when any child, adopted ones included, has ended.
pub async fn child_ended() {
    CHILD_ENDED.notified().await;
}

/// Collects every child that has ended, and says whether any is left.
pub fn reap() -> bool {
    loop {
        let mut status: c_int = 0;
        // SAFETY: `status` is a valid place for the result. nix's wrapper would lose a death by a real-time signal.
        let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED) };
        if pid <= 0 {
            return pid == 0;
        }
        let mut awaited = AWAITED.lock().unwrap_or_else(PoisonError::into_inner);
        match awaited.iter().position(|(wanted, _)| *wanted == pid) {
            Some(_) if libc::WIFSTOPPED(status) => super::terminal::follow_stop(libc::WSTOPSIG(status)),
            Some(index) => {
                let kind = if libc::WIFEXITED(status) {
                    OutcomeKind::Exit(libc::WEXITSTATUS(status).cast_unsigned())
                } else {
                    OutcomeKind::Signal(by_number(libc::WTERMSIG(status)))
                };
                let _ = awaited.swap_remove(index).1.send(kind);
            }
            None => {}
        }
        CHILD_ENDED.notify_waiters();
    }
}

/// Dies by the signal. Returns only where that cannot be done, as in process 1 of a container.
pub fn raise_fatally(Signal { number: signal, .. }: Signal) {
    set_action(signal, libc::SIG_DFL);
    // The command's core dump, if any, is the one that QUIT was sent for.
    let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit is a valid struct, and raising a signal touches no memory.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::raise(signal);
    }
}

async fn dispatch(mut socket: UnixStream) {
    let mut bytes = [0u8; 64];
    while let Ok(count @ 1..) = socket.read(&mut bytes).await {
        for &byte in &bytes[..count] {
            let (number, from_terminal) = (c_int::from(byte & !FROM_TERMINAL), byte & FROM_TERMINAL != 0);
            let is_about_window = WINDOW_CHANGES.contains(&number);
            if is_about_window && let Some(follow) = FOLLOW_WINDOW.get() {
                follow();
            }
            if number == SIGCHLD {
                reap();
            } else if !is_about_window || FORWARDED.contains(number) {
                interrupts::publish(ReceivedSignal {
                    signal: by_number(number),
                    from_terminal,
                    is_interrupt: is_interrupt(number),
                });
            }
        }
    }
}

fn catch(signal: c_int) {
    if set_action(signal, on_signal as *const () as usize) == libc::SIG_IGN {
        IGNORED.insert(signal);
    }
    CAUGHT.insert(signal);
}

fn catch_unless_ignored(signal: c_int) {
    catch(signal);
    if IGNORED.contains(signal) {
        set_action(signal, libc::SIG_IGN);
        let _ = interrupts::FIRST.compare_exchange(signal, 0, SeqCst, SeqCst);
    }
}

/// Returns the handler that was there before.
fn set_action(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: a zeroed `sigaction` is valid, and the only handler passed is `on_signal`, which is async-signal-safe.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = (std::mem::zeroed(), std::mem::zeroed());
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, &mut previous);
        previous.sa_sigaction
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    if signal == SIGPIPE || signal == SIGXFSZ {
        return;
    }
    let errno = Errno::last_raw();
    if is_interrupt(signal) {
        let _ = interrupts::FIRST.compare_exchange(0, signal, SeqCst, SeqCst);
    }
    let socket: RawFd = WAKEUP_SOCKET.load(SeqCst);
    // SAFETY: the kernel passes a valid `info` under SA_SIGINFO, and `getsid`, `getpid` and `write` are plain system
    // calls. The socket is never closed.
    unsafe {
        // A hang-up goes to a session's leader alone, and to the foreground group only when the leader has gone.
        let to_group = signal != SIGHUP || libc::getsid(0) != libc::getpid();
        let byte = signal as u8 | if sent_by_kernel(&*info) && to_group { FROM_TERMINAL } else { 0 };
        libc::write(socket, (&raw const byte).cast(), 1);
    }
    Errno::set_raw(errno);
}
