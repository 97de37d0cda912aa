//! Interrupts, readers that stall or leave, and the terminal.

use nix::sys::signal::Signal;

use super::{echo_server, numbers, sorted};
use crate::harness::{Noted, Scratch, eventually};
use crate::terminal::Session;

#[test]
fn an_interrupt_reaches_every_item_and_keeps_the_results_that_were_waiting() {
    let dir = Scratch::new();
    dir.write("list", numbers(5));
    let each = || dir.dobara("--each list -j 2 --keep-order --journal done").steps("echo {}, note pid-{}, await go-{}");
    dir.write("go-2", "");
    let running = each().spawn();
    ["pid-1", "pid-3"].iter().for_each(|file| dir.wait_for(file));
    let commands = ["pid-1", "pid-3"].map(|file| Noted::read(&dir, file));
    running.interrupt(Signal::SIGTERM).stdout("2\n").stderr_has("run the same command again");
    assert!(commands.iter().all(|command| !command.is_alive()) && !dir.exists("pid-4"));
    (1..=5).for_each(|item| dir.write(&format!("go-{item}"), ""));
    each().run().code(0).stdout("1\n3\n4\n5\n");
}

#[test]
fn after_interrupts_every_result_is_written_exactly_once() {
    let (dir, server) = (Scratch::new(), echo_server());
    dir.write("list", numbers(600));
    let each = || dir.dobara("http --each list -j 8 --journal done").arg(server.url("/{}"));
    let mut results = String::new();
    for count in [100, 200, 300] {
        let running = each().spawn();
        server.wait_for(count.max(server.count() + 1).min(600));
        running.signal(Signal::SIGINT);
        results += &running.finish().out;
    }
    results += &each().run().code(0).out;
    assert_eq!(sorted(&results), sorted(&numbers(600)));
}

#[test]
fn a_stalled_reader_stops_the_pool_but_neither_an_interrupt_nor_a_timeout() {
    for flags in ["", "--total-timeout 3s"] {
        let (dir, (_reader, writer)) = (Scratch::new(), std::io::pipe().unwrap());
        let each = dir.dobara(&format!("--each - -j 2 --journal done --log log {flags}")).input(numbers(9));
        let running = each.steps("zeros 3000000, true {}").stdout_to(writer).spawn();
        eventually("two items have ended", || dir.events("log", "run").len() == 2);
        match flags {
            "" => running.interrupt(Signal::SIGINT),
            _ => running.finish().code(124).stderr_has("nothing has read stdout"),
        };
        let items = dir.events("log", "run").iter().filter(|run| run["item"].is_string()).count();
        assert_eq!((items, dir.events("done", "item").len()), (2, 0));
    }
}

#[test]
fn a_reader_that_leaves_ends_the_batch_and_its_commands() {
    let (dir, (reader, writer)) = (Scratch::new(), std::io::pipe().unwrap());
    let each = dir.dobara("--each - --journal done").steps("note pid-{}, await go-{}, echo").input("a\nb\n");
    let running = each.stdout_to(writer).spawn();
    dir.wait_for("pid-b");
    let other = Noted::read(&dir, "pid-b");
    drop(reader);
    dir.write("go-a", "");
    running.finish().killed_by(Signal::SIGPIPE);
    assert!(!other.is_alive() && dir.events("done", "item").is_empty());
}

#[test]
fn a_terminal_shows_a_bar_that_is_cleared_for_output_and_ctrl_c_ends_the_batch() {
    let dir = Scratch::new();
    dir.write("list", "1\n0\n00\n000\n");
    ["go-1", "go-0"].iter().for_each(|file| dir.write(file, ""));
    let session = Session::start(dir.dobara("--each list -n 1").steps("await go-{}, echo result {}, exit {}"));
    session.screen.wait_for("[============            ] 2/4, 1 failed, ");
    session.screen.wait_for(" left");
    dir.write("go-00", "");
    session.screen.wait_for("  \rresult 00\r\n");
    session.screen.wait_for("3/4");
    session.press("\x03");
    session.screen.wait_for("  \rdobara: stopped early: 1 of 3 items failed");
    session.running.finish().killed_by(Signal::SIGINT);
}

#[test]
fn on_a_terminal_a_timeout_spares_the_other_items() {
    let dir = Scratch::new();
    dir.write("list", "spawn note child then await never, await never\nsleep 2\nawait timed-out, echo lived\n");
    let each = dir.dobara("--each list -j 2 -n 1 -t 4s --on-failure 'touch timed-out'").steps("{}");
    let session = Session::start(each);
    session.screen.wait_for("1 of 3 items failed");
    assert!(session.screen.text().contains("\nlived") || session.screen.text().contains("\rlived"));
    assert!(!Noted::read(&dir, "child").is_alive());
}
