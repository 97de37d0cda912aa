//! The items of a batch are runs like any other, although they are in one process.

use super::Site;

fn a_slot_is_shared_by_the_items_of_one_batch_and_of_two(site: &Site) {
    let steps = "append trace echo in, sleep 0.02, append trace echo out, true {}";
    let batches =
        [(); 2].map(|()| site.call("--each - -j 3 --concurrency 1").steps(steps).input("a\n".repeat(8)).spawn());
    batches.into_iter().for_each(|batch| drop(batch.finish().code(0).stderr("")));
    assert_eq!(site.scratch.read("trace"), "in\nout\n".repeat(16));
    let status = site.status();
    assert!(status["running"] == 0 && status["queued"] == 0 && status["failed_runs"] == 0, "{status}");
}

fn a_lock_keeps_two_batches_apart_and_lets_the_items_of_one_overlap(site: &Site) {
    let steps = "touch began-{}, await go";
    let first = site.call("--each - --lock --journal done").steps(steps).input("a\nb\n").spawn();
    ["began-a", "began-b"].into_iter().for_each(|file| site.scratch.wait_for(file));
    let second = |flags: &str| site.call(&format!("--each - --lock --journal done {flags}")).steps(steps).input("c\n");
    second("").run().code(75).stderr_has("already running");
    second("--rejected-exit 0").run().code(0);
    site.scratch.write("go", "");
    first.finish().code(0);
    assert!(!site.scratch.exists("began-c"));
}

fn status_min_interval_and_show_change_describe_the_whole_batch(site: &Site) {
    let each = |list: &str| {
        let call = site.call("--each - -j 1 --min-interval 1h --show change");
        call.steps("append trace echo ran, exit {}").input(list).run()
    };
    each("3\n0\n").code(123).stderr_has("1 of 2 items failed");
    let status = site.status();
    assert!(status["last_run"]["exit_code"] == 123 && status["failed_runs"] == 1, "{status}");
    assert!(status["last_success"].is_null(), "{status}");
    each("3\n0\n").code(123).stderr("");
    each("0\n0\n").code(0).stderr_has("succeeded after failing");
    each("0\n0\n").code(0).stderr_lacks("succeeded");
    assert_eq!(site.scratch.read("trace").lines().count(), 6);
    assert_eq!(site.dobara("status x --runs --json").run().json().as_array().unwrap().len(), 3);
}

on_both_stores!(
    a_slot_is_shared_by_the_items_of_one_batch_and_of_two,
    a_lock_keeps_two_batches_apart_and_lets_the_items_of_one_overlap,
    status_min_interval_and_show_change_describe_the_whole_batch,
);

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
