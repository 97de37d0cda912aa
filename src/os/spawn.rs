//! Starts a program.
//!
//! The standard library forks once a child needs any set-up, and copying dobara's memory map is a large part of the cost
//! of wrapping a quick command. So on Linux the child borrows our memory until it has called `exec`, as in `posix_spawn`.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::signals;
use super::stdio::Stream;

/// A program to start. It inherits whatever is not set here.
pub struct Launch {
    words: Vec<OsString>,
    /// `None` removes the variable.
    variables: Vec<(OsString, Option<OsString>)>,
    streams: Vec<(Stream, OwnedFd)>,
}

impl Launch {
    pub fn new(words: &[OsString]) -> Self {
        Self { words: words.to_vec(), variables: Vec::new(), streams: Vec::new() }
    }

    pub fn program(&self) -> &OsStr {
        self.words.first().map_or(OsStr::new(""), OsString::as_os_str)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), Some(value.into())));
    }

    pub fn remove_variable(&mut self, name: &OsStr) {
        self.variables.push((name.into(), None));
    }

    pub fn redirect(&mut self, stream: Stream, to: impl Into<OwnedFd>) {
        self.streams.push((stream, to.into()));
    }

    /// Becomes the program. Returns only why it could not.
    pub fn exec(self) -> io::Error {
        self.into_command().exec()
    }

    /// Returns the child's id.
    #[cfg(not(target_os = "linux"))]
    pub fn spawn(self, own_group: bool) -> io::Result<i32> {
        let mut command = self.into_command();
        if own_group {
            command.process_group(0);
        }
        Ok(command.spawn()?.id().cast_signed())
    }

    fn into_command(self) -> Command {
        let mut command = Command::new(self.program());
        command.args(self.words.iter().skip(1));
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        for (stream, descriptor) in self.streams {
            match stream {
                Stream::Stdin => command.stdin(descriptor),
                Stream::Stdout => command.stdout(descriptor),
                Stream::Stderr => command.stderr(descriptor),
            };
        }
        // The standard library gives a child the default action for PIPE, however dobara inherited it.
        if !signals::is_caught(libc::SIGPIPE) {
            // SAFETY: `signal` is async-signal-safe.
            unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGPIPE, libc::SIG_IGN))) };
        }
        command
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, CString, c_char, c_int, c_void};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::ptr::null;

    use nix::errno::Errno;
    use nix::sys::signal::{SigSet, SigmaskHow};

    use super::{Launch, signals};

    /// For the child's own frames and the C library's search of `PATH`.
    const STACK_BYTES: usize = 64 * 1024;

    unsafe extern "C" {
        static environ: *const *const c_char;
    }

    /// Everything that the child needs, made beforehand because it must not allocate.
    struct Plan<'a> {
        launch: &'a Launch,
        arguments: Vec<*const c_char>,
        environment: Vec<*const c_char>,
        own_group: bool,
        signal_mask: SigSet,
        errno: c_int,
    }

    impl Launch {
        /// Returns the child's id. It is killed if dobara dies, since dobara's locks are then free.
        pub fn spawn(self, own_group: bool) -> io::Result<i32> {
            let words: Vec<CString> =
                self.words.iter().map(|word| CString::new(word.as_encoded_bytes())).collect::<Result<_, _>>()?;
            if words.is_empty() {
                return Err(io::ErrorKind::NotFound.into());
            }
            let assignments = self.variables.iter().filter_map(|(name, value)| {
                Some(CString::new([name.as_encoded_bytes(), b"=", value.as_ref()?.as_encoded_bytes()].concat()))
            });
            let assignments: Vec<CString> = assignments.collect::<Result<_, _>>()?;
            let environment = self.inherited().chain(assignments.iter().map(CString::as_c_str));

            // The C library copies the arguments to the stack for a script that has no `#!` line.
            let mut stack: Vec<u128> = Vec::with_capacity(STACK_BYTES / size_of::<u128>() + words.len());
            let mut plan = Plan {
                launch: &self,
                arguments: words.iter().map(|word| word.as_ptr()).chain([null()]).collect(),
                environment: environment.map(CStr::as_ptr).chain([null()]).collect(),
                own_group,
                // One of our handlers must not run in the child, on our memory.
                signal_mask: SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?,
                errno: 0,
            };
            let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
            // SAFETY: CLONE_VFORK holds this thread until the child has called `exec` or exited, so the stack, the plan
            // and the strings outlive its use of them. The stack is aligned, grows down from `top`, and is its alone.
            let cloned = Errno::result(unsafe {
                libc::clone(
                    become_program,
                    top.cast(),
                    libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD,
                    (&raw mut plan).cast(),
                )
            });
            plan.signal_mask.thread_set_mask()?;
            if plan.errno == 0 { Ok(cloned?) } else { Err(io::Error::from_raw_os_error(plan.errno)) }
        }

        /// The entries of our environment that this launch does not change.
        fn inherited(&self) -> impl Iterator<Item = &CStr> {
            // SAFETY: `environ` is a list of C strings that ends in a null pointer, and dobara never changes it.
            let entries =
                (0..).map_while(|index| unsafe { (*environ.add(index)).as_ref().map(|entry| CStr::from_ptr(entry)) });
            entries.filter(|entry| {
                let name = entry.to_bytes().split(|&byte| byte == b'=').next();
                self.variables.iter().all(|(changed, _)| name != Some(changed.as_encoded_bytes()))
            })
        }
    }

    extern "C" fn become_program(plan: *mut c_void) -> c_int {
        // SAFETY: `spawn` passes its plan and sleeps while we use it. Only async-signal-safe calls follow, and the one
        // write to our parent's memory, apart from `errno`, is the plan's own field.
        unsafe {
            let plan = &mut *plan.cast::<Plan>();
            signals::restore_default_actions();
            let ready = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0
                && (!plan.own_group || libc::setpgid(0, 0) == 0)
                && plan.launch.streams.iter().all(|(stream, to)| libc::dup2(to.as_raw_fd(), *stream as c_int) != -1)
                && plan.signal_mask.thread_set_mask().is_ok();
            if ready {
                libc::execvpe(plan.arguments[0], plan.arguments.as_ptr(), plan.environment.as_ptr());
            }
            plan.errno = Errno::last_raw();
            libc::_exit(127)
        }
    }
}
