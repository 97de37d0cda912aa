//! Blobs on a Redis server.
//!
//! The hash `output` or `cache` holds the bytes by key. A second hash, with `-index` after that name, holds when each
//! was stored, when it expires and its size, and in the field `room` how much may be stored before the next sweep. Both
//! expire with their last blob. The lock on a key is a lease.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use redis::{FromRedisValue, Pipeline, ToRedisArgs};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::protocol::key_stem;
use super::server::{RedisConnection, RedisServer};
use crate::policy::{MAX_DURATION, millis};
use crate::store::{Blob, BlobKind, Blobs, Name};

const SCRIPT: &str = include_str!("blobs.lua");
/// The extra time that a call may take if it carries a blob.
const TRANSFER_TIME: Duration = Duration::from_secs(2);

pub struct RedisBlobs {
    server: RedisServer,
    connection: Mutex<RedisConnection>,
    hash: String,
    kind: BlobKind,
    me: String,
    lease: Duration,
    /// Dropping the set ends its task.
    renewer: RefCell<JoinSet<()>>,
}

impl RedisBlobs {
    pub fn new(server: &RedisServer, name: &Name, kind: BlobKind, lease: Duration) -> Self {
        Self {
            server: server.clone(),
            connection: Mutex::new(RedisConnection::to(server)),
            hash: format!("{}{}", key_stem(name), kind.as_str()),
            kind,
            me: format!("{:016x}", super::random()),
            lease,
            renewer: RefCell::default(),
        }
    }

    fn hashes(&self) -> [String; 2] {
        [self.hash.clone(), format!("{}-index", self.hash)]
    }

    fn script(&self, operation: &str, key: &str, arguments: impl ToRedisArgs) -> Pipeline {
        let mut command = redis::pipe();
        command.cmd("EVAL").arg(SCRIPT).arg(3).arg(&self.hashes()).arg(format!("{}-lock:{key}", self.hash));
        command.arg(operation).arg(key).arg(arguments);
        command
    }

    async fn call<T: FromRedisValue>(&self, command: &Pipeline, extra_time: Duration) -> Result<T> {
        self.connection.lock().await.call(command, extra_time).await
    }
}

#[async_trait(?Send)]
impl Blobs for RedisBlobs {
    async fn get(&self, key: &str, max_age: Duration) -> Result<Option<Blob>> {
        let found: Option<(u64, Vec<u8>)> = self.call(&self.script("get", key, millis(max_age)), TRANSFER_TIME).await?;
        Ok(found.map(|(age, bytes)| Blob { bytes, age: Duration::from_millis(age) }))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, lifetime: Duration) -> Result<()> {
        let (most, trimmed) =
            ((self.kind.max_count(), BlobKind::MAX_TOTAL_BYTES), (self.kind.trimmed_count(), BlobKind::TRIMMED_BYTES));
        let sweeps = (millis(BlobKind::SWEEP_INTERVAL), most, trimmed, BlobKind::BLOBS_PER_STORE);
        let arguments = (bytes, millis(lifetime.min(MAX_DURATION)), sweeps);
        self.call(&self.script("put", key, arguments), TRANSFER_TIME).await
    }

    async fn clear(&self) -> Result<bool> {
        Ok(self.call::<u64>(redis::pipe().cmd("DEL").arg(&self.hashes()), Duration::ZERO).await? > 0)
    }

    async fn try_lock(&self, key: &str) -> Result<bool> {
        let command = self.script("lock", key, (&self.me, millis(self.lease)));
        let is_locked: bool = self.call(&command, Duration::ZERO).await?;
        if is_locked {
            let (mut connection, interval) = (RedisConnection::to(&self.server), self.lease / 4);
            self.renewer.borrow_mut().spawn(async move {
                loop {
                    tokio::time::sleep(interval).await;
                    // At worst the lease lapses, and another caller makes the same call.
                    let _ = connection.call::<()>(&command, Duration::ZERO).await;
                }
            });
        }
        Ok(is_locked)
    }

    async fn unlock(&self, key: &str) {
        self.renewer.take();
        // If this fails, the lease lapses.
        let _ = self.call::<()>(&self.script("unlock", key, &self.me), Duration::ZERO).await;
    }
}
