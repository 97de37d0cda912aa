//! The items of a batch are runs like any other, although they are in one process.

use super::Site;

fn a_lock_holds_between_the_items_of_one_batch_and_of_two(site: &Site) {
    let steps = "append trace echo in, sleep 0.02, append trace echo out, true {}";
    let batches = [(); 2].map(|()| site.call("--each - -j 3 --lock").steps(steps).input("a\n".repeat(8)).spawn());
    batches.into_iter().for_each(|batch| drop(batch.finish().code(0).stderr("")));
    assert_eq!(site.scratch.read("trace"), "in\nout\n".repeat(16));
    let status = site.status();
    assert!(status["running"] == 0 && status["queued"] == 0 && status["failed_runs"] == 0, "{status}");
}

on_both_stores!(a_lock_holds_between_the_items_of_one_batch_and_of_two);

#[cfg(unix)]
#[test]
#[ignore = "needs redis-server"]
fn items_pass_their_connection_to_redis_on() {
    let site = Site::on_redis();
    site.redis().query::<()>(&["CONFIG", "RESETSTAT"]);
    site.call("--each - -j 2 --breaker 3").steps("true").input("a\n".repeat(40)).run().code(0);
    let statistics: String = site.redis().query(&["INFO", "stats"]);
    let connections = statistics.lines().find_map(|line| line.strip_prefix("total_connections_received:")).unwrap();
    assert!(connections.parse::<u32>().unwrap() < 10, "{connections}");
}
