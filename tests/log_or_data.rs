//! A log gets every attempt as it comes. Data gets the last attempt alone, and is never copied to a log.

use std::io::Read;

use crate::harness::server::{Reply, Server};
use crate::harness::{NULL_DEVICE, Noted, Scratch, TEMPORARY};

const SECOND_PASSES: &str = "echo try@DOBARA_ATTEMPT, fail-until 2";
const ALL_FAIL: &str = "echo try@DOBARA_ATTEMPT, false";

#[test]
fn a_pipe_gets_the_last_attempt_alone_and_stderr_only_the_size_of_the_rest() {
    let dir = Scratch::new();
    let ran = dir.dobara("--delay 0").steps(SECOND_PASSES).env("CI", "true").env("GITHUB_ACTIONS", "true").run();
    ran.code(0).stdout("try2\n").stderr_has("discarded 5 bytes").stderr_lacks("try1");
    dir.dobara("-q --delay 0").steps(SECOND_PASSES).merged().run().stdout("try1\ntry2\n");
    dir.dobara("-q --delay 0 --live").steps(SECOND_PASSES).run().stdout("try1\ntry2\n");
}

#[test]
fn data_gets_the_last_attempt_however_the_run_ends() {
    for (flags, code, last) in [
        ("-n 3 --delay 0", 1, "try3\n"),
        ("--delay 0 --stop-on 1", 1, "try1\n"),
        ("--delay 2h --max-delay 2h --jitter none --total-timeout 1h", 124, "try1\n"),
        ("--delay 0 --name job --breaker 2", 1, "try2\n"),
        ("--delay 0 --done-if 'helper true'", 0, ""),
        ("--delay 0 --done-if 'helper true' --hold-last", 0, "try1\n"),
        ("-n 2 --delay 0 --fallback 'helper echo spare'", 0, "spare\n"),
        ("-n 1 --fallback 'helper echo spare'", 0, "spare\n"),
        ("-n 2 --delay 0 --hold", 1, ""),
    ] {
        let dir = Scratch::new();
        dir.dobara(flags).steps(ALL_FAIL).run().code(code).stdout(last).stderr_lacks("try1");
        dir.dobara(&flags.replace("job", "other")).steps(ALL_FAIL).stdout_to(dir.create("report")).run().code(code);
        assert_eq!(dir.read("report"), last, "{flags}");
    }
}

#[test]
fn an_attempt_that_nothing_can_follow_is_not_held() {
    for attempts in [1, 2] {
        let dir = Scratch::new();
        let steps = format!("echo try@DOBARA_ATTEMPT, fail-until {attempts}, await go");
        let running = dir.dobara(&format!("-n {attempts} --delay 0")).steps(&steps).spawn();
        running.stdout.wait_for("try");
        dir.write("go", "");
        running.finish().code(0).stdout(&format!("try{attempts}\n"));
    }
}

#[test]
fn a_long_hold_is_explained_once() {
    let dir = Scratch::new();
    let server = Server::script([Reply::ok("event and more").cut_after(5).then_hang()]);
    let request = dir.dobara("http").arg(server.url("/")).spawn();
    let command = dir.dobara("").steps("echo early, await go").spawn();
    command.stderr.wait_for("--live");
    request.stderr.wait_for("to stream it, use -N");
    assert_eq!(command.stdout.text() + &request.stdout.text(), "");
    dir.write("go", "");
    assert_eq!(command.finish().code(0).stdout("early\n").err.lines().count(), 1);
}

#[test]
fn past_the_limit_a_pipe_gets_the_rest_and_the_attempt_is_the_last() {
    const LENGTH: u64 = (256 << 20) + 1;
    let (dir, (mut reader, pipe)) = (Scratch::new(), std::io::pipe().unwrap());
    let call = dir.dobara("--delay 0 --fallback 'touch fell'").steps(&format!("zeros {LENGTH}, await go, false"));
    let running = call.stdout_to(pipe).spawn();
    assert_eq!(std::io::copy(&mut reader.by_ref().take(LENGTH), &mut std::io::sink()).unwrap(), LENGTH);
    dir.write("go", "");
    running.finish().code(1).stderr_has("after 1 attempt").stderr_has("too long to hold");
    assert_eq!((std::io::read_to_string(reader).unwrap().len(), dir.exists("fell")), (0, false));
}

#[test]
fn a_command_finds_that_the_reader_of_its_held_output_has_gone() {
    let (dir, (reader, pipe)) = (Scratch::new(), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(dir.dobara("").steps("await-aloud never").stdout_to(pipe).run().stderr("").shell_status(), 141);
}

#[test]
fn output_that_cannot_be_spooled_is_passed_on_whole() {
    let dir = Scratch::new();
    let ran = dir.dobara("--delay 0").steps("seq 500000, false").env(TEMPORARY, "missing").run();
    let ran = ran.code(1).stderr_has("after 1 attempt");
    assert!(ran.out.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=500_000));
}

#[test]
fn the_null_device_is_not_held() {
    let null = std::fs::File::options().write(true).open(NULL_DEVICE).unwrap();
    let dir = Scratch::new();
    let call = dir.dobara("--delay 0").steps("zeros 3000000, fail-until 2").env(TEMPORARY, "missing");
    call.stdout_to(null).run().code(0).stderr_lacks("discarded");
}

#[test]
fn a_background_jobs_later_output_still_reaches_a_pipe() {
    let dir = Scratch::new();
    let mut running = dir.dobara("").steps("spawn note pid then await go then echo late, echo early").spawn();
    let _daemon = Noted::read(&dir, "pid");
    crate::harness::eventually("the run ends", || running.has_ended());
    dir.write("go", "");
    running.finish().code(0).stdout("early\nlate\n");
}

#[test]
fn show_never_hides_data() {
    let (dir, server) = (Scratch::new(), Server::script([Reply::ok("reply\n")]));
    let steps = &format!("stderr echo noise, {SECOND_PASSES}");
    dir.dobara("--delay 0 --show failure").steps(steps).run().code(0).stdout("try2\n").stderr("");
    dir.dobara("--delay 0 --name job --show change").steps(steps).stdout_to(dir.create("file")).run().stderr("");
    assert_eq!(dir.read("file"), "try2\n");
    dir.dobara("http --show failure").arg(server.url("/")).run().code(0).stdout("reply\n");
    dir.write("list", "a\nb\n");
    let batch = dir.dobara("--each list -j 1 --journal journal --show failure").steps("echo {}");
    batch.stdout_to(dir.append("replies")).run().code(0).stderr("");
    assert_eq!(dir.read("replies"), "a\nb\n");
}

#[test]
fn a_skipped_run_warns_of_the_file_that_the_shell_emptied() {
    let dir = Scratch::new();
    let call = |flags: &str| dir.dobara(&format!("--name job --min-interval 1h {flags} echo new"));
    call("").stdout_to(dir.create("file")).run().code(0).stderr("");
    for flags in ["", "-q --show failure"] {
        call(flags).stdout_to(dir.create("file")).run().code(0).stderr_has("warning").stderr_has("-o FILE");
    }
    call("").run().code(0).stderr("");
    call("-o kept").stdout_to(dir.create("file")).run().code(0).stderr("");
    #[cfg(unix)]
    call("").stdout_to(dir.append("file")).run().code(0).stderr("");
}

#[test]
fn data_reaches_neither_stderr_nor_a_monitor_but_does_reach_what_is_asked_for_by_name() {
    for flags in ["--hold", "-o dump", "--hold-last", ""] {
        let (dir, monitor) = (Scratch::new(), Server::start(|_| Reply::ok("OK")));
        let call = dir.dobara(&format!("-v -n 2 --delay 0 --retry-on auto --log log --log-tail 5 {flags} --ping"));
        let ran = call.arg(monitor.url("/key")).steps("echo row7: connection refused, stderr echo oops, false").run();
        ran.code(1).stderr_has("looks transient").stderr_has("discarded 25 bytes").stderr_lacks("row7");
        let ping = monitor.requests().last().unwrap().text();
        assert!(ping.contains("oops") && ping.contains("exit 1") && !ping.contains("row7"), "{flags}: {ping}");
        assert!(dir.read("log").contains("row7"), "{flags}");
    }
}

#[test]
fn a_replys_payload_reaches_neither_stderr_nor_a_monitor() {
    for (flags, reply, code) in [
        ("", Reply::ok("row7"), 0),
        ("-o dump", Reply::ok("row7"), 0),
        ("", Reply::ok("row7 and more").cut_after(6), 18),
        ("--fail-on body:row", Reply::ok("row7"), 1),
    ] {
        let (dir, monitor, server) = (Scratch::new(), Server::start(|_| Reply::ok("OK")), Server::script([reply]));
        let call = dir.dobara(&format!("http -n 1 {flags} --ping")).args([monitor.url("/key"), server.url("/")]);
        let ran = call.run().code(code).stderr_lacks("row7");
        assert_eq!(ran.err.contains("discarded"), code != 0, "{}", ran.err);
        let ping = monitor.requests().last().unwrap().text();
        assert!(ping.contains("200") && !ping.contains("row7"), "{flags}: {ping}");
    }
}

#[test]
fn a_long_reply_to_a_pipe_is_fetched_again() {
    let body = crate::stdin::varied(12_000_000);
    let server = Server::script([Reply::ok(&body).cut_after(10_000_000), Reply::ok(&body)]);
    assert!(Scratch::new().dobara("http --delay 0").arg(server.url("/")).run().code(0).bytes == body);
}

#[test]
#[cfg(unix)]
fn an_interrupt_gives_data_the_attempt_before_it() {
    use nix::sys::signal::Signal::SIGTERM;
    let dir = Scratch::new();
    let waiting = dir.dobara("--delays 1h").steps(ALL_FAIL).spawn();
    waiting.stderr.wait_for("retrying");
    waiting.interrupt(SIGTERM).stdout("try1\n");
    let running = dir.dobara("").steps("echo part, stderr echo ready, await never").spawn();
    running.stderr.wait_for("ready");
    running.interrupt(SIGTERM).stdout("part\n");
}

#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
mod job_logs {
    use std::os::fd::OwnedFd;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::net::UnixStream;

    use super::*;

    const LOG: &str = "try1\ntry2\n";
    const DATA: &str = "try2\n";

    /// The lines of a step, and what the runner reads. `JOB` is a command that passes on its second attempt.
    const STEPS: [(&str, &str); 12] = [
        ("JOB", LOG),
        ("sh nested", LOG),
        ("echo \"$(JOB)\"", DATA),
        ("echo \"$(sh nested)\"", DATA),
        ("echo \"$(sh nested 2>/dev/null)\"", DATA),
        ("JOB | cat", DATA),
        ("sh nested | cat", DATA),
        ("JOB >file; cat file", DATA),
        ("exec 3>&1 >file; JOB; cat file >&3", DATA),
        ("exec > >(cat); JOB", DATA),
        ("exec JOB > >(cat)", DATA),
        ("bash -c 'JOB >file'; cat file", DATA),
    ];

    fn job() -> String {
        format!("dobara -q --no-annotations --delay 0 -- helper {SECOND_PASSES}")
    }

    fn with_step(line: &str) -> Scratch {
        let dir = Scratch::new();
        dir.write("step", line.replace("JOB", &job()) + "\n");
        dir.write("nested", job() + "\ntrue\n");
        dir
    }

    /// A shell of this name starts the step with a pipe for each stream, and holds both as a runner does.
    fn run_under(runner: &str, start: &str, dir: &Scratch) -> String {
        let ((out, step_out), (err, step_err)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        dir.sh(&format!("ln -s \"$(command -v bash)\" {runner}")).run().code(0);
        // The runner keeps its own streams apart from the step's.
        let script = format!("exec 5>&1 6>&2 >/dev/null 2>&1; {start} >&5 2>&6 5>&- 6>&-; exit");
        let call = dir.program(dir.path(runner)).args(["-c", &script]).env("GITHUB_ACTIONS", "true");
        let running = call.stdout_to(step_out).stderr_to(step_err).spawn();
        let log = std::io::read_to_string(out).unwrap();
        assert_eq!(std::io::read_to_string(err).unwrap(), "");
        running.finish().code(0);
        log
    }

    #[test]
    fn only_the_stream_of_the_step_is_a_log() {
        for (runner, start) in [
            ("Runner.Worker", "bash -e step"),
            ("other-runner", "GITHUB_RUN_ID=7 bash -e step"),
            ("gitlab-runner", "env -u GITHUB_ACTIONS bash <<<': | eval \"export GITLAB_CI=true; . ./step\"; exit'"),
        ] {
            for (line, expected) in STEPS {
                assert_eq!(run_under(runner, start, &with_step(line)), expected, "{runner}: {line}");
            }
        }
    }

    #[test]
    #[ignore = "needs make and python3"]
    fn make_and_python_pass_a_log_on_unless_they_capture_it() {
        for (line, expected) in [
            ("make -s plain", LOG),
            ("make -s captured", DATA),
            ("python3 -c 'import os; os.system(\"sh nested\")'", LOG),
            ("python3 capture.py", DATA),
            ("exec python3 capture.py", DATA),
        ] {
            for runner in ["Runner.Worker", "other-runner"] {
                let dir = with_step(line);
                dir.write("Makefile", format!("plain:\n\t{0}\ncaptured:\n\techo $(shell {0})\n", job()));
                let capture = "print(subprocess.run(['sh', 'nested'], capture_output=True, text=True).stdout, end='')";
                dir.write("capture.py", format!("import subprocess\n{capture}\n"));
                assert_eq!(run_under(runner, "GITHUB_RUN_ID=7 bash -e step", &dir), expected, "{runner}: {line}");
            }
        }
    }

    #[test]
    #[ignore = "needs root and unshare"]
    fn a_step_in_a_container_has_no_parent() {
        for (line, expected) in STEPS {
            // The end of a container's first process kills the others, so it must wait for `cat`.
            let line = match line {
                "exec JOB > >(cat)" => continue,
                "exec > >(cat); JOB" => "exec > >(cat); JOB; exec >&-; wait $!",
                other => other,
            };
            let start = "unshare --pid --fork --mount-proc env GITLAB_CI=true bash -e step";
            assert_eq!(run_under("engine", start, &with_step(line)), expected, "{line}");
        }
    }

    #[test]
    fn the_journals_socket_is_a_log() {
        for (offset, expected) in [(0, LOG), (1, DATA)] {
            let (journal, stream) = UnixStream::pair().unwrap();
            let stream = std::fs::File::from(OwnedFd::from(stream));
            let id = stream.metadata().map(|file| format!("{}:{}", file.dev(), file.ino() + offset)).unwrap();
            let dir = Scratch::new();
            dir.dobara("--delay 0").steps(SECOND_PASSES).env("JOURNAL_STREAM", id).stdout_to(stream).run().code(0);
            assert_eq!(std::io::read_to_string(journal).unwrap(), expected);
        }
    }
}
