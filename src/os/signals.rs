//! Signals and the deaths of children, as events on the runtime.
//!
//! Tokio's own signal streams do not say who sent a signal, and Ctrl-C must be told from `kill -INT`.

use std::io;
use std::os::fd::{IntoRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, PoisonError};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ, c_int};
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, broadcast, oneshot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Received {
    pub signal: c_int,
    /// The terminal sent it, to our whole process group.
    pub from_terminal: bool,
}

const INTERRUPTS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
const FROM_TERMINAL: u8 = 0x80;

static DOORBELL: AtomicI32 = AtomicI32::new(-1);
static FIRST_INTERRUPT: AtomicI32 = AtomicI32::new(0);
static INTERRUPT_WAS_SERVED: AtomicBool = AtomicBool::new(false);
/// A bit for each signal that has our handler.
static CAUGHT: AtomicU32 = AtomicU32::new(0);
static RECEIVED: LazyLock<broadcast::Sender<Received>> = LazyLock::new(|| broadcast::Sender::new(16));
static CHILD_ENDED: Notify = Notify::const_new();
static AWAITED: Mutex<Vec<(i32, oneshot::Sender<ExitStatus>)>> = Mutex::new(Vec::new());

impl Received {
    pub fn is_interrupt(self) -> bool {
        INTERRUPTS.contains(&self.signal)
    }
}

/// Makes a write to a closed pipe, or past the file size limit, an error in place of a death.
/// A handler does that without being inherited by commands, as ignoring would be.
pub fn survive_failed_writes() {
    catch_unless_ignored(SIGPIPE);
    catch_unless_ignored(SIGXFSZ);
}

pub fn is_caught(signal: c_int) -> bool {
    CAUGHT.load(SeqCst) & (1 << signal) != 0
}

/// Takes our handlers away, in a child that is about to call `exec`. It is async-signal-safe.
#[cfg(target_os = "linux")]
pub fn restore_default_actions() {
    for signal in (1..32).filter(|&signal| is_caught(signal)) {
        set_action(signal, libc::SIG_DFL);
    }
}

/// Starts serving signals on the current runtime. One that was ignored at start-up, as under `nohup`, stays ignored.
pub fn listen() -> io::Result<()> {
    let (ringer, listener) = std::os::unix::net::UnixStream::pair()?;
    ringer.set_nonblocking(true)?;
    listener.set_nonblocking(true)?;
    DOORBELL.store(ringer.into_raw_fd(), SeqCst);
    tokio::spawn(dispatch(UnixStream::from_std(listener)?));
    for signal in INTERRUPTS.into_iter().chain([SIGUSR1, SIGUSR2]) {
        catch_unless_ignored(signal);
    }
    set_action(SIGCHLD, ring as *const () as usize);
    CAUGHT.fetch_or(1 << SIGCHLD, SeqCst);
    Ok(SigSet::from(Signal::SIGCHLD).thread_unblock()?)
}

/// The first interrupt so far. It is known before the runtime has served it.
pub fn interrupted() -> Option<c_int> {
    Some(FIRST_INTERRUPT.load(SeqCst)).filter(|&signal| signal != 0)
}

/// An interrupt that `subscribe` is too late for. A process started since then has not had it from the terminal.
pub fn served_interrupt() -> Option<Received> {
    interrupted().filter(|_| INTERRUPT_WAS_SERVED.load(SeqCst)).map(|signal| Received { signal, from_terminal: false })
}

/// Every signal from now on.
pub fn subscribe() -> broadcast::Receiver<Received> {
    RECEIVED.subscribe()
}

/// Resolves once there has been an interrupt.
pub async fn interrupt() -> c_int {
    let mut signals = subscribe();
    loop {
        if let Some(signal) = interrupted() {
            return signal;
        }
        let _ = signals.recv().await;
    }
}

/// The status of a child that was spawned since the last `await`.
pub fn exit_of(pid: i32) -> oneshot::Receiver<ExitStatus> {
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
            Some(index) => _ = awaited.swap_remove(index).1.send(ExitStatus::from_raw(status)),
            None => {}
        }
        CHILD_ENDED.notify_waiters();
    }
}

/// Dies by the signal. Returns only where that cannot be done, as in process 1 of a container.
pub fn raise_fatally(signal: c_int) {
    set_action(signal, libc::SIG_DFL);
    // The command's core dump, if any, is the one that QUIT was sent for.
    let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit is a valid struct, and raising a signal touches no memory.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::raise(signal);
    }
}

async fn dispatch(mut doorbell: UnixStream) {
    let mut rings = [0u8; 64];
    while let Ok(count @ 1..) = doorbell.read(&mut rings).await {
        for &ring in &rings[..count] {
            let received =
                Received { signal: c_int::from(ring & !FROM_TERMINAL), from_terminal: ring & FROM_TERMINAL != 0 };
            if received.signal == SIGCHLD {
                reap();
            } else {
                INTERRUPT_WAS_SERVED.fetch_or(received.is_interrupt(), SeqCst);
                let _ = RECEIVED.send(received);
            }
        }
    }
}

fn catch_unless_ignored(signal: c_int) {
    if set_action(signal, ring as *const () as usize) == libc::SIG_IGN {
        set_action(signal, libc::SIG_IGN);
        let _ = FIRST_INTERRUPT.compare_exchange(signal, 0, SeqCst, SeqCst);
    } else {
        CAUGHT.fetch_or(1 << signal, SeqCst);
    }
}

/// Returns the handler that was there before.
fn set_action(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: a zeroed `sigaction` is valid, and the only handler passed is `ring`, which is async-signal-safe.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = (std::mem::zeroed(), std::mem::zeroed());
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, &mut previous);
        previous.sa_sigaction
    }
}

extern "C" fn ring(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    if signal == SIGPIPE || signal == SIGXFSZ {
        return;
    }
    let errno = Errno::last_raw();
    if INTERRUPTS.contains(&signal) {
        let _ = FIRST_INTERRUPT.compare_exchange(0, signal, SeqCst, SeqCst);
    }
    let doorbell: RawFd = DOORBELL.load(SeqCst);
    // SAFETY: the kernel passes a valid `info` under SA_SIGINFO, and `getsid`, `getpid` and `write` are plain system
    // calls. The doorbell is never closed.
    unsafe {
        // A hang-up goes to a session's leader alone, and to the foreground group only when the leader has gone.
        let to_group = signal != SIGHUP || libc::getsid(0) != libc::getpid();
        let byte = signal as u8 | if sent_by_kernel(&*info) && to_group { FROM_TERMINAL } else { 0 };
        libc::write(doorbell, (&raw const byte).cast(), 1);
    }
    Errno::set_raw(errno);
}

#[cfg(target_os = "linux")]
fn sent_by_kernel(info: &libc::siginfo_t) -> bool {
    info.si_code == libc::SI_KERNEL
}

#[cfg(not(target_os = "linux"))]
fn sent_by_kernel(info: &libc::siginfo_t) -> bool {
    // SAFETY: the sender's field is set for every signal that this module handles.
    unsafe { info.si_pid() == 0 }
}
