//! Names that have no state, and the known names that may have been meant.

use anyhow::{Result, bail};

use crate::store::{Location, Name};

/// Whether the name has no state, which may be a typing mistake. A record that cannot be read is for a transaction to
/// set aside or refuse.
pub async fn is_unknown(name: &Name, location: &Location) -> bool {
    location.read_statuses(Some(name)).await.is_ok_and(|readings| readings.is_empty())
}

/// The names that have state, from the most like `name` to the least.
pub async fn names_by_likeness(name: &Name, location: &Location) -> Result<Vec<Name>> {
    let mut names: Vec<_> = location.read_statuses(None).await?.into_iter().map(|entry| entry.name).collect();
    names.sort_by_cached_key(|other| strsim::osa_distance(name.as_str(), other.as_str()));
    Ok(names)
}

pub const WRONG_STORE_REMEDY: &str = "run this as the job's user, and with the job's --state";

pub async fn refuse_unknown<T>(name: &Name, location: &Location) -> Result<T> {
    let remedy = match names_by_likeness(name, location).await?.first() {
        Some(nearest) => format!("the nearest name is '{nearest}'"),
        None => WRONG_STORE_REMEDY.into(),
    };
    bail!("nothing is recorded for {name} in {location}; {remedy}")
}
