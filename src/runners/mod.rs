//! `--tests`: reaches the test runners that a command starts, through its environment.
//!
//! The command runs once, and its status stays its own. Each failed test is retried inside its runner, by an adapter.
//! Adapters and dobara talk through the files of a `Session`.

mod cargo;
mod go;
mod maven;
mod node;
pub mod protocol;
mod pytest;
pub mod quarantine;
pub mod session;
mod wrapper;

use std::ffi::OsString;

use anyhow::Result;

use self::protocol::Record;
use self::session::Session;
use crate::exit::Exit;

/// A new runner is listed here.
const ADAPTERS: &[&dyn Adapter] = &[&cargo::Cargo, &go::Go, &maven::Maven, &node::Node, &pytest::Pytest];

/// A way into one family of runners.
trait Adapter {
    /// Writes the adapter's files into the session, and sets the variables that make a runner load them.
    /// It is called for every command, so it must be quick, and must keep what the user has in those variables.
    fn install(&self, session: &mut Session) -> Result<()>;

    /// As `install`, for a session whose results no dobara may ever read.
    fn install_unwatched(&self, session: &mut Session) -> Result<()> {
        self.install(session)
    }

    /// The results of a runner that can only leave reports of its own. It is called once the command has ended.
    fn collect(&self, _session: &Session) -> Result<Vec<Record>> {
        Ok(Vec::new())
    }

    /// For a runner that starts its test programs through dobara: the first argument that dobara then gets, and what
    /// it does with the others.
    fn wrapper(&self) -> Option<Wrapper> {
        None
    }
}

type Wrapper = (&'static str, fn(&[OsString]) -> Result<Exit>);

/// Does an adapter's work, if a runner has started dobara as that adapter's wrapper.
pub fn run_if_named(arguments: &[OsString]) -> Option<Result<Exit>> {
    let (name, arguments) = arguments.get(1..)?.split_first()?;
    let (_, run) = ADAPTERS.iter().filter_map(|adapter| adapter.wrapper()).find(|(own, _)| name == *own)?;
    Some(run(arguments))
}

/// A session that every adapter has been installed in.
pub fn start(settings: &protocol::TestSettings) -> Result<Session> {
    let mut session = Session::create(settings)?;
    ADAPTERS.iter().try_for_each(|adapter| adapter.install(&mut session))?;
    Ok(session)
}

/// As `start`, for commands that dobara does not run, and so cannot fail.
pub fn start_unwatched(settings: &protocol::TestSettings) -> Result<Session> {
    let mut session = Session::create(settings)?;
    ADAPTERS.iter().try_for_each(|adapter| adapter.install_unwatched(&mut session))?;
    Ok(session)
}

/// All that the adapters have yet to tell, in order. An adapter's error becomes a notice, since the tests have run.
pub fn collect(session: &Session) -> Vec<Record> {
    let results = std::iter::once(session.records()).chain(ADAPTERS.iter().map(|adapter| adapter.collect(session)));
    let or_notice = |error| vec![Record::Notice { text: format!("cannot read the tests' results: {error:#}") }];
    let mut told = session.told();
    let is_new = |record: &Record| told.iter().position(|old| old == record).map(|at| told.remove(at)).is_none();
    results.flat_map(|records| records.unwrap_or_else(or_notice)).filter(is_new).collect()
}
