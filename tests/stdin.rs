//! Every attempt reads the same stdin, and what no attempt reads is left for others.

use std::io::{Read, Write};

use crate::harness::Scratch;

/// Bytes with no short period, so that a piece out of place shows.
pub fn varied(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index ^ (index >> 8) ^ (index >> 16)) as u8).collect()
}

#[test]
fn a_retry_reads_all_of_a_pipe_that_was_read_half_way() {
    for len in [10, 10_000, 5_000_000] {
        let steps = format!("on-attempt 1 discard head {}, fail-until 2, cat", len / 2);
        assert!(Scratch::new().dobara("--delay 0").steps(&steps).input(varied(len)).run().code(0).bytes == varied(len));
    }
}

#[test]
fn a_file_is_rewound_to_where_dobara_found_it() {
    let dir = Scratch::new();
    dir.write("file", "skip\nrest\n");
    let mut file = dir.open("file");
    file.read_exact(&mut [0; 5]).unwrap();
    dir.dobara("--live -n 2 --delay 0").steps("cat, false").stdin(file).run().stdout("rest\nrest\n");
}

#[test]
fn an_open_pipe_is_never_waited_for() {
    let dir = Scratch::new();
    let mut running = dir.dobara("--live -n 3 --delay 0").steps("read, echo @LINE, false").open_stdin().spawn();
    running.stdin.as_mut().unwrap().write_all(b"early\n").unwrap();
    running.finish().code(1).stdout("early\nearly\nearly\n");
    dir.dobara("true").open_stdin().run().code(0);
}

#[test]
fn input_that_is_never_read_does_no_harm() {
    Scratch::new().dobara("-n 3 --delay 0").script("exit 3").input(varied(1_000_000)).run().code(3);
}

#[test]
fn the_other_modes_share_stdin_or_withhold_it() {
    let run = |mode| {
        Scratch::new()
            .dobara(&format!("--live -n 2 --delay 0 --stdin {mode}"))
            .steps("read, echo [@LINE], false")
            .input("a\nb\n")
            .run()
    };
    run("replay").stdout("[a]\n[a]\n");
    run("inherit").stdout("[a]\n[b]\n");
    run("null").stdout("[]\n[]\n");
}

#[cfg(unix)]
mod unix {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use super::*;

    fn socket_holding(bytes: &[u8]) -> OwnedFd {
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        ours.write_all(bytes).unwrap();
        ours.shutdown(std::net::Shutdown::Write).unwrap();
        theirs.into()
    }

    #[test]
    fn a_named_fifo_is_replayed_to_its_end() {
        let dir = Scratch::new();
        // The writer leaves only once its line has been read, so the end is an event of its own.
        let script = "mkfifo input seen; { echo one; read _ <seen; } >input &
            dobara -n 2 --delay 0 -c 'read line; [ $DOBARA_ATTEMPT = 2 ] || echo >seen; cat; echo $line >>got; false' <input";
        dir.sh(script).run().code(1);
        assert_eq!(dir.read("got"), "one\none\n");
    }

    #[test]
    fn a_socket_is_replayed_too() {
        let dir = Scratch::new();
        let call = dir.dobara("--live -n 2 --delay 0").steps("read, echo @LINE, false");
        call.stdin(socket_holding(b"one\ntwo\n")).run().stdout("one\none\n");
    }

    #[test]
    #[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
    fn what_the_command_leaves_of_a_socket_stays_there() {
        let dir = Scratch::new();
        let call = dir.sh("dobara --live -n 2 --delay 0 -c 'read line; echo $line; false'; cat");
        call.stdin(socket_holding(b"one\ntwo\n")).run().stdout("one\none\ntwo\n");
    }

    #[test]
    #[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
    fn a_read_loop_sees_every_line_that_the_command_leaves() {
        let dir = Scratch::new();
        dir.sh("seq 4 | while read n; do dobara -- true; echo $n; done").run().stdout("1\n2\n3\n4\n");
        dir.sh("seq 4 | while read n; do dobara -c 'read m; echo got $m'; done").run().stdout("got 2\ngot 4\n");
    }

    #[test]
    fn a_full_spool_never_passes_cut_input_off_as_whole() {
        let dir = Scratch::new();
        let call = dir.sh("ulimit -f 3000; dobara -c 'cat >/dev/null; echo whole'");
        call.input(varied(8_000_000)).run().refused("cannot spool");
    }

    #[test]
    fn closed_standard_streams_are_no_trouble() {
        let dir = Scratch::new();
        dir.sh("dobara --log log -n 2 --delay 0 -c 'echo out; false' <&- >&- 2>&-").run().code(1);
        assert_eq!(dir.read("log").lines().count(), 3);
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs perl"]
    fn a_command_that_enlarges_its_pipe_gets_every_byte() {
        let enlarge_then_copy = "fcntl(STDIN, 1031, 1 << 20) or die; print while <STDIN>";
        let ran = Scratch::new().dobara("perl -e").arg(enlarge_then_copy).input(varied(500_000)).run();
        assert!(ran.code(0).bytes == varied(500_000));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn every_byte_of_a_message_socket_is_replayed() {
        use socket2::{Domain, Socket, Type};
        let (ours, theirs) = Socket::pair(Domain::UNIX, Type::from(libc::SOCK_SEQPACKET), None).unwrap();
        for message in varied(30_000).chunks(10_000) {
            ours.send(message).unwrap();
        }
        drop(ours);
        let dir = Scratch::new();
        let mut call = dir.dobara("--hold -q --delay 0").script("cat; test $DOBARA_ATTEMPT = 2");
        call.command.stdin(OwnedFd::from(theirs));
        assert!(call.run().code(0).bytes == varied(30_000));
    }

    #[test]
    #[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
    fn a_pipe_is_replayed_on_a_system_without_tee() {
        let dir = Scratch::new();
        let call = dir.dobara("--live -n 2 --delay 0").script("cat; false").input("text\n");
        crate::harness::seccomp::refusing(call, libc::SYS_tee, 0, u32::MAX).run().code(1).stdout("text\ntext\n");
    }
}
