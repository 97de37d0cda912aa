//! What every store must do. Each handle stands for a process, and dropping one is its death.

#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../../tests/harness/redis.rs"]
mod server;

use std::cell::RefCell;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use tokio::time::timeout;

use super::*;

const PATIENCE: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(100);

enum Backing {
    Directory(tempfile::TempDir),
    Redis(server::Redis),
}

struct Bench {
    backing: Backing,
    location: Location,
    warnings: Rc<RefCell<Vec<String>>>,
}

impl Bench {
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

    async fn seated(&self, seat: Seat) -> Box<dyn Store> {
        let store = self.open("x");
        store.transact(|_, seats, _| seats.take(seat)).await.unwrap();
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

async fn count(store: &dyn Store, seat: Seat) -> usize {
    store.transact(|_, seats, _| seats.count(seat)).await.unwrap()
}

async fn bump(store: &dyn Store) -> Result<()> {
    store.transact(|record, _, _| record.count_rejection()).await
}

/// Waits in the line for the only slot, and takes it.
async fn queue_for_slot(store: &dyn Store) {
    let try_to_enter = |_: &mut Record, seats: &mut dyn Seats, _| {
        let free = !seats.at_least(Seat::Slot, 1) && !seats.at_least(Seat::SlotLine, 1);
        if free {
            seats.give(Seat::SlotLine);
        }
        seats.take(if free { Seat::Slot } else { Seat::SlotLine });
        free
    };
    while !store.transact(try_to_enter).await.unwrap() {
        store.wait_in(Seat::SlotLine).await;
    }
}

async fn no_update_is_lost(bench: &Bench) {
    join_all((0..20).map(|_| async {
        let store = bench.open("x");
        for _ in 0..10 {
            bump(&*store).await.unwrap();
        }
    }))
    .await;
    assert_eq!(bench.open("x").transact(|record, _, _| record.rejected).await.unwrap(), 200);
}

async fn a_transaction_sees_what_others_did_since_its_last(bench: &Bench) {
    let (one, other) = (bench.open("x"), bench.open("x"));
    let look = || one.transact(|record, seats, _| (record.rejected, seats.at_least(Seat::Probe, 1)));
    assert_eq!(look().await.unwrap(), (0, false));
    other.transact(|_, seats, _| seats.take(Seat::Probe)).await.unwrap();
    assert_eq!(look().await.unwrap(), (0, true));
    bump(&*other).await.unwrap();
    assert_eq!(look().await.unwrap(), (1, true));
}

async fn the_store_supplies_the_time(bench: &Bench) {
    let before = Moment::from(SystemTime::now()).minus(GLANCE);
    let now = bench.open("x").transact(|_, _, now| now).await.unwrap();
    assert!((before..Moment::from(SystemTime::now()).plus(GLANCE)).contains(&now));
}

async fn seats_are_counted_by_kind_and_name(bench: &Bench) {
    let (one, _other) = (bench.seated(Seat::Slot).await, bench.seated(Seat::Slot).await);
    one.transact(|_, seats, _| seats.take(Seat::Slot)).await.unwrap();
    let onlooker = bench.open("x");
    assert_eq!((count(&*one, Seat::Slot).await, count(&*onlooker, Seat::Slot).await), (3, 3));
    assert_eq!(count(&*onlooker, Seat::Probe).await, 0);
    assert_eq!(count(&*bench.open("y"), Seat::Slot).await, 0);
    one.transact(|_, seats, _| seats.give(Seat::Slot)).await.unwrap();
    assert_eq!(count(&*onlooker, Seat::Slot).await, 2);
    one.transact(|_, seats, _| seats.give_all()).await.unwrap();
    assert_eq!(count(&*onlooker, Seat::Slot).await, 1);
}

async fn a_line_counts_only_those_ahead(bench: &Bench) {
    let (first, second) = (bench.seated(Seat::CallLine).await, bench.seated(Seat::CallLine).await);
    first.transact(|_, seats, _| seats.take(Seat::CallLine)).await.unwrap();
    for (store, ahead) in [(first, 0), (second, 1), (bench.open("x"), 2)].iter() {
        assert_eq!(count(&**store, Seat::CallLine).await, *ahead);
    }
}

async fn waiters_are_served_in_order(bench: &Bench) {
    let holder = bench.seated(Seat::Slot).await;
    let mut waiters = Vec::new();
    for _ in 0..12 {
        waiters.push(bench.seated(Seat::SlotLine).await);
    }
    let served = RefCell::new(Vec::new());
    let all = join_all(waiters.iter().enumerate().rev().map(async |(place, waiter)| {
        queue_for_slot(&**waiter).await;
        served.borrow_mut().push(place);
        waiter.transact(|_, seats, _| seats.give_all()).await.unwrap();
    }));
    tokio::pin!(all);
    assert!(timeout(GLANCE, &mut all).await.is_err());
    assert!(served.borrow().is_empty());
    holder.transact(|_, seats, _| seats.give_all()).await.unwrap();
    all.await;
    assert_eq!(*served.borrow(), Vec::from_iter(0..12));
}

async fn death_frees_a_slot_and_a_place(bench: &Bench) {
    let dying = (bench.seated(Seat::Slot).await, bench.seated(Seat::SlotLine).await);
    let waiter = bench.open("x");
    assert!(timeout(GLANCE, queue_for_slot(&*waiter)).await.is_err());
    drop(dying);
    queue_for_slot(&*waiter).await;
    assert_eq!(count(&*waiter, Seat::Slot).await, 1);
}

async fn a_living_holder_keeps_its_slot(bench: &Bench) {
    let holder = bench.seated(Seat::Slot).await;
    assert!(timeout(Duration::from_millis(2500), holder.lost()).await.is_err());
    assert_eq!(count(&*bench.open("x"), Seat::Slot).await, 1);
}

async fn a_survey_lists_records_and_seats(bench: &Bench) {
    let _seated = (bench.seated(Seat::Slot).await, bench.seated(Seat::SlotLine).await);
    bump(&*bench.open("../a {b}*")).await.unwrap();
    count(&*bench.open("only looked at"), Seat::Slot).await;
    let surveys = bench.location.survey(None, &bench.warn()).await.unwrap();
    let rows: Vec<_> = surveys.iter().map(|s| (s.name.as_str(), s.record.rejected, s.running, s.queued)).collect();
    assert_eq!(rows, [("../a {b}*", 1, 0, 0), ("x", 0, 1, 1)]);
}

async fn garbage_is_set_aside_once(bench: &Bench) {
    for (round, garbage) in ["", "{\"v\": 1, \"brea"].into_iter().enumerate() {
        bench.plant(garbage);
        let store = bench.open("x");
        assert_eq!(store.transact(|record, _, _| record.clone()).await.unwrap(), Record::default());
        bump(&*store).await.unwrap();
        assert_eq!(bench.warnings.borrow().len(), round + 1);
    }
}

async fn a_newer_format_is_left_alone(bench: &Bench) {
    bench.plant(r#"{"v": 2}"#);
    assert!(bump(&*bench.open("x")).await.unwrap_err().to_string().contains("newer dobara"));
    assert_eq!(bench.stored(), r#"{"v": 2}"#);
}

async fn unknown_fields_survive(bench: &Bench) {
    bench.plant(r#"{"v": 1, "later": [1]}"#);
    bump(&*bench.open("x")).await.unwrap();
    assert!(bench.stored().contains(r#""rejected":1"#) && bench.stored().contains(r#""later":[1]"#));
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn file() {
                let bench = Bench::new(Backing::Directory(tempfile::tempdir().unwrap()));
                timeout(PATIENCE, $test(&bench)).await.unwrap();
            }

            #[tokio::test]
            #[ignore = "needs redis-server"]
            async fn redis() {
                let bench = Bench::new(Backing::Redis(server::Redis::start()));
                timeout(PATIENCE, $test(&bench)).await.unwrap();
            }
        }
    )*};
}

on_every_store!(
    no_update_is_lost,
    a_transaction_sees_what_others_did_since_its_last,
    the_store_supplies_the_time,
    seats_are_counted_by_kind_and_name,
    a_line_counts_only_those_ahead,
    waiters_are_served_in_order,
    death_frees_a_slot_and_a_place,
    a_living_holder_keeps_its_slot,
    a_survey_lists_records_and_seats,
    garbage_is_set_aside_once,
    a_newer_format_is_left_alone,
    unknown_fields_survive,
);
