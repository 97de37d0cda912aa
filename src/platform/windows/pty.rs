//! A pseudo-console would merge the two streams and rewrite their bytes, so commands get pipes here.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;

use crate::platform::stdio::Stream;

pub const IS_SUPPORTED: bool = false;

pub enum Pty {}

impl Pty {
    pub fn open(_: Stream) -> io::Result<(Arc<Self>, PipeReader, PipeWriter)> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub fn is_end(_: &io::Error) -> bool {
    false
}
