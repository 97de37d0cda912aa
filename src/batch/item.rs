//! One item of a batch, from its line in the list to its record in the journal.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use super::journal::{ItemId, ItemRecord, MAX_REASON_CHARACTERS, Past};
use crate::event::RunResult;
use crate::exit::Exit;
use crate::output::spool::Spool;
use crate::policy::millis;
use crate::policy::outcome::OutcomeKind;
use crate::policy::record::{Fields, Record};
use crate::report::shown_item;
use crate::secrets::mask_fields;
use crate::secrets::names::suggests_secret;

/// The reason of an item that was in doubt until its check passed.
pub const FOUND_DONE: &str = "--done-if passed";

/// One line or row of the list.
pub struct ListItem {
    /// What identifies the item: its whole text, or what `--key` makes of it.
    pub text: String,
    /// `None` for a row that cannot be read.
    pub(super) record: Option<Rc<Record>>,
    pub(super) line: u64,
    /// Under `--journal`, 2 for the second line with this text, and so on.
    pub(super) occurrence: u32,
    pub(super) past: Past,
    /// How many requests that are unsafe to repeat may have had an effect. Earlier invocations' requests count as one.
    pub(super) unsettled_sends: Cell<u64>,
    /// The files that the item writes.
    pub(super) files: RefCell<Vec<PathBuf>>,
    /// The output file that a server named.
    pub(super) named_file: OnceCell<String>,
}

/// How an item's run ended.
pub struct ItemEnd {
    /// The status that the run would have had by itself.
    pub exit: Exit,
    pub result: RunResult,
    pub reason: String,
    pub attempts: u64,
    /// How the last attempt failed, if that ended the run.
    pub failure: Option<OutcomeKind>,
    /// `None` if no run could be made of the item.
    pub run_id: Option<String>,
}

pub(super) struct FinishedItem {
    pub item: ListItem,
    pub end: ItemEnd,
    /// The item is not done, but a server may have acted on it, so a resume will not send it again.
    pub is_in_doubt: bool,
    pub duration: Duration,
    pub output: Vec<Spool>,
}

impl ListItem {
    pub(super) fn new(text: String, record: Option<Rc<Record>>, line: u64, occurrence: u32, past: Past) -> Self {
        let unsettled_sends = Cell::new((past == Past::InDoubt).into());
        Self {
            text,
            record,
            line,
            occurrence,
            past,
            unsettled_sends,
            files: RefCell::default(),
            named_file: OnceCell::new(),
        }
    }

    pub(super) fn id(&self) -> ItemId {
        ItemId { item: self.text.clone(), occurrence: self.occurrence }
    }

    /// What the log calls the item. A cell does not look like a secret without its header, so a row that has one
    /// goes by its line. In JSON, the secret alone is masked.
    pub(super) fn name(&self) -> Cow<'_, str> {
        match self.record.as_deref() {
            Some(Record { text, fields: Fields::Cells(columns, _) })
                if *text == self.text && columns.names().any(suggests_secret) =>
            {
                format!("line {}", self.line).into()
            }
            _ if self.text.starts_with(['{', '[']) => mask_fields(&self.text).into(),
            _ => self.text.as_str().into(),
        }
    }

    /// What a message calls the item.
    pub(super) fn shown(&self) -> String {
        shown_item(&self.name())
    }

    /// For a message about one of its fields.
    pub(super) fn shown_with_line(&self) -> String {
        match self.record.as_ref().map(|record| &record.fields) {
            Some(Fields::Cells(..)) if self.name() != self.text => self.shown(),
            None | Some(Fields::None) => self.shown(),
            Some(_) => format!("{} (line {})", self.shown(), self.line),
        }
    }

    /// Whether an earlier invocation may have had the item acted on. Ask it before the first attempt.
    pub fn check_doubt(&self, is_idempotent: bool) -> bool {
        let is_in_doubt = self.past == Past::InDoubt || (self.past == Past::MaybeSent && !is_idempotent);
        self.unsettled_sends.set(is_in_doubt.into());
        is_in_doubt
    }
}

impl ItemEnd {
    /// The end of an item that was decided with no run.
    pub fn without_run(exit: Exit, result: RunResult, reason: String) -> Self {
        Self { exit, result, reason, attempts: 0, failure: None, run_id: None }
    }

    /// A fallback or a stale answer can give the status 0, but it does not do the item's work.
    pub fn is_done(&self) -> bool {
        self.exit == Exit::SUCCESS && matches!(self.result, RunResult::Success | RunResult::Skipped)
    }
}

impl FinishedItem {
    pub fn output_bytes(&self) -> u64 {
        self.output.iter().map(Spool::len).sum()
    }

    pub fn record(&self) -> ItemRecord {
        let Self { item, end, .. } = self;
        ItemRecord {
            id: item.id(),
            exit_code: end.exit.code(),
            result: end.result.name().into(),
            reason: end.reason.chars().take(MAX_REASON_CHARACTERS).collect(),
            attempts: end.attempts,
            duration_ms: millis(self.duration),
            run_id: end.run_id.clone(),
            in_doubt: self.is_in_doubt,
            file: item.named_file.get().cloned(),
        }
    }
}
