//! The token of `--bearer-command`. The requests of a process share it, and one of them at a time runs the script.

mod script;

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::OsString;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use http::header::HeaderValue;
use tokio::sync::{Mutex, RwLock, RwLockReadGuard, SetOnce};

use crate::command::Launcher;
use crate::event::{Event, Listener};
use crate::http::fault::{Fault, FetchResult};
use crate::target::cache_key::CacheKey;
pub use script::ScriptControl;

/// A busy batch can use up a new token before one of its requests has had a turn with it.
const MAX_RESENDS: usize = 5;
/// If even a renewed token is refused, a batch must not run the script for every item.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);
const MAX_WAIT_FOR_REPLIES: Duration = Duration::from_secs(10);

pub struct BearerCommand {
    script: OsString,
    launcher: Launcher,
    /// `None` before the script has run, and from a 401 until it has run again.
    current: RefCell<Option<Rc<Token>>>,
    /// Held while the script runs.
    turn: Mutex<()>,
    /// How many runs of the script have ended by themselves.
    runs: Cell<u64>,
    /// Why the last run gave no token. The requests that waited for it fail with it.
    failure: RefCell<Option<String>>,
    /// Whether the script has ever given a token.
    has_worked: Cell<bool>,
    /// What is wrong with a script that has never worked, if running it again would not help.
    mistake: OnceCell<String>,
}

pub struct Token {
    pub header: HeaderValue,
    /// When this token replaced a refused one, if it did.
    renewed: Option<Instant>,
    /// A server has answered this token with something other than 401.
    accepted: SetOnce<()>,
    /// Each request that awaits its reply holds this lock for reading.
    in_use: RwLock<()>,
}

impl Token {
    /// A request holds the guard until its reply has come.
    pub async fn begin_use(&self) -> RwLockReadGuard<'_, ()> {
        self.in_use.read().await
    }

    pub fn mark_accepted(&self) {
        let _ = self.accepted.set(());
    }

    /// A 401 can overtake the replies to earlier requests, so those replies are awaited before the answer is no.
    async fn was_accepted(&self) -> bool {
        tokio::select! {
            biased;
            _ = self.accepted.wait() => {}
            _ = tokio::time::timeout(MAX_WAIT_FOR_REPLIES, self.in_use.write()) => {}
        }
        self.accepted.initialized()
    }
}

impl BearerCommand {
    pub fn new(script: OsString, launcher: Launcher) -> Self {
        let (current, turn, runs, failure, has_worked, mistake) = Default::default();
        Self { script, launcher, current, turn, runs, failure, has_worked, mistake }
    }

    pub fn is_unusable(&self) -> bool {
        self.mistake.get().is_some()
    }

    /// The script and its environment stand for the token, so that a cached answer outlives the token.
    pub fn add_to_key(&self, key: &mut CacheKey) -> Result<()> {
        key.add_each(
            "token script",
            self.launcher.script_words(&self.script).iter().map(|word| word.as_encoded_bytes()),
        );
        key.add_environment(&self.launcher.private_variables)
    }

    /// The current token. Without a token, runs the script, or waits for the request that is running the script.
    pub async fn token(&self, control: &ScriptControl, listener: &dyn Listener) -> FetchResult<Rc<Token>> {
        let runs_before = self.runs.get();
        let _turn = self.turn.lock().await;
        if let Some(token) = self.current.borrow().clone() {
            return Ok(token);
        }
        if let Some(why) = self.failure.borrow().clone().filter(|_| self.runs.get() > runs_before) {
            return Err(Fault::NoToken.error(why));
        }
        if let Some(why) = self.mistake.get() {
            return Err(anyhow!("{why}").into());
        }
        listener.emit(Event::Detail("running --bearer-command".into()));
        let printed = script::run(&self.script, &self.launcher, control, listener).await.inspect_err(|error| {
            if !self.has_worked.get() {
                self.mistake.get_or_init(|| format!("{error:#}"));
            }
        })?;
        self.runs.update(|runs| runs + 1);
        self.failure.replace(printed.clone().err());
        let header = printed.map_err(|why| Fault::NoToken.error(why))?;
        self.has_worked.set(true);
        let renewed = (self.runs.get() > 1).then(Instant::now);
        let token = Rc::new(Token { header, renewed, accepted: SetOnce::new(), in_use: RwLock::new(()) });
        self.current.replace(Some(Rc::clone(&token)));
        Ok(token)
    }

    /// Forgets a token that got a 401, unless another request has done so. False if a new token is unlikely to help.
    pub async fn expire(&self, refused: &Rc<Token>, resends: usize, is_retry: bool) -> bool {
        let has_expired = (refused.renewed.is_some() && refused.was_accepted().await) || resends == 0;
        if !has_expired || resends == MAX_RESENDS {
            return false;
        }
        let mut current = self.current.borrow_mut();
        if !current.as_ref().is_some_and(|current| Rc::ptr_eq(current, refused)) {
            return true;
        }
        let is_just_renewed = refused.renewed.is_some_and(|at| at.elapsed() < PAUSE_AFTER_REFUSAL);
        current.take_if(|_| refused.accepted.initialized() || !is_just_renewed || (is_retry && resends == 0)).is_some()
    }
}
