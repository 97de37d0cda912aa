//! A job object: a set of processes that their children join too, and that Windows ends when dobara dies.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsHandle, BorrowedHandle, HandleOrNull, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HANDLE, MAX_PATH};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};

use super::{check, raw};

/// The status of a process that dobara has killed, as a Unix shell would show it.
pub const KILLED: u32 = 137;
const MAX_LISTED: usize = 1024;

/// Dropping this kills the members.
///
/// No member may leave the job. Git Bash would take every program that it starts out of a job that allowed it.
pub struct Job(OwnedHandle);

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for its list.
#[repr(C)]
struct ProcessIdList {
    assigned: u32,
    listed: u32,
    ids: [usize; MAX_LISTED],
}

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the result is a new handle or null.
        let job = Self(unsafe { owned(CreateJobObjectW(null(), null())) }?);
        job.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE).map(|()| job)
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the buffer has the type and the size that this class needs.
        check(unsafe { SetInformationJobObject(raw(&self.0), class, (&raw const limits).cast(), size) })
    }

    pub fn add(&self, process: &impl AsHandle) -> io::Result<()> {
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(raw(&self.0), raw(process)) })
    }

    /// Lets the members live on.
    pub fn release(self) {
        let _ = self.set_limits(0);
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(raw(&self.0), KILLED) };
    }

    /// The ids of the members, or of the first of very many.
    pub fn members(&self) -> Vec<u32> {
        let mut list = ProcessIdList { assigned: 0, listed: 0, ids: [0; MAX_LISTED] };
        let (class, size) = (JobObjectBasicProcessIdList, size_of_val(&list) as u32);
        // SAFETY: the handle is open, and the buffer has the layout that this class needs and the size given.
        unsafe { QueryInformationJobObject(raw(&self.0), class, (&raw mut list).cast(), size, null_mut()) };
        list.ids.iter().take(list.listed as usize).map(|&id| id as u32).collect()
    }
}

/// While this lives, dobara's death kills every process that it has started.
///
/// The guard covers the time between the creation of a process and its entry into a job of its own. A process that is
/// left there stays suspended for good, and keeps dobara's stdout open.
pub struct KillChildrenOnDeath(&'static Job);

impl KillChildrenOnDeath {
    /// `None` if dobara cannot join a job.
    pub fn begin() -> Option<Self> {
        // Children are born into the jobs of their parent, so dobara is a member of this one. The job is never closed.
        static OWN: LazyLock<Option<Job>> = LazyLock::new(|| {
            // SAFETY: this stands for the running process, and is valid for as long as that runs.
            let dobara = unsafe { BorrowedHandle::borrow_raw(GetCurrentProcess()) };
            Job::new().ok().filter(|job| job.add(&dobara).is_ok())
        });
        OWN.as_ref().filter(|job| job.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE).is_ok()).map(Self)
    }
}

impl Drop for KillChildrenOnDeath {
    fn drop(&mut self) {
        let _ = self.0.set_limits(0);
    }
}

pub fn open_process(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the result is a new handle or null.
    unsafe { owned(OpenProcess(access, 0, pid)) }
}

pub fn program_of(pid: u32) -> Option<String> {
    let process = open_process(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok()?;
    let (mut units, mut length) = ([0; MAX_PATH as usize], MAX_PATH);
    // SAFETY: the handle is open, and the length is that of the buffer.
    check(unsafe { QueryFullProcessImageNameW(raw(&process), 0, units.as_mut_ptr(), &mut length) }).ok()?;
    let path = PathBuf::from(OsString::from_wide(units.get(..length as usize)?));
    Some(path.file_name()?.to_string_lossy().into_owned())
}

/// # Safety
///
/// The handle must be null, or open and owned by nothing else.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller promises this.
    unsafe { HandleOrNull::from_raw_handle(handle) }.try_into().map_err(|_| io::Error::last_os_error())
}
