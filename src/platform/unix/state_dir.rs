//! A directory of private files that may belong to another user.
//!
//! What root creates there is given to the directory's owner, who could not use it otherwise. Where anyone else
//! can write to the directory, links in it are refused, so that they cannot lead to a file outside it.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{AccessFlags, Uid, UnlinkatFlags, faccessat, unlinkat};

const DIRECTORY: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_CLOEXEC);

pub struct StateDir {
    handle: File,
    metadata: Metadata,
    user: Uid,
}

impl StateDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self::from_handle(openat(AT_FDCWD, path, DIRECTORY, Mode::empty())?.into())
    }

    fn from_handle(handle: File) -> io::Result<Self> {
        Ok(Self { metadata: handle.metadata()?, handle, user: Uid::effective() })
    }

    /// Opens the directory, after creating it and its parents if they are missing.
    pub fn create(path: &Path) -> io::Result<Self> {
        match (Self::open(path), path.parent(), path.components().next_back()) {
            (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
                Self::create(parent)?.create_directory(name.as_os_str())?;
                Self::open(path)
            }
            (opened, ..) => opened,
        }
    }

    /// Opens a directory in this one. A link is refused.
    pub fn open_directory(&self, name: &str) -> io::Result<Self> {
        Self::from_handle(openat(&self.handle, name, DIRECTORY | OFlag::O_NOFOLLOW, Mode::empty())?.into())
    }

    /// Succeeds also if the directory exists.
    pub fn create_directory(&self, name: &OsStr) -> io::Result<()> {
        let mode = if self.gives_files_away() { Mode::empty() } else { Mode::S_IRWXU };
        match mkdirat(&self.handle, name, mode) {
            Ok(()) if self.gives_files_away() => {}
            Ok(()) | Err(Errno::EEXIST) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        // The empty mode shows that the owner has not swapped another directory in since.
        let made = File::from(openat(&self.handle, name, DIRECTORY | OFlag::O_NOFOLLOW, Mode::empty())?);
        if made.metadata()?.mode() & 0o777 == 0 {
            made.set_permissions(Permissions::from_mode(0o700))?;
            self.give_to_owner(&made);
        }
        Ok(())
    }

    fn gives_files_away(&self) -> bool {
        self.user.is_root() && self.metadata.uid() != 0
    }

    fn give_to_owner(&self, created: &File) {
        if self.gives_files_away() {
            // Some file systems have no owners, and root in a container may not be allowed to name this one.
            let _ = fchown(created, Some(self.metadata.uid()), Some(self.metadata.gid()));
        }
    }

    pub fn parent(&self) -> io::Result<File> {
        Ok(openat(&self.handle, "..", DIRECTORY, Mode::empty())?.into())
    }

    pub fn check_writable(&self) -> io::Result<()> {
        Ok(faccessat(&self.handle, ".", AccessFlags::W_OK, AtFlags::empty())?)
    }

    /// `None` if there is no such file. This never blocks, even on a FIFO.
    fn open_existing(&self, name: &str, access: OFlag) -> io::Result<Option<File>> {
        let is_ours_alone = self.metadata.uid() == self.user.as_raw() && self.metadata.mode() & 0o022 == 0;
        let follow = if is_ours_alone { OFlag::empty() } else { OFlag::O_NOFOLLOW };
        let flags = access | follow | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let link =
            || io::Error::other(format!("{name} is a link, in a directory that another user can change; remove it"));
        let file = match openat(&self.handle, name, flags, Mode::empty()) {
            Err(Errno::ENOENT) => return Ok(None),
            Err(Errno::ELOOP) if !is_ours_alone => return Err(link()),
            Err(Errno::EACCES) => {
                let why = format!("permission denied for {name}; give that file to the directory's owner with chown");
                return Err(io::Error::new(ErrorKind::PermissionDenied, why));
            }
            opened => File::from(opened?),
        };
        if !is_ours_alone && file.metadata().map(|found| found.nlink() > 1 && found.uid() != self.metadata.uid())? {
            return Err(link());
        }
        Ok(Some(file))
    }

    fn create_new(&self, name: &str) -> io::Result<File> {
        let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let file = File::from(openat(&self.handle, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)?);
        self.give_to_owner(&file);
        Ok(file)
    }

    pub fn open_to_read(&self, name: &str) -> io::Result<Option<File>> {
        self.open_existing(name, OFlag::O_RDONLY)
    }

    /// Opens the file for reading and writing, and creates it if it is missing.
    pub fn open_or_create(&self, name: &str) -> io::Result<File> {
        if let Some(file) = self.open_existing(name, OFlag::O_RDWR)? {
            return Ok(file);
        }
        match self.create_new(name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (self.open_existing(name, OFlag::O_RDWR)?)
                .ok_or_else(|| io::Error::other(format!("{name} is a link to nothing; remove it"))),
            created => created,
        }
    }

    /// The first `limit` bytes of the file, if it exists.
    pub fn read(&self, name: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = self.open_to_read(name)? else { return Ok(None) };
        let mut bytes = Vec::with_capacity(4096);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Replaces `name` atomically, by way of `draft`, which no one else may be writing.
    /// Only a `durable` write waits for the disk.
    pub fn replace(&self, name: &str, draft: &str, bytes: &[u8], durable: bool) -> io::Result<()> {
        let remove_draft = || unlinkat(&self.handle, draft, UnlinkatFlags::NoRemoveDir);
        let mut file = match self.create_new(draft) {
            // A writer was killed. What it left may be an earlier version that someone is still reading.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                remove_draft()?;
                self.create_new(draft)
            }
            created => created,
        }?;
        file.write_all(bytes)?;
        if durable {
            file.sync_all()?;
        }
        drop(file);
        if super::kernel::exchange(&self.handle, draft, name) {
            let _ = remove_draft();
        } else {
            self.rename(draft, name)?;
        }
        if durable { self.handle.sync_all() } else { Ok(()) }
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(unlinkat(&self.handle, name, UnlinkatFlags::NoRemoveDir)?)
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(renameat(&self.handle, from, &self.handle, to)?)
    }
}
