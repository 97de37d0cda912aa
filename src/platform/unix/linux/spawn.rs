//! Starts a program without copying dobara's memory map.
//!
//! The standard library forks once a child needs any set-up. Here the child borrows our memory until it has called
//! `exec`, as in `posix_spawn`, which itself cannot ask for a signal at the parent's death.
//!
//! A fork takes longer the more memory dobara has. Forking would add a tenth to `dobara -- true`, and over 2 ms to
//! every item of a batch that has grown to 30 MiB.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::ptr::null;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, SigmaskHow};

use crate::platform::Launch;
use crate::platform::unix::launch::{BY_SHELL, write_number};
use crate::platform::unix::signals;

/// For the child's own frames and the C library's search of `PATH`.
const STACK_BYTES: usize = 64 * 1024;

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Everything that the child needs, made beforehand because it must not allocate.
struct ChildSetup<'a> {
    launch: &'a Launch,
    /// `BY_SHELL`, then the program's own words.
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    own_group: bool,
    signal_mask: SigSet,
    parent: libc::pid_t,
    watchdog: Option<RawFd>,
    error_pipe: Option<RawFd>,
    errno: c_int,
}

/// Returns the child's id. The child is killed if dobara dies, since dobara's locks are then free.
pub fn spawn(launch: Launch, own_group: bool, watchdog: Option<BorrowedFd>) -> io::Result<i32> {
    if launch.words.is_empty() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let words = BY_SHELL.map(str::as_bytes).into_iter().chain(launch.words.iter().map(|word| word.as_encoded_bytes()));
    let words: Vec<CString> = words.map(CString::new).collect::<Result<_, _>>()?;
    let assignments = launch.variables.iter().filter_map(|(name, value)| {
        Some(CString::new([name.as_encoded_bytes(), b"=", value.as_ref()?.as_encoded_bytes()].concat()))
    });
    let assignments: Vec<CString> = assignments.collect::<Result<_, _>>()?;
    let environment = inherited(&launch).chain(assignments.iter().map(CString::as_c_str));

    // The C library copies the arguments to the stack for a script that has no `#!` line.
    let mut stack: Vec<u128> = Vec::with_capacity(STACK_BYTES / size_of::<u128>() + words.len());
    // An emulator such as qemu-user gives the child a copy of our memory, so its error also comes by a pipe.
    let (error_reader, error_writer) = io::pipe().ok().unzip();
    let mut setup = ChildSetup {
        launch: &launch,
        arguments: words.iter().map(|word| word.as_ptr()).chain([null()]).collect(),
        environment: environment.map(CStr::as_ptr).chain([null()]).collect(),
        own_group,
        // One of our handlers must not run in the child, on our memory.
        signal_mask: SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?,
        parent: std::process::id().cast_signed(),
        watchdog: watchdog.map(|pipe| pipe.as_raw_fd()),
        error_pipe: error_writer.as_ref().map(AsRawFd::as_raw_fd),
        errno: 0,
    };
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // SAFETY: CLONE_VFORK holds this thread until the child has called `exec` or exited, so the stack, the setup
    // and the strings outlive its use of them. The stack is aligned, grows down from `top`, and is its alone.
    let cloned = Errno::result(unsafe {
        libc::clone(
            become_program,
            top.cast(),
            libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD,
            (&raw mut setup).cast(),
        )
    });
    setup.signal_mask.thread_set_mask()?;
    drop(error_writer);
    let mut reported = [0u8; size_of::<c_int>()];
    if error_reader.is_some_and(|mut pipe| pipe.read_exact(&mut reported).is_ok()) {
        setup.errno = c_int::from_ne_bytes(reported);
    }
    if setup.errno == 0 { Ok(cloned?) } else { Err(io::Error::from_raw_os_error(setup.errno)) }
}

/// The entries of our environment that this launch does not change.
fn inherited(launch: &Launch) -> impl Iterator<Item = &CStr> {
    // SAFETY: `environ` is a list of C strings that ends in a null pointer, and dobara never changes it.
    let entries = (0..).map_while(|index| unsafe { (*environ.add(index)).as_ref().map(|entry| CStr::from_ptr(entry)) });
    entries.filter(|entry| {
        let name = entry.to_bytes().split(|&byte| byte == b'=').next();
        launch.variables.iter().all(|(changed, _)| name != Some(changed.as_encoded_bytes()))
    })
}

extern "C" fn become_program(setup: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its setup and sleeps while we use it. Only async-signal-safe calls follow, and the one
    // write to our parent's memory, apart from `errno`, is the setup's own field.
    unsafe {
        let setup = &mut *setup.cast::<ChildSetup>();
        signals::restore_inherited_actions();
        crate::platform::descriptors::restore_inherited_limit();
        setup.watchdog.into_iter().for_each(|pipe| write_number(pipe, libc::getpid()));
        // The death signal is not sent if the parent died before it was asked for.
        let ready = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0
            && libc::getppid() == setup.parent
            && (!setup.own_group || libc::setpgid(0, 0) == 0)
            && setup.launch.streams.iter().all(|(stream, to)| libc::dup2(to.as_raw_fd(), *stream as c_int) != -1)
            && setup.signal_mask.thread_set_mask().is_ok();
        if ready {
            let exec = |words: &[*const c_char]| libc::execvpe(words[0], words.as_ptr(), setup.environment.as_ptr());
            exec(&setup.arguments[BY_SHELL.len()..]);
            if Errno::last() == Errno::ENOEXEC {
                exec(&setup.arguments);
            }
        }
        setup.errno = Errno::last_raw();
        setup.error_pipe.into_iter().for_each(|pipe| write_number(pipe, setup.errno));
        libc::_exit(127)
    }
}
