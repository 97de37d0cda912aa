//! A batch whose stdout is a file, or is closed.

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

#[test]
fn a_write_that_fails_halfway_leaves_whole_results_only() {
    let dir = Scratch::new();
    dir.write("list", "a\nb\nc\nd\n");
    // The journal is under the same limit, which is 16 or 32 KiB by the shell.
    let each = "dobara --each list -j 1 --journal done -- helper repeat 10000 print {} >> out";
    dir.sh(&format!("ulimit -f 32; {each}")).run().code(125).stderr_has("cannot write to stdout");
    assert!([10000, 30000].contains(&dir.read("out").len()));
    dir.sh(each).run().code(0);
    assert!(dir.read("out") == ["a", "b", "c", "d"].map(|item| item.repeat(10000)).concat());
}

#[test]
fn results_that_share_a_failed_write_are_all_taken_back_and_made_again() {
    let result = |path: &str| format!("{path:>2999}\n");
    let (dir, server) = (Scratch::new(), Server::start(move |request| Reply::ok(result(&request.target))));
    dir.write("list", super::numbers(40));
    let each = format!("dobara http --each list -j 8 --keep-order --journal done '{}' >> out", server.url("/{}"));
    dir.sh(&format!("ulimit -f 64; {each}")).run().code(125).stderr_has("cannot write to stdout");
    dir.sh(&each).run().code(0);
    assert!(dir.read("out") == dir.read("list").lines().map(|item| result(&format!("/{item}"))).collect::<String>());
}

#[test]
fn a_resume_removes_the_part_of_a_result_that_a_kill_left_but_nothing_of_another_program() {
    for (length, kept) in [(8192, 4), (8200, 8200)] {
        let dir = Scratch::new();
        let each = |list: &str| dir.dobara("--each - --journal done").steps("echo {}").input(list);
        each("one").stdout_to(dir.append("out")).run().code(0);
        let inode = std::os::unix::fs::MetadataExt::ino(&dir.path("out").metadata().unwrap());
        let begun = serde_json::json!({"v": 2, "event": "output", "inode": inode, "from": 4, "to": 9000});
        dir.write("done", format!("{}{begun}\n", dir.read("done")));
        dir.append("out").set_len(length).unwrap();
        each("one\ntwo").stdout_to(dir.append("out")).run().code(0);
        assert_eq!(&dir.read("out")[kept..], "two\n");
    }
}

#[test]
fn a_closed_stdout_is_refused() {
    let dir = Scratch::new();
    dir.sh("dobara --each - --journal done -- touch >&-").input("ran").run().refused("stdout is closed");
    assert_eq!(dir.list("."), "");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs strace"]
fn the_journal_says_done_only_after_the_output_is_synced() {
    for (output, synced) in [(">> out", "/out>"), ("-o files/{}", "/files/a>")] {
        let dir = Scratch::new();
        let traced = "strace -f -y -s 40 -e trace=write,fsync,fdatasync -o trace";
        dir.sh(&format!("{traced} dobara --each - --journal done {output} -- echo")).input("a").run().code(0);
        let trace = dir.read("trace");
        let position = |parts: [&str; 2]| trace.lines().position(|line| parts.iter().all(|part| line.contains(part)));
        assert!(position(["sync(", synced]).unwrap() < position(["write(", r#"event\":\"item"#]).unwrap(), "{trace}");
    }
}

#[test]
fn a_resume_is_refused_if_the_shell_has_emptied_the_earlier_results() {
    let dir = Scratch::new();
    let each = |list: &str, to: &str| dir.sh(&format!("dobara --each - --journal done -- echo {to}")).input(list).run();
    each("a", "> out").code(0);
    for _ in 0..2 {
        each("a\nb", "> out").refused("> has emptied").stderr_has("use >>").stderr_has("a new journal");
    }
    each("a\nb", ">> out").code(0);
    each("a\nb\nc", "> other").code(0);
    assert_eq!([dir.read("out"), dir.read("other")], ["b\n", "c\n"]);
    for _ in 0..2 {
        dir.sh("dobara --each - --journal silent -- true > empty").input("a").run().code(0);
    }
}

#[test]
fn the_advice_to_resume_into_a_file_is_to_append() {
    let dir = Scratch::new();
    let each = dir.dobara("--each - --journal done").steps("touch {}, sleep 600").input("began");
    let running = each.stdout_to(dir.create("out")).spawn();
    dir.wait_for("began");
    running.signal(nix::sys::signal::Signal::SIGTERM);
    running.finish().stderr_has("to resume, with >>");
}
