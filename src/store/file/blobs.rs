//! Blobs as files in the directory `NAME.output` or `NAME.cache`.
//!
//! A file is named by its key, and starts with three big-endian 64-bit numbers: when it was stored and when it
//! expires, in microseconds since 1970, and the length of the bytes that follow. A file of any other length, as a
//! power cut can leave, counts as missing. Byte 0 of the file `locks` admits one writer at a time, and the lock on a
//! key is the byte that the key picks. The file `room` says how much may be stored before the next sweep.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::lock_wait::LockWait;
use super::{file_name, modified};
use crate::platform::threads::blocking;
use crate::platform::{Byte, ByteLocks, StateDir};
use crate::policy::guards::{Moment, Record};
use crate::store::{Blob, BlobKind, Blobs, Name};

const HEADER_BYTES: u64 = 24;
const LOCK_FILE: &str = "locks";
const ROOM_FILE: &str = "room";
const DRAFT: &str = "new";
const WRITER: Byte = 0;

pub struct FileBlobs {
    folder: Folder,
    /// The lock file is opened only once, because on some systems closing it releases all the process's locks.
    locks: RefCell<Option<ByteLocks>>,
}

#[derive(Clone)]
struct Folder {
    state: PathBuf,
    name: String,
    kind: BlobKind,
}

struct Header {
    stored: Moment,
    length: u64,
}

/// What may be stored before the next sweep, written as three numbers, like a header.
struct Room {
    swept: Moment,
    blobs: u64,
    bytes: u64,
}

impl FileBlobs {
    pub fn new(state: &Path, name: &Name, kind: BlobKind) -> Self {
        let folder = Folder { state: state.into(), name: file_name(name, kind.as_str()), kind };
        Self { folder, locks: RefCell::default() }
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.folder.path().display())
    }

    fn locks(&self) -> Result<ByteLocks> {
        let open = || self.folder.create()?.open_or_create(LOCK_FILE).map(ByteLocks::new);
        let locks = self.locks.take().map_or_else(open, Ok).with_context(|| self.cannot("write to"))?;
        Ok(self.locks.borrow_mut().insert(locks).clone())
    }
}

#[async_trait(?Send)]
impl Blobs for FileBlobs {
    async fn get(&self, key: &str, max_age: Duration) -> Result<Option<Blob>> {
        let (folder, key) = (self.folder.clone(), key.to_owned());
        blocking(move || folder.read(&key, max_age)).await.with_context(|| self.cannot("read"))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, lifetime: Duration) -> Result<()> {
        let (folder, key, locks) = (self.folder.clone(), key.to_owned(), self.locks()?);
        let write = move || {
            wait_to_write(&locks, &folder)?;
            let written = folder.write(&key, &bytes, lifetime);
            locks.unlock(WRITER);
            written
        };
        blocking(write).await.with_context(|| self.cannot("write to"))
    }

    async fn clear(&self) -> Result<bool> {
        let folder = self.folder.clone();
        blocking(move || folder.clear()).await.with_context(|| self.cannot("empty"))
    }

    async fn try_lock(&self, key: &str) -> Result<bool> {
        self.locks()?.try_lock(byte_of(key)).with_context(|| self.cannot("lock"))
    }

    async fn unlock(&self, key: &str) {
        self.locks.borrow().iter().for_each(|locks| locks.unlock(byte_of(key)));
    }
}

fn byte_of(key: &str) -> Byte {
    WRITER + 1 + key.get(..15).and_then(|start| Byte::from_str_radix(start, 16).ok()).unwrap_or(0)
}

fn wait_to_write(locks: &ByteLocks, folder: &Folder) -> io::Result<()> {
    let mut wait = LockWait::new();
    while !locks.try_lock(WRITER)? {
        std::thread::sleep(wait.next_delay(|| modified(&folder.path()))?);
    }
    Ok(())
}

impl Folder {
    fn path(&self) -> PathBuf {
        self.state.join(&self.name)
    }

    fn open(&self) -> io::Result<Option<StateDir>> {
        match StateDir::open(&self.state).and_then(|state| state.open_directory(&self.name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn create(&self) -> io::Result<StateDir> {
        let state = StateDir::create(&self.state)?;
        state.create_directory(self.name.as_ref())?;
        state.open_directory(&self.name)
    }

    fn keys(&self) -> io::Result<Vec<String>> {
        let is_key = |name: &String| name.len() >= 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let key = |entry: fs::DirEntry| entry.file_name().into_string().ok().filter(is_key);
        fs::read_dir(self.path())?.filter_map(|entry| entry.map(key).transpose()).collect()
    }

    fn read(&self, key: &str, max_age: Duration) -> io::Result<Option<Blob>> {
        let Some(directory) = self.open()? else { return Ok(None) };
        let Some(mut file) = directory.open_to_read(key)? else { return Ok(None) };
        let now = SystemTime::now().into();
        let Some(header) = Header::if_live(&mut file, now) else { return Ok(None) };
        let age = now.since(header.stored);
        if age >= max_age {
            return Ok(None);
        }
        let mut bytes = vec![0; header.length as usize];
        file.read_exact(&mut bytes)?;
        Ok(Some(Blob { bytes, age }))
    }

    fn write(&self, key: &str, bytes: &[u8], lifetime: Duration) -> io::Result<()> {
        let (directory, now) = (self.create()?, Moment::from(SystemTime::now()));
        let header = [now.micros(), now.plus(lifetime).micros(), bytes.len() as u64].map(u64::to_be_bytes);
        directory.replace(key, DRAFT, &[header.as_flattened(), bytes].concat(), false)?;

        let mut file = directory.open_or_create(ROOM_FILE)?;
        let left = Room::read(&mut file).and_then(|room| room.after(bytes.len() as u64, now));
        left.map_or_else(|| self.sweep(&directory, key, now), Ok)?.write(&mut file)
    }

    /// Removes what has expired, and then the oldest if the rest are over a limit. `newest` always stays.
    fn sweep(&self, directory: &StateDir, newest: &str, now: Moment) -> io::Result<Room> {
        let mut live = Vec::new();
        for key in self.keys()? {
            match directory.open_to_read(&key).ok().flatten().and_then(|mut file| Header::if_live(&mut file, now)) {
                Some(header) => live.push((header, key)),
                None => remove_if_present(directory, &key)?,
            }
        }
        live.sort_by_key(|(header, key)| (key != newest, std::cmp::Reverse(header.stored)));
        let mut total: u64 = live.iter().map(|(header, _)| header.length).sum();
        if live.len() > self.kind.max_count() || total > BlobKind::MAX_TOTAL_BYTES {
            while (live.len() > self.kind.trimmed_count() || total > BlobKind::TRIMMED_BYTES)
                && let Some((header, key)) = live.pop_if(|(_, key)| key != newest)
            {
                remove_if_present(directory, &key)?;
                total -= header.length;
            }
        }
        let blobs = (live.len() / BlobKind::BLOBS_PER_STORE).min(self.kind.max_count().saturating_sub(live.len()));
        Ok(Room { swept: now, blobs: blobs as u64, bytes: BlobKind::MAX_TOTAL_BYTES.saturating_sub(total) })
    }

    /// The lock file stays, because a caller may hold a lock on it.
    fn clear(&self) -> io::Result<bool> {
        let Some(directory) = self.open()? else { return Ok(false) };
        let keys = self.keys()?;
        keys.iter()
            .map(String::as_str)
            .chain([DRAFT, ROOM_FILE])
            .try_for_each(|key| remove_if_present(&directory, key))?;
        Ok(!keys.is_empty())
    }
}

fn remove_if_present(directory: &StateDir, name: &str) -> io::Result<()> {
    directory.remove(name).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn read_numbers(file: &mut File) -> Option<[u64; 3]> {
    let mut numbers = [[0; 8]; 3];
    file.read_exact(numbers.as_flattened_mut()).ok()?;
    Some(numbers.map(u64::from_be_bytes))
}

impl Room {
    fn read(file: &mut File) -> Option<Self> {
        read_numbers(file).map(|[swept, blobs, bytes]| Self { swept: Moment::from_micros(swept), blobs, bytes })
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        file.rewind()?;
        file.write_all([self.swept.micros(), self.blobs, self.bytes].map(u64::to_be_bytes).as_flattened())
    }

    /// What is left after one more blob, or `None` if a sweep is due.
    fn after(self, length: u64, now: Moment) -> Option<Self> {
        let is_recent = self.swept <= now && now.since(self.swept) < BlobKind::SWEEP_INTERVAL;
        let (blobs, bytes) = (self.blobs.checked_sub(1)?, self.bytes.checked_sub(length)?);
        is_recent.then_some(Self { blobs, bytes, ..self })
    }
}

impl Header {
    /// `None` if the file is damaged or has expired, or if its age is unknown because the clock was set back.
    fn if_live(file: &mut File, now: Moment) -> Option<Self> {
        let [stored, expires, length] = read_numbers(file)?;
        let stored = Moment::from_micros(stored);
        let is_whole = length <= BlobKind::MAX_TOTAL_BYTES && file.metadata().ok()?.len() == HEADER_BYTES + length;
        let is_current = now.micros() < expires && stored.since(now) <= Record::CLOCK_SLACK;
        (is_whole && is_current).then_some(Self { stored, length })
    }
}
