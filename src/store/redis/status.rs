//! Reading many names for `status`, with plain commands that change nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use redis::Value;

use super::place;
use super::protocol::{PREFIX, key_stem};
use super::server::{RedisConnection, RedisServer};
use crate::policy::guards::{Claim, Moment, Record};
use crate::store::{Name, NameStatus, SeenClaims, StatusEntry, dead_runs, unreadable};

/// Few enough that one round trip stays far below its timeout.
const NAMES_PER_ROUND_TRIP: usize = 1000;
const LEASE_KEYS: [&str; 3] = ["slots", "slot-line", "call-line"];

/// Reads one name or all, in order.
pub async fn read_statuses(server: &RedisServer, only: Option<&Name>) -> Result<Vec<StatusEntry>> {
    let mut connection = RedisConnection::to(server);
    let names = match only {
        Some(name) => vec![name.clone()],
        None => names(&mut connection).await?.into_iter().collect(),
    };
    let mut entries = Vec::with_capacity(names.len());
    for batch in names.chunks(NAMES_PER_ROUND_TRIP) {
        let (seconds, micros) = connection.call(redis::pipe().cmd("TIME"), Duration::ZERO).await?;
        let now = Moment::from_micros(micros).plus(Duration::from_secs(seconds));
        let unexpired = format!("({}", now.micros() / 1000);
        let mut commands = redis::pipe();
        for stem in batch.iter().map(key_stem) {
            // The marks are read on both sides of the record, so that a run that begins or ends meanwhile is alive.
            let alive = redis::cmd("ZRANGEBYSCORE").arg(format!("{stem}runs")).arg(&unexpired).arg("+inf").clone();
            commands.add_command(alive.clone()).cmd("HGET").arg(format!("{stem}record")).arg("json").add_command(alive);
            for key in LEASE_KEYS {
                commands.cmd("ZCOUNT").arg(format!("{stem}{key}")).arg(&unexpired).arg("+inf");
            }
        }
        // A key of the wrong type must make only its own name unreadable.
        let replies: Vec<Value> = connection.call_all(commands.ignore_errors(), Duration::ZERO).await?;
        for (name, replies) in batch.iter().zip(replies.chunks(3 + LEASE_KEYS.len())) {
            entries.push(StatusEntry { name: name.clone(), status: parse(replies, &place(name, server), now) });
        }
    }
    Ok(entries)
}

fn parse(replies: &[Value], place: &str, now: Moment) -> Result<Option<NameStatus>> {
    let replies = Value::Array(replies.to_vec()).extract_error().with_context(|| format!("cannot read {place}"))?;
    let (before, json, after, slots, slot_queue, call_queue): (Vec<String>, Option<Vec<u8>>, Vec<String>, _, _, _) =
        redis::from_redis_value(replies).with_context(|| format!("cannot read {place}"))?;
    let record = json.as_deref().map(Record::parse).transpose().map_err(|problem| unreadable(place, &problem))?;
    let count = |claim| match claim {
        Claim::Slot => slots,
        Claim::SlotQueue => slot_queue,
        Claim::CallQueue => call_queue,
        Claim::Probe => 0,
    };
    let dead = dead_runs(record.as_ref(), |run| before.iter().chain(&after).any(|alive| alive.parse() == Ok(run)));
    Ok(NameStatus::of(record, &SeenClaims { count, dead }, now))
}

async fn names(connection: &mut RedisConnection) -> Result<BTreeSet<Name>> {
    let (mut names, mut cursor) = (BTreeSet::new(), 0u64);
    let name = |key: &Vec<u8>| {
        let tagged = str::from_utf8(key).ok()?.strip_prefix(PREFIX)?.strip_prefix('{')?;
        Name::from_escaped(tagged.split_once('}')?.0)
    };
    loop {
        let mut command = redis::pipe();
        command.cmd("SCAN").arg(cursor).arg("MATCH").arg(format!("{PREFIX}*")).arg("COUNT").arg(1000);
        let (next, keys): (u64, Vec<Vec<u8>>) = connection.call(&command, Duration::ZERO).await?;
        names.extend(keys.iter().filter_map(name));
        if next == 0 {
            return Ok(names);
        }
        cursor = next;
    }
}
