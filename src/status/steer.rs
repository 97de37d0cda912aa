//! `pause` and `reset`.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::names::{is_unknown, names_by_likeness, refuse_unknown};
use crate::report::terminal::print_message;
use crate::run::cache::SHARED_NAME;
use crate::spelling::misspelt;
use crate::store::{BlobKind, Lease, Location, Name, Warn};
use crate::text::printable;

/// A name may be paused before its first run. If the name looks like a slip for another, whose job goes on, the pause
/// is stored but is no success.
pub async fn pause(name: &Name, location: &Location, span: Option<Duration>) -> Result<()> {
    let is_new = is_unknown(name, location).await;
    let others = if is_new { names_by_likeness(name, location).await? } else { Vec::new() };
    location.open(name, Lease::default(), warn())?.transact(|record, _, now| record.pause(span, now)).await?;
    let notice = format!("paused {name}, a name that has not run in {location}");
    let is_slip_for = |other: &&Name| {
        let other = other.as_str().to_ascii_lowercase().replace('_', "-");
        misspelt(name.as_str(), std::iter::once(other.as_str())).is_some()
    };
    if let Some(meant) = others.iter().find(is_slip_for) {
        bail!("{notice}; did you mean '{meant}'?");
    }
    if is_new {
        print_message(&format!("{notice}; `dobara status` lists the names"));
    }
    Ok(())
}

pub async fn reset(name: &Name, location: &Location) -> Result<()> {
    let lease = Lease::default();
    let mut had_state = !is_unknown(name, location).await;
    if had_state {
        let store = location.open(name, lease, warn())?;
        let forget = store.transact(|record, claims, _| {
            record.end_dead_runs(claims);
            record.reset();
        });
        forget.await?;
    }
    for kind in BlobKind::ALL {
        had_state |= location.blobs(name, kind, lease.length).clear().await?;
    }
    if had_state || name.as_str() == SHARED_NAME {
        return Ok(());
    }
    refuse_unknown(name, location).await
}

fn warn() -> Warn {
    Rc::new(|warning| print_message(&format!("warning: {}", printable(&warning))))
}
