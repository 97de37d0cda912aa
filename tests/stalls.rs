//! The deadline, signals and the lease get their turn whoever stops reading, and a shortage is an error, not a crash.

use std::fs::File;

use crate::harness::Scratch;

#[test]
fn a_locked_step_summary() {
    let dir = Scratch::new();
    let summary = File::create(dir.path("summary")).unwrap();
    summary.lock().unwrap();
    let call = dir.dobara("-n 2 --delay 0 false").env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary");
    call.run().code(1);
    // A lock on Windows keeps readers out too.
    drop(summary);
    assert!(dir.read("summary").contains("| false | exhausted | 2 |"));
}

#[cfg(unix)]
mod unix {
    use std::io::{PipeReader, PipeWriter, Write};

    use nix::fcntl::{FcntlArg, OFlag, fcntl};
    use nix::sys::signal::Signal;
    use nix::sys::stat::Mode;

    use crate::harness::redis::Redis;
    use crate::harness::{Call, Scratch, eventually};

    /// A pipe that takes no more until it is read.
    fn full_pipe() -> (PipeReader, PipeWriter) {
        let (reader, mut writer) = std::io::pipe().unwrap();
        fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
        while writer.write(b"\n").is_ok() {}
        fcntl(&writer, FcntlArg::F_SETFL(OFlag::empty())).unwrap();
        (reader, writer)
    }

    fn with_fifo() -> Scratch {
        let dir = Scratch::new();
        nix::unistd::mkfifo(&dir.path("fifo"), Mode::S_IRWXU).unwrap();
        dir
    }

    /// `call` makes a run that never stops retrying, from more flags.
    fn ends_on_time_and_on_term(dir: &Scratch, call: impl Fn(&str) -> Call) {
        let script = "touch started; false";
        call("-n unlimited --delay 0 --total-timeout 1s").script(script).run().code(124);
        let _ = std::fs::remove_file(dir.path("started"));
        let running = call("-n unlimited --delay 0").script(script).spawn();
        dir.wait_for("started");
        running.signal(Signal::SIGTERM);
        running.finish().killed_by(Signal::SIGTERM);
    }

    #[test]
    fn a_log_on_a_full_pipe() {
        for log in ["--log /dev/stderr", "--log - --show failure", "--log /dev/stdout"] {
            let (dir, (_never_read, pipe)) = (Scratch::new(), full_pipe());
            ends_on_time_and_on_term(&dir, |flags| {
                let mut call = dir.dobara(&format!("{log} {flags}"));
                if log.ends_with("stdout") {
                    call.command.stdout(pipe.try_clone().unwrap())
                } else {
                    call.command.stderr(pipe.try_clone().unwrap())
                };
                call
            });
        }
    }

    #[test]
    fn a_log_on_a_fifo_that_nobody_reads() {
        let dir = with_fifo();
        ends_on_time_and_on_term(&dir, |flags| dir.dobara(&format!("--log fifo {flags}")));
        dir.dobara("--log fifo --total-timeout 2s sleep 600").run().code(124).stderr_has("total timeout");
    }

    #[test]
    fn a_log_on_a_fifo_waits_for_a_late_reader() {
        let dir = with_fifo();
        let running = dir.dobara("--log fifo touch ran").spawn();
        dir.wait_for("ran");
        assert_eq!(dir.read("fifo").lines().count(), 2);
        running.finish().code(0);
    }

    #[test]
    fn a_file_to_read_that_never_ends() {
        let dir = with_fifo();
        for flags in ["-H @fifo", "--netrc-file fifo", "--cacert fifo", "-w @fifo"] {
            let ran = dir.dobara(&format!("http --total-timeout 500ms {flags} https://127.0.0.1:1/")).run();
            ran.code(124).stderr_has("fifo");
        }
    }

    #[test]
    #[ignore = "needs redis-server"]
    fn a_stalled_reader_of_stderr_does_not_cost_the_lease() {
        let (dir, redis, (mut reader, pipe)) = (Scratch::new(), Redis::start(), full_pipe());
        let guards = format!("--name job --lock --lease 3s --state {}", redis.url());
        let mut call = dir.dobara(&format!("{guards} -n 2 --delay 0 --on-retry 'touch cleaned'"));
        call.command.stderr(pipe);
        let holder = call.script("touch started; test $DOBARA_ATTEMPT = 2").spawn();
        dir.wait_for("started");
        dir.dobara(&format!("{guards} --max-wait 5s true")).run().code(75);
        std::thread::spawn(move || std::io::copy(&mut reader, &mut std::io::sink()));
        holder.finish().code(0);
        eventually("the script has run", || dir.exists("cleaned"));
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs root, setpriv and prlimit"]
    fn a_limit_on_processes_is_named() {
        let dir = Scratch::new();
        dir.copy_binary();
        dir.sh("chmod 777 . dobara").run().code(0);
        for line in ["true", "--hold true", "--show failure true", "--log log true", "wait file://missing"] {
            let limited = format!("setpriv --reuid 65533 prlimit --nproc=1 ./dobara {line}");
            dir.sh(&limited).run().refused("cannot start a");
        }
    }
}
