//! Where a run delivers its stdout: to dobara's own, or to the caller of the run.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use super::spool::Spool;
use crate::platform::AsyncStdout;
use crate::platform::stdio::Stream;
use crate::platform::threads::blocking;

/// This much is written to stdout without a thread, which would cost a short run more than the write.
const SMALL_BYTES: u64 = 64 * 1024;

#[derive(Default)]
pub enum Sink {
    #[default]
    Stdout,
    /// Other runs share stdout, so the caller writes this run's output whole.
    Collecting(RefCell<Collected>),
}

#[derive(Default)]
pub struct Collected {
    pub output: Vec<Spool>,
    /// A file that the run made under a name that its plan does not tell.
    pub new_file: Option<PathBuf>,
}

impl Sink {
    pub fn collecting() -> Self {
        Self::Collecting(RefCell::default())
    }

    pub fn is_collecting(&self) -> bool {
        matches!(self, Self::Collecting(_))
    }

    pub async fn write(&self, mut spool: Spool) -> io::Result<()> {
        match self {
            _ if spool.is_empty() => {}
            Self::Collecting(collected) => collected.borrow_mut().output.push(spool),
            Self::Stdout if spool.len() <= SMALL_BYTES => {
                let mut bytes = Vec::new();
                spool.copy_to(0, &mut bytes)?;
                AsyncStdout::write_once(bytes).await?;
            }
            Self::Stdout => blocking(move || spool.copy_to(0, &mut Stream::Stdout)).await?,
        }
        Ok(())
    }

    pub fn note_new_file(&self, file: &Path) {
        if let Self::Collecting(collected) = self {
            collected.borrow_mut().new_file = Some(file.into());
        }
    }

    pub fn take(&self) -> Collected {
        if let Self::Collecting(collected) = self { collected.take() } else { Collected::default() }
    }
}
