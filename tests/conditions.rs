//! The five condition flags, on exit codes, signals and output.

use crate::harness::Scratch;

/// The exit status, and how many of three attempts were made.
fn judged(flags: &str, script: &str) -> (i32, usize) {
    let dir = Scratch::new();
    let ran = dir.dobara(&format!("-n 3 --delay 0 --log log {flags}")).script(script).run();
    (ran.status.code().unwrap(), dir.events("log", "attempt").len())
}

#[test]
fn codes_decide_success_and_retries() {
    assert_eq!(judged("--retry-on 1,75-78", "exit 76"), (76, 3));
    assert_eq!(judged("--retry-on 1 --retry-on 2", "exit 2"), (2, 3));
    assert_eq!(judged("--retry-on 1,75-78", "exit 2"), (2, 1));
    assert_eq!(judged("--retry-on any --stop-on 2", "exit 2"), (2, 1));
    assert_eq!(judged("--success-on 2", "exit 2"), (0, 1));
    assert_eq!(judged("--success-on 2", "exit 0"), (0, 1));
    assert_eq!(judged("--fail-on 0 --retry-on 9", "exit 0"), (1, 3));
    assert_eq!(judged("--until 1-255", "[ $DOBARA_ATTEMPT != 2 ]"), (0, 2));
    assert_eq!(judged("--until 5 --retry-on 9", "exit 4"), (4, 3));
    assert_eq!(judged("--retry-on transient", "exit 75"), (75, 3));
}

#[test]
fn signals_match_by_name_and_as_a_shell_counts_them() {
    for (flags, attempts) in [
        ("", 3),
        ("--retry-on signal", 3),
        ("--retry-on 137", 3),
        ("--retry-on signal:TERM", 1),
        ("--stop-on signal:KILL", 1),
    ] {
        assert_eq!(judged(flags, "kill -KILL $$"), (137, attempts), "{flags}");
    }
}

#[test]
fn a_timeout_is_retried_unless_stopped() {
    assert_eq!(judged("--retry-on 3 -t 50ms", "exec sleep 600"), (124, 3));
    assert_eq!(judged("--stop-on timeout -t 50ms", "exec sleep 600"), (124, 1));
}

#[test]
fn output_conditions_work_in_all_five_flags() {
    assert_eq!(judged("--retry-on stderr:busy", "echo busy >&2; exit 2"), (2, 3));
    assert_eq!(judged("--retry-on stderr:busy", "echo busy; exit 2"), (2, 1));
    assert_eq!(judged("--retry-on stdout:busy", "echo busy >&2; exit 2"), (2, 1));
    assert_eq!(judged("--stop-on output:denied", "echo denied >&2; exit 2"), (2, 1));
    assert_eq!(judged("--success-on 'output:already exists'", "echo it already exists; exit 2"), (0, 1));
    assert_eq!(judged("--fail-on stdout:ERROR", "echo ERROR"), (1, 3));
    assert_eq!(judged("--until stdout:a2 --until stderr:b", "echo a$DOBARA_ATTEMPT; echo b >&2"), (0, 2));
    assert_eq!(judged("--until stdout:ready", "echo ready; exit 2"), (2, 3));
}

#[test]
fn a_pattern_matches_awkward_output() {
    for printed in [
        r"printf '\377\376\nerror: a\377b, c\n'",
        r"printf '\033[1;31merror\033[0m: a-b, c\033[K\n'",
        r"printf 'first\r\nerror: a-b, c\r\n'",
        r"printf 'err'; sleep 0.05; printf 'or: a-b, c'",
    ] {
        assert_eq!(judged("--success-on 'stdout:^error: a.b, c$'", &format!("{printed}; false")), (0, 1), "{printed}");
    }
    assert_eq!(judged(r"--success-on 'stdout:a\sb'", r"printf 'x\na\nb\ny\n'; false"), (1, 3));
}

#[test]
fn matched_output_is_still_live_and_unchanged() {
    let dir = Scratch::new();
    let mut running = dir
        .dobara("--fail-on output:never")
        .script(r"printf '\033[1m\377part'; printf err >&2; read go || true")
        .open_stdin()
        .spawn();
    running.stdout.wait_for("part");
    running.stderr.wait_for("err");
    running.stdin = None;
    assert_eq!(running.finish().code(0).bytes, b"\x1b[1m\xffpart");
}

#[test]
fn streams_that_share_a_log_keep_their_order() {
    let script = "for n in 1 2 3 4 5; do echo o$n; echo e$n >&2; done";
    let ran = Scratch::new().sh(&format!("dobara --retry-on transient -c '{script}' 2>&1")).run();
    ran.stdout("o1\ne1\no2\ne2\no3\ne3\no4\ne4\no5\ne5\n");
}
