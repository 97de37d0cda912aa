//! Reads a pipe to its end, and leaves the bytes in it.

use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::fcntl::{SpliceFFlags, tee};
use nix::poll::{PollFd, PollFlags, poll};

use super::resize_pipe;
use crate::platform::pipe::unread;
use crate::platform::stdio::Stream;

/// The largest pipe that Linux gives any user by default.
const PIPE_BYTES: usize = 1 << 20;
const CHECK_INTERVAL_MS: u8 = 10;

/// All of stdin once its writers have closed it, or `None` if it is silent for too long first. The call blocks, and
/// fails with `Unsupported` if stdin is no pipe, or has more bytes than a pipe is sure to hold.
pub fn peek_whole_stdin(max_silence: Duration) -> io::Result<Option<Vec<u8>>> {
    let (mut reader, writer) = io::pipe()?;
    if !resize_pipe(&writer, PIPE_BYTES) || !resize_pipe(Stream::Stdin, PIPE_BYTES) {
        return Err(ErrorKind::Unsupported.into());
    }
    let (mut seen, mut last_growth) = (0, Instant::now());
    loop {
        // With no events asked for, only the writers' leaving is reported.
        let has_ended = poll(&mut [PollFd::new(Stream::Stdin.as_fd(), PollFlags::empty())], CHECK_INTERVAL_MS) == Ok(1);
        match unread(Stream::Stdin)? {
            count if has_ended => {
                if tee(Stream::Stdin, &writer, count, SpliceFFlags::SPLICE_F_NONBLOCK) != Ok(count) {
                    return Err(ErrorKind::Unsupported.into());
                }
                let mut bytes = vec![0; count];
                return reader.read_exact(&mut bytes).map(|()| Some(bytes));
            }
            // A pipe's pages are only sure to be half full.
            count if count > PIPE_BYTES / 2 => return Err(ErrorKind::Unsupported.into()),
            count if count != seen => (seen, last_growth) = (count, Instant::now()),
            _ if last_growth.elapsed() >= max_silence => return Ok(None),
            _ => {}
        }
    }
}
