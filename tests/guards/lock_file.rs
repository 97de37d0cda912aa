//! A lock file that is deleted, replaced or kept busy while it is in use, and systems with fewer kinds of lock.

use std::fs;
use std::time::SystemTime;

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::signal::Signal;

use super::Site;
use crate::harness::eventually;

const WAIT: &str = "--lock --max-wait unlimited";

const DISTURBANCES: [fn(&Site); 4] = [
    |site| fs::remove_file(site.scratch.path("state/x.locks")).unwrap(),
    |site| {
        site.scratch.write("other", "");
        fs::rename(site.scratch.path("other"), site.scratch.path("state/x.locks")).unwrap();
    },
    |site| fs::rename(site.scratch.path("state"), site.scratch.path("moved")).unwrap(),
    // The holder may create the lock file again before the directory has been removed.
    |site| drop(fs::remove_dir_all(site.scratch.path("state"))),
];

#[test]
fn a_run_that_comes_straight_after_the_deletion_is_kept_out() {
    let site = Site::in_directory();
    let holder = site.hold("--lock");
    for disturb in DISTURBANCES {
        disturb(&site);
        site.run("--lock echo ran").code(75).stdout("");
    }
    holder.end(0).code(0).stderr("");
    site.run("--lock true").code(0);
}

#[test]
fn the_holder_and_the_queue_move_to_the_new_file_in_order() {
    let site = Site::in_directory();
    let holder = site.hold("--lock");
    let waiters = [0, 1, 2].map(|place| site.queue(&format!("{WAIT} -c 'printf {place} >> order'")));
    for disturb in DISTURBANCES {
        disturb(&site);
        site.wait_until("running", 1);
        site.wait_until("queued", 3);
    }
    assert!(!site.scratch.exists("order"));
    holder.end(0).code(0);
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().code(0)));
    assert_eq!(site.scratch.read("order"), "012");
}

#[test]
fn a_holder_that_finds_the_new_file_taken_stops_its_command() {
    let site = Site::in_directory();
    let holder = site.hold("--lock").0;
    holder.signal(Signal::SIGSTOP);
    DISTURBANCES[0](&site);
    let second = site.hold("--lock");
    holder.signal(Signal::SIGCONT);
    holder.finish().code(125).stderr_has("another run has locked the new file");
    second.end(0).code(0);
}

#[test]
fn a_holder_that_cannot_lock_again_says_so_and_keeps_trying() {
    let site = Site::in_directory();
    let holder = site.hold("--lock");
    fs::create_dir(site.scratch.path("obstacle")).unwrap();
    holder.0.signal(Signal::SIGSTOP);
    DISTURBANCES[0](&site);
    fs::rename(site.scratch.path("obstacle"), site.scratch.path("state/x.locks")).unwrap();
    holder.0.signal(Signal::SIGCONT);
    holder.0.stderr.wait_for("cannot be locked again");
    fs::remove_dir(site.scratch.path("state/x.locks")).unwrap();
    site.wait_until("running", 1);
    holder.end(0).code(0);
}

/// Takes byte 0, as a process does for a transaction, until the file is dropped.
fn begin_transaction(site: &Site) -> fs::File {
    site.run("--lock true").code(0);
    let file = fs::File::options().write(true).open(site.scratch.path("state/x.locks")).unwrap();
    let lock = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 1, l_pid: 0 };
    fcntl(&file, FcntlArg::F_SETLKW(&lock)).unwrap();
    file
}

#[test]
fn a_run_gives_up_on_a_stopped_process_but_not_on_a_crowd() {
    let (busy, stopped) = (Site::in_directory(), Site::in_directory());
    let (crowd, _stopped) = (begin_transaction(&busy), begin_transaction(&stopped));
    let patient = busy.call("--lock echo ran").spawn();
    let record = fs::File::open(busy.scratch.path("state/x.json")).unwrap();
    // Two timeouts in a row show that the other run has waited for longer than one.
    for _ in 0..2 {
        let mut refused = stopped.call("--lock echo ran").spawn();
        eventually("the run gives up", || {
            record.set_modified(SystemTime::now()).unwrap();
            refused.has_ended()
        });
        refused.finish().refused("perhaps a stopped one");
    }
    drop(crowd);
    patient.finish().code(0).stdout("ran\n");
}

#[cfg(all(target_os = "linux", not(feature = "portable-unix")))]
mod sandboxed {
    use super::{DISTURBANCES, Site, WAIT};
    use crate::harness::Call;
    use crate::harness::seccomp::refusing;

    fn without_ofd_locks(call: Call) -> Call {
        refusing(call, libc::SYS_fcntl, libc::F_OFD_GETLK as u32, libc::F_OFD_SETLKW as u32)
    }

    #[test]
    fn locks_of_the_process_serve_where_there_are_no_others() {
        let site = Site::in_directory();
        let mut holder = without_ofd_locks(site.call("--lock").script("echo started; cat").open_stdin()).spawn();
        site.wait_until("running", 1);
        without_ofd_locks(site.call("--lock true")).run().code(75);
        site.run("--lock true").code(75);
        let waiter = without_ofd_locks(site.call(&format!("{WAIT} echo ran"))).spawn();
        site.wait_until("queued", 1);
        assert_eq!(without_ofd_locks(site.dobara("status --json")).run().json()[0]["running"], 1);
        holder.stdin = None;
        holder.finish().code(0);
        waiter.finish().code(0).stdout("ran\n");
    }

    #[test]
    fn a_system_with_no_locks_is_named_as_the_cause() {
        let site = Site::in_directory();
        let call = without_ofd_locks(site.call("--lock echo ran"));
        let call = refusing(call, libc::SYS_fcntl, libc::F_GETLK as u32, libc::F_SETLKW as u32);
        call.run().refused("file locks do not work there");
    }

    #[test]
    fn a_deletion_is_noticed_without_inotify() {
        let site = Site::in_directory();
        let call = site.call("--lock cat").open_stdin();
        let _holder = refusing(call, libc::SYS_inotify_init1, 0, u32::MAX).spawn();
        site.wait_until("running", 1);
        DISTURBANCES[0](&site);
        site.wait_until("running", 1);
    }
}
