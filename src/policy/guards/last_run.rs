//! How the last run ended, which decides what `--show change` shows.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastRun {
    #[serde(rename = "last_run_failed")]
    pub failed: bool,
    /// A few fixed words, such as `exit 3`.
    #[serde(rename = "last_failure", skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overlap: Option<Overlap>,
}

/// Which run has kept another from getting a slot. That is no failure of the job, so it is remembered separately.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Overlap {
    Running,
    /// The last run blocked another, and then failed. A job that hangs every time is thus reported only once.
    Failed,
}

impl LastRun {
    /// Notes that a run failed in this way, or succeeded. Returns whether the run before it ended differently.
    pub(super) fn note_result(&mut self, failure: Option<&str>) -> bool {
        let failed = failure.is_some();
        let changed = failed != self.failed || (failed && failure != self.failure.as_deref());
        let overlap = (failed && self.overlap == Some(Overlap::Running)).then_some(Overlap::Failed);
        *self = Self { failed, failure: failure.map(String::from), overlap };
        changed
    }

    /// Notes that a run found no slot. Returns whether that has yet to be reported.
    pub fn note_overlap(&mut self) -> bool {
        self.overlap.replace(Overlap::Running).is_none()
    }
}
