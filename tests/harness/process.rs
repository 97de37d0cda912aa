//! Whether a process is alive. Where that cannot be known, the answer is a panic and never "no".
//!
//! The helper program includes this file too.

#[cfg(unix)]
pub use unix::{Process, own_note};
#[cfg(windows)]
pub use windows::{Process, own_note};

#[cfg(unix)]
mod unix {
    use nix::errno::Errno;
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    /// The same as `echo $$` prints.
    pub fn own_note() -> String {
        format!("{}\n", std::process::id())
    }

    pub struct Process(pub Pid);

    impl Process {
        pub fn noted(note: &str) -> Self {
            Self(Pid::from_raw(note.trim().parse().unwrap()))
        }

        /// Whether it has an entry in the process table, as even a zombie has.
        pub fn exists(&self) -> bool {
            kill(self.0, None) != Err(Errno::ESRCH)
        }

        pub fn is_alive(&self) -> bool {
            self.state().is_some_and(|state| !matches!(state, 'Z' | 'X'))
        }

        /// The letter that `ps` shows.
        pub fn state(&self) -> Option<char> {
            self.entry().map(|(state, _)| state)
        }

        pub fn name(&self) -> String {
            self.entry().expect("the process exists").1
        }

        pub fn kill(&self) {
            let _ = kill(self.0, Signal::SIGKILL);
        }

        fn entry(&self) -> Option<(char, String)> {
            let entry = look_up(self.0);
            assert!(entry.is_some() || !self.exists(), "process {} exists, but its state cannot be read", self.0);
            entry
        }
    }

    /// A small Linux system may have no `ps`.
    #[cfg(target_os = "linux")]
    fn look_up(pid: Pid) -> Option<(char, String)> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        Some((rest.chars().next()?, name.into()))
    }

    #[cfg(not(target_os = "linux"))]
    fn look_up(pid: Pid) -> Option<(char, String)> {
        let mut ps = std::process::Command::new("ps");
        let line = ps.args(["-o", "state=", "-o", "ucomm=", "-p", &pid.to_string()]).output().expect("ps runs").stdout;
        let line = String::from_utf8_lossy(&line);
        let (state, name) = line.trim().split_once(' ')?;
        Some((state.chars().next()?, name.trim().into()))
    }
}

#[cfg(windows)]
mod windows {
    use std::io::Error;
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, FILETIME, WAIT_OBJECT_0, WAIT_TIMEOUT};
    use windows_sys::Win32::System::Threading::{
        GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE,
        TerminateProcess, WaitForSingleObject,
    };

    /// Windows soon gives an id to another process, so the note has the time of the start too.
    pub fn own_note() -> String {
        let id = std::process::id();
        format!("{id} {}\n", started(&open(id).unwrap()))
    }

    /// It has no handle if the process was gone when it was looked for.
    pub struct Process(Option<OwnedHandle>);

    impl Process {
        pub fn noted(note: &str) -> Self {
            let (id, start) = note.trim().split_once(' ').unwrap();
            Self(open(id.parse().unwrap()).filter(|handle| started(handle).to_string() == start))
        }

        /// Windows has no zombies.
        pub fn exists(&self) -> bool {
            self.is_alive()
        }

        pub fn is_alive(&self) -> bool {
            // SAFETY: the handle is open.
            match self.0.as_ref().map(|handle| unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) }) {
                None | Some(WAIT_OBJECT_0) => false,
                Some(WAIT_TIMEOUT) => true,
                Some(_) => panic!("cannot ask whether a process is alive: {}", Error::last_os_error()),
            }
        }

        pub fn kill(&self) {
            if let Some(handle) = &self.0 {
                // SAFETY: the handle is open.
                unsafe { TerminateProcess(handle.as_raw_handle(), 1) };
            }
        }
    }

    fn open(id: u32) -> Option<OwnedHandle> {
        // SAFETY: the call takes no pointer.
        let handle =
            unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE | PROCESS_TERMINATE, 0, id) };
        if handle.is_null() {
            let error = Error::last_os_error();
            assert!(error.raw_os_error() == Some(ERROR_INVALID_PARAMETER as i32), "cannot open process {id}: {error}");
            return None;
        }
        // SAFETY: the handle is new, and nothing else owns it.
        Some(unsafe { OwnedHandle::from_raw_handle(handle) })
    }

    fn started(handle: &OwnedHandle) -> u64 {
        let mut times = [FILETIME { dwLowDateTime: 0, dwHighDateTime: 0 }; 4];
        let [start, end, kernel, user] = &mut times;
        // SAFETY: the handle is open, and each pointer is to a `FILETIME`.
        let known = unsafe { GetProcessTimes(handle.as_raw_handle(), start, end, kernel, user) };
        assert!(known != 0, "cannot read when a process started: {}", Error::last_os_error());
        u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime)
    }
}
