//! What scheduled jobs need: `--min-interval`, `--show change` and `pause`.

use serde_json::json;

use super::{Holder, Site, time_until};

fn only_a_recent_success_skips_a_run(site: &Site) {
    site.run("--min-interval 1h false").code(1);
    site.run("--min-interval 1h echo ran").code(0).stdout("ran\n");
    let success = site.status()["last_success"].clone();
    site.run("--min-interval 1h --log log echo ran").code(0).stdout("").stderr("");
    assert_eq!(site.scratch.column("log", "run", "result"), json!(["skipped"]));
    assert_eq!(site.status()["last_success"], success);
    site.run("--min-interval 1ms echo ran").code(0).stdout("ran\n");
}

fn a_waiter_is_skipped_if_the_holder_succeeds(site: &Site) {
    let holder = site.hold("--lock");
    let waiter = site.queue("--lock --queue 1 --min-interval 1h echo ran");
    holder.end(0).code(0);
    waiter.finish().code(0).stdout("");
}

fn only_a_change_is_shown(site: &Site) {
    for (code, shown) in [(0, ""), (3, "said\n"), (3, ""), (0, "said\n"), (0, "")] {
        let run = site.call("--show change").steps(&format!("echo said, exit {code}")).merged().run().code(code);
        assert_eq!((run.out.starts_with(shown), run.out.is_empty()), (true, shown.is_empty()), "{}", run.out);
    }
}

fn a_hung_job_is_reported_once_and_other_rejections_never(site: &Site) {
    let tick = || site.run("--lock --show change true").code(75);
    site.dobara("pause x").run().code(0);
    tick().stderr("");
    site.dobara("reset x").run().code(0);
    let _hung = site.hold("--lock");
    tick().stderr_has("already running");
    tick().stderr("");
}

fn a_tick_that_finds_the_lock_held_hides_no_failure(site: &Site) {
    let overlapped = |code| {
        let job = site.call("--lock --show change").steps("echo started, read, exit @LINE");
        let job = Holder(job.open_stdin().merged().spawn());
        site.wait_until("running", 1);
        let tick = site.run("--lock --show change true").code(75);
        (tick.err.contains("already running"), job.end(code).code(code).out.contains("started"))
    };
    assert_eq!(overlapped(3), (true, true));
    assert_eq!(overlapped(3), (false, false));
    assert_eq!(overlapped(0), (false, true));
    // A job that is only slow has not failed, and so does not recover.
    assert_eq!(overlapped(0), (true, false));
}

fn a_failure_that_differs_from_the_last_is_shown(site: &Site) {
    for (end, code, shown) in [
        ("exit 3", 3, true),
        ("exit 4", 4, true),
        ("exit 4", 4, false),
        #[cfg(unix)]
        ("kill $$", 143, true),
    ] {
        let run = site.call("--show change").script(&format!("echo said && {end}")).merged().run();
        assert_eq!((run.out.contains("said"), run.status.code().unwrap_or(143)), (shown, code), "{end}");
    }
    site.run("--show change --total-timeout 1s sleep 600").code(124).stderr_has("total timeout");
}

fn a_pause_rejects_every_run_until_reset_or_its_end(site: &Site) {
    site.dobara("pause x").run().code(0);
    site.run("--max-wait 1h echo ran").code(75).stdout("").stderr_has("paused until `dobara reset`");
    assert_eq!(json!([site.status()["breaker"], site.status()["retry_at"]]), json!(["paused", null]));
    site.dobara("reset x").run().code(0);
    site.run("true").code(0);

    site.dobara("pause x --for 2h").run().code(0).stderr("");
    site.run("true").code(75).stderr_has("paused for another");
    assert_eq!(time_until(&site.status()["retry_at"]).as_secs().div_ceil(3600), 2);
    site.dobara("pause x --for 100ms").run().code(0);
    site.wait_until("breaker", "closed");
    site.run("true").code(0);

    site.dobara("pause x").run().code(0);
    site.dobara("pause x --for 0").run().code(0);
    assert_eq!(site.status()["last_run"]["result"], "success");
    site.run("true").code(0);
}

fn a_pause_ends_a_run_at_its_next_retry(site: &Site) {
    site.call("-n 5").steps("echo tried, run dobara pause x, exit 6").run().code(6).stdout("tried\n");
}

on_both_stores!(
    only_a_recent_success_skips_a_run,
    a_waiter_is_skipped_if_the_holder_succeeds,
    only_a_change_is_shown,
    a_hung_job_is_reported_once_and_other_rejections_never,
    a_tick_that_finds_the_lock_held_hides_no_failure,
    a_failure_that_differs_from_the_last_is_shown,
    a_pause_rejects_every_run_until_reset_or_its_end,
    a_pause_ends_a_run_at_its_next_retry,
);
