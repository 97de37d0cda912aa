//! `--show`: holds back everything that a run prints until it is known whether anyone wants to see it.
//!
//! dobara's own stdout and stderr are swapped for pipes, so attempts, scripts and messages are all covered, in order.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result};

use crate::os::stdio::Stream;
use crate::os::worker::blocking;
use crate::target::control::Control;
use crate::target::pump::Pump;
use crate::target::spool::Spool;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Show {
    #[default]
    Always,
    Failure,
    Change,
}

pub struct Curtain {
    originals: Vec<(Stream, OwnedFd)>,
    pumps: Vec<(Stream, Pump<Spool>)>,
}

impl Curtain {
    pub fn lower() -> Result<Self> {
        let streams = [Stream::Stdout, Stream::Stderr];
        let originals = streams
            .iter()
            .map(|stream| Ok((*stream, stream.as_fd().try_clone_to_owned()?)))
            .collect::<io::Result<_>>()?;
        // Where both go to one place, as under cron, one pipe keeps their order.
        let together = Stream::Stdout.shares_file_with(Stream::Stderr);
        let mut pumps: Vec<(Stream, Pump<Spool>)> = Vec::new();
        for group in streams.chunks(if together { 2 } else { 1 }) {
            let (pump, pipe) = Pump::start(Spool::new(), Control::new())?;
            group.iter().try_for_each(|stream| point(*stream, &pipe))?;
            pumps.push((group[0], pump));
        }
        Ok(Self { originals, pumps })
    }

    /// Puts the streams back, and prints what was held if `reveal`.
    pub async fn raise(self, reveal: bool) -> Result<()> {
        self.originals.iter().try_for_each(|(stream, original)| point(*stream, original))?;
        let mut whole: io::Result<()> = Ok(());
        for (mut stream, pump) in self.pumps {
            let (mut spool, result) = pump.finish().await?;
            if reveal || result.is_err() {
                whole = whole.and(blocking(move || spool.copy_to(&mut stream)).await);
            }
            whole = result.map(drop).and(whole);
        }
        whole.context("the output that --show held is cut short")
    }
}

fn point(stream: Stream, at: impl AsFd) -> io::Result<()> {
    Ok(if stream == Stream::Stdout { nix::unistd::dup2_stdout(at) } else { nix::unistd::dup2_stderr(at) }?)
}
