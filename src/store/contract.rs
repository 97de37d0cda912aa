//! What every store must do. Each handle stands for a process, and dropping one is its death.

#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../../tests/harness"]
mod harness {
    mod closed_port;
    #[cfg_attr(windows, path = "shared_redis.rs")]
    pub mod redis;
    mod waiting;
}

use std::cell::RefCell;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use tokio::time::timeout;

use super::*;

const PATIENCE: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(100);

enum Backing {
    Directory(tempfile::TempDir),
    Redis(harness::redis::Redis),
}

struct Fixture {
    backing: Backing,
    location: Location,
    warnings: Rc<RefCell<Vec<String>>>,
}

impl Fixture {
    fn new(backing: Backing) -> Self {
        let location = match &backing {
            Backing::Directory(directory) => Location::parse(directory.path().as_os_str()),
            Backing::Redis(server) => Location::parse(server.url().as_ref()),
        };
        Self { backing, location: location.unwrap(), warnings: Rc::default() }
    }

    fn warn(&self) -> Warn {
        let warnings = Rc::clone(&self.warnings);
        Rc::new(move |warning| warnings.borrow_mut().push(warning))
    }

    fn open(&self, name: &str) -> Box<dyn Store> {
        let lease = Lease { length: Duration::from_secs(2), ..Lease::default() };
        self.location.open(&Name::new(name).unwrap(), lease, self.warn()).unwrap()
    }

    async fn holding(&self, claim: Claim) -> Box<dyn Store> {
        let store = self.open("x");
        store.transact(|_, claims, _| claims.acquire(claim)).await.unwrap();
        store
    }

    fn plant(&self, text: &str) {
        match &self.backing {
            Backing::Directory(directory) => std::fs::write(directory.path().join("x.json"), text).unwrap(),
            Backing::Redis(server) => server.query(&["HSET", "dobara:v1:{x}:record", "json", text]),
        }
    }

    fn stored(&self) -> String {
        match &self.backing {
            Backing::Directory(directory) => std::fs::read_to_string(directory.path().join("x.json")).unwrap(),
            Backing::Redis(server) => server.query(&["HGET", "dobara:v1:{x}:record", "json"]),
        }
    }
}

async fn count(store: &dyn Store, claim: Claim) -> usize {
    store.transact(|_, claims, _| claims.count(claim)).await.unwrap()
}

async fn bump(store: &dyn Store) -> Result<()> {
    store.transact(|record, _, _| record.count_rejection()).await
}

/// Waits in the queue for the only slot, and takes it.
async fn queue_for_slot(store: &dyn Store) {
    let try_to_enter = |_: &mut Record, claims: &mut dyn Claims, _| {
        let free = !claims.at_least(Claim::Slot, 1) && !claims.at_least(Claim::SlotQueue, 1);
        if free {
            claims.release(Claim::SlotQueue);
        }
        claims.acquire(if free { Claim::Slot } else { Claim::SlotQueue });
        free
    };
    while !store.transact(try_to_enter).await.unwrap() {
        store.wait_in(Claim::SlotQueue).await;
    }
}

async fn no_update_is_lost(fixture: &Fixture) {
    join_all((0..20).map(|_| async {
        let store = fixture.open("x");
        for _ in 0..10 {
            bump(&*store).await.unwrap();
        }
    }))
    .await;
    assert_eq!(fixture.open("x").transact(|record, _, _| record.rejected).await.unwrap(), 200);
}

async fn a_transaction_sees_what_others_did_since_its_last(fixture: &Fixture) {
    let (one, other) = (fixture.open("x"), fixture.open("x"));
    let look = || one.transact(|record, claims, _| (record.rejected, claims.at_least(Claim::Probe, 1)));
    assert_eq!(look().await.unwrap(), (0, false));
    other.transact(|_, claims, _| claims.acquire(Claim::Probe)).await.unwrap();
    assert_eq!(look().await.unwrap(), (0, true));
    bump(&*other).await.unwrap();
    assert_eq!(look().await.unwrap(), (1, true));
}

async fn the_store_supplies_the_time(fixture: &Fixture) {
    let before = Moment::from(SystemTime::now()).minus(GLANCE);
    let now = fixture.open("x").transact(|_, _, now| now).await.unwrap();
    assert!((before..Moment::from(SystemTime::now()).plus(GLANCE)).contains(&now));
}

async fn claims_are_counted_by_kind_and_name(fixture: &Fixture) {
    let (one, _other) = (fixture.holding(Claim::Slot).await, fixture.holding(Claim::Slot).await);
    one.transact(|_, claims, _| claims.acquire(Claim::Slot)).await.unwrap();
    let onlooker = fixture.open("x");
    assert_eq!((count(&*one, Claim::Slot).await, count(&*onlooker, Claim::Slot).await), (3, 3));
    assert_eq!(count(&*onlooker, Claim::Probe).await, 0);
    assert_eq!(count(&*fixture.open("y"), Claim::Slot).await, 0);
    one.transact(|_, claims, _| claims.release(Claim::Slot)).await.unwrap();
    assert_eq!(count(&*onlooker, Claim::Slot).await, 2);
    one.transact(|_, claims, _| claims.release_all()).await.unwrap();
    assert_eq!(count(&*onlooker, Claim::Slot).await, 1);
}

async fn a_queue_counts_only_those_ahead(fixture: &Fixture) {
    let (first, second) = (fixture.holding(Claim::CallQueue).await, fixture.holding(Claim::CallQueue).await);
    first.transact(|_, claims, _| claims.acquire(Claim::CallQueue)).await.unwrap();
    for (store, ahead) in [(first, 0), (second, 1), (fixture.open("x"), 2)].iter() {
        assert_eq!(count(&**store, Claim::CallQueue).await, *ahead);
    }
}

async fn waiters_are_served_in_order(fixture: &Fixture) {
    let holder = fixture.holding(Claim::Slot).await;
    let mut waiters = Vec::new();
    for _ in 0..12 {
        waiters.push(fixture.holding(Claim::SlotQueue).await);
    }
    let served = RefCell::new(Vec::new());
    let all = join_all(waiters.iter().enumerate().rev().map(async |(place, waiter)| {
        queue_for_slot(&**waiter).await;
        served.borrow_mut().push(place);
        waiter.transact(|_, claims, _| claims.release_all()).await.unwrap();
    }));
    tokio::pin!(all);
    assert!(timeout(GLANCE, &mut all).await.is_err());
    assert!(served.borrow().is_empty());
    holder.transact(|_, claims, _| claims.release_all()).await.unwrap();
    all.await;
    assert_eq!(*served.borrow(), Vec::from_iter(0..12));
}

async fn death_frees_a_slot_and_a_place(fixture: &Fixture) {
    let dying = (fixture.holding(Claim::Slot).await, fixture.holding(Claim::SlotQueue).await);
    let waiter = fixture.open("x");
    assert!(timeout(GLANCE, queue_for_slot(&*waiter)).await.is_err());
    drop(dying);
    queue_for_slot(&*waiter).await;
    assert_eq!(count(&*waiter, Claim::Slot).await, 1);
}

async fn a_living_holder_keeps_its_slot(fixture: &Fixture) {
    let holder = fixture.holding(Claim::Slot).await;
    assert!(timeout(Duration::from_millis(2500), holder.lost()).await.is_err());
    assert_eq!(count(&*fixture.open("x"), Claim::Slot).await, 1);
}

async fn status_lists_records_and_claims(fixture: &Fixture) {
    let _holders = (fixture.holding(Claim::Slot).await, fixture.holding(Claim::SlotQueue).await);
    bump(&*fixture.open("../a {b}*")).await.unwrap();
    count(&*fixture.open("only looked at"), Claim::Slot).await;
    let entries = fixture.location.read_statuses(None).await.unwrap();
    let statuses = entries.iter().map(|found| (found.name.as_str(), found.status.as_ref().unwrap().as_ref().unwrap()));
    let rows: Vec<_> = statuses.map(|(name, s)| (name, s.record.rejected, s.running, s.queued)).collect();
    assert_eq!(rows, [("../a {b}*", 1, 0, 0), ("x", 0, 1, 1)]);
}

async fn garbage_is_set_aside_once(fixture: &Fixture) {
    for (round, garbage) in ["", "{\"v\": 1, \"brea"].into_iter().enumerate() {
        fixture.plant(garbage);
        let store = fixture.open("x");
        assert_eq!(store.transact(|record, _, _| record.clone()).await.unwrap(), Record::default());
        bump(&*store).await.unwrap();
        assert_eq!(fixture.warnings.borrow().len(), round + 1);
    }
}

async fn a_newer_format_is_left_alone(fixture: &Fixture) {
    fixture.plant(r#"{"v": 2}"#);
    assert!(bump(&*fixture.open("x")).await.unwrap_err().to_string().contains("newer dobara"));
    assert_eq!(fixture.stored(), r#"{"v": 2}"#);
}

async fn unknown_fields_are_ignored(fixture: &Fixture) {
    fixture.plant(r#"{"v": 1, "later": [1]}"#);
    bump(&*fixture.open("x")).await.unwrap();
    assert!(fixture.stored().contains(r#""rejected":1"#));
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn file() {
                let fixture = Fixture::new(Backing::Directory(tempfile::tempdir().unwrap()));
                timeout(PATIENCE, $test(&fixture)).await.unwrap();
            }

            #[tokio::test]
            #[ignore = "needs redis-server"]
            async fn redis() {
                let fixture = Fixture::new(Backing::Redis(harness::redis::Redis::start()));
                timeout(PATIENCE, $test(&fixture)).await.unwrap();
            }
        }
    )*};
}

on_every_store!(
    no_update_is_lost,
    a_transaction_sees_what_others_did_since_its_last,
    the_store_supplies_the_time,
    claims_are_counted_by_kind_and_name,
    a_queue_counts_only_those_ahead,
    waiters_are_served_in_order,
    death_frees_a_slot_and_a_place,
    a_living_holder_keeps_its_slot,
    status_lists_records_and_claims,
    garbage_is_set_aside_once,
    a_newer_format_is_left_alone,
    unknown_fields_are_ignored,
);
