//! What only Windows has: batch files, `cmd`, jobs, console events, wide exit codes and its rules for files.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CreateRemoteThread, DETACHED_PROCESS, LPTHREAD_START_ROUTINE, OpenProcess, PROCESS_ALL_ACCESS,
};

use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Noted, Running, Scratch, eventually, helper};

const ACCESS_VIOLATION: u32 = 0xC000_0005;
/// A command with a child that no console event reaches.
const TREE: &str = "spawn-detached note child then await never, note leader, await never";

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> LPTHREAD_START_ROUTINE;
}

/// Starts it with a hidden console of its own.
fn in_console(mut call: Call) -> Running {
    call.command.creation_flags(CREATE_NO_WINDOW);
    call.spawn()
}

/// Delivers an event as a console does, by starting a thread in the process. No other call can send a close.
fn send(running: &Running, event: u32) {
    // SAFETY: each handle is checked before it is used. `CtrlRoutine` is a thread's routine, and has the same address
    // in every process.
    unsafe {
        let routine = GetProcAddress(GetModuleHandleA(c"kernelbase".as_ptr()), c"CtrlRoutine".as_ptr());
        let process = OpenProcess(PROCESS_ALL_ACCESS, 0, running.id());
        assert!(routine.is_some() && !process.is_null());
        let process = OwnedHandle::from_raw_handle(process);
        let thread =
            CreateRemoteThread(process.as_raw_handle(), null(), 0, routine, event as usize as _, 0, null_mut());
        assert!(!thread.is_null());
        drop(OwnedHandle::from_raw_handle(thread));
    }
}

fn status(dir: &Scratch, name: &str) -> Value {
    dir.dobara("status --json").arg(name).run().json()
}

#[test]
fn a_name_finds_a_batch_file_and_not_the_unix_script_beside_it() {
    let dir = Scratch::new();
    dir.write("node/npm", "#!/bin/sh\n");
    dir.write("node/npm.cmd", "@helper arguments %*\r\n");
    let npm = |arguments: &[&str]| {
        dir.dobara("-n 1 -- npm").args(arguments).searching(&dir.path("node").to_string_lossy()).run()
    };
    npm(&["ci", "two words", "", "a&b", "x>y", "é日"]).code(0).stdout("[ci][two words][][a&b][x>y][é日]");
    npm(&["one\ntwo"]).code(126).stdout("").stderr_has("line break");
    assert!(!dir.exists("y"));
}

#[test]
fn arguments_reach_a_program_intact() {
    let words = ["", "a b", r#"say "hi""#, r"C:\a b\", r#"\""#, "%PATH%", "*", "one\ntwo", "é日"];
    let expected = words.map(|word| format!("[{word}]")).concat();
    Scratch::new().dobara("-- helper arguments").args(words).run().code(0).stdout(&expected);
}

#[test]
fn one_line_reaches_cmd_with_its_quotes() {
    let script = format!(r#""{}" arguments "a  b" %DOBARA_ATTEMPT% && exit 3"#, helper().display());
    Scratch::new().dobara("-n 1").script(&script).run().code(3).stdout("[a  b][1]");
}

#[test]
fn several_lines_stop_at_the_first_that_fails() {
    let dir = Scratch::new();
    let run = |script: &str| dir.dobara("-n 1").script(script).run();
    run("set WORD=é日\r\n\r\nhelper print %WORD%\nhelper exit 7\nhelper print never").code(7).stdout("é日");
    run("helper exit -2\nhelper print never").code(-2).stdout("");
    run("if 1==1 (\n  helper exit 4\n  helper print never\n)\nhelper print never").code(4).stdout("");
    run("for %%i in (\na\nb\n) do helper print %%i\nhelper print ^\nc").code(0).stdout("abc");
    run("helper exit 4 || cmd /c exit 0\nhelper print on").code(0).stdout("on");
    assert_eq!(dir.list("."), "");
}

#[test]
fn a_script_goes_on_after_it_has_run_a_batch_file() {
    let dir = Scratch::new();
    dir.write("npm.cmd", "@helper print %1\r\n");
    let script = "npm a\ncd . && npm b\n\"npm.cmd\" c\nhelper exit 5";
    dir.dobara("-n 1").script(script).run().code(5).stdout("abc");
    let script = "if exist npm.cmd npm a\nif 1==2 (npm b) else (npm c)\nfor %%i in (d e) do npm %%i\nhelper exit 5";
    dir.dobara("-n 1").script(script).run().code(5).stdout("acde");
}

#[test]
fn windows_powershell_does_not_get_the_modules_of_version_7() {
    let dir = Scratch::new();
    dir.write("tools/powershell.cmd", "@helper print @PSMODULEPATH\r\n");
    dir.write("7/pwsh.exe", "");
    let own = r"C:\WindowsPowerShell\Modules";
    let inherited = format!(r"C:\PowerShell\Modules;{}\Modules;{own}", dir.path("7").display());
    let call = dir.dobara("-n 1 -- powershell").env("PSModulePath", &inherited);
    call.searching(&dir.path("tools").to_string_lossy()).run().code(0).stdout(own);
}

#[test]
fn a_pipe_is_refused_until_a_shell_is_chosen() {
    let dir = Scratch::new();
    dir.dobara("").script("helper print a | helper cat").run().refused("cmd would ignore a failure before it");
    dir.dobara("").script("helper exit 1 || helper print b").run().code(0).stderr("");
    dir.dobara("--shell cmd").script("helper print a | helper cat").run().code(0).stderr("");
}

#[test]
fn bash_is_never_the_one_that_starts_wsl() {
    let dir = Scratch::new();
    dir.write("System32/bash.cmd", "@echo wsl\r\n");
    dir.write("tools/bash.cmd", "@helper print @_DOBARA_SCRIPT\r\n");
    dir.write("Git/cmd/git.cmd", "");
    // Under this name the helper knows no step, and prints its arguments in its complaint.
    dir.write("Git/bin/bash.exe", std::fs::read(helper()).unwrap());
    let bash = |second: &str| {
        let path = [dir.path("System32"), dir.path(second), helper().parent().unwrap().into()];
        dir.dobara("-n 1 --shell bash").script(r"ls 'a\\b' *").env("PATH", std::env::join_paths(path).unwrap()).run()
    };
    bash("tools").code(0).stdout_has(r"; ls 'a\\b' *");
    bash(r"Git\cmd").stdout("").stderr_has(r#"bash --norc -e -o pipefail -c eval "$_DOBARA_SCRIPT""#);
}

#[test]
fn exit_codes_keep_all_their_bits() {
    let (dir, crash) = (Scratch::new(), ACCESS_VIOLATION.cast_signed());
    let exit = format!("exit {crash}");
    dir.dobara("--stop-on 0xC0000005 --log log").steps(&exit).run().code(crash).stderr_has("exit 0xC0000005");
    assert_eq!(dir.column("log", "attempt", "exit_code"), json!([ACCESS_VIOLATION]));
    assert_eq!(dir.column("log", "run", "exit_code"), json!([ACCESS_VIOLATION]));
    dir.dobara("stats log").run().code(0).stdout_has("1 run and 1 attempt");
    dir.dobara("-n 1").steps("exit 256").run().code(256);
    dir.dobara("--success-on 3010").steps("exit 3010").run().code(0);
    dir.dobara("wait file://log").steps(&exit).run().code(crash);
}

#[test]
fn a_timeout_ends_the_whole_tree_with_a_console_or_without() {
    for (flags, options) in [
        (CREATE_NO_WINDOW, "--kill-after 100ms"),
        (CREATE_NO_WINDOW, "--signal KILL --kill-after 1h"),
        (DETACHED_PROCESS, "--kill-after 1h"),
    ] {
        let dir = Scratch::new();
        let steps = "spawn-detached note child then await never, await-aloud child, await never";
        let mut call = dir.dobara(&format!("-n 1 --idle-timeout 5s {options}")).steps(steps);
        call.command.creation_flags(flags);
        call.run().code(124);
        assert!(!Noted::read(&dir, "child").is_alive());
    }
}

#[test]
#[ignore = "needs real Windows: Wine cannot send Ctrl-Break"]
fn ctrl_break_comes_first_and_the_slot_stays_taken_until_the_tree_has_gone() {
    let dir = Scratch::new();
    let mut running = in_console(dir.dobara("--name job --lock --kill-after 1h").steps(TREE));
    let (leader, child) = (Noted::read(&dir, "leader"), Noted::read(&dir, "child"));
    send(&running, CTRL_C_EVENT);
    eventually("Ctrl-Break ends the command", || !leader.is_alive());
    dir.dobara("--name job --lock").steps("true").run().code(75);
    assert!(child.is_alive());
    let next = dir.dobara("-n 1 --name job --lock --max-wait 10m").steps("fail-if-alive child").spawn();
    eventually("the next run queues", || status(&dir, "job").to_string().contains(r#""queued":1"#));
    running.kill();
    next.finish().code(0);
}

#[test]
fn a_killed_dobara_takes_its_tree_with_it_before_its_slot_is_free() {
    let dir = Scratch::new();
    let mut running = dir.dobara("--name job --lock").steps(TREE).spawn();
    let _tree = (Noted::read(&dir, "leader"), Noted::read(&dir, "child"));
    let next = dir.dobara("-n 1 --name job --lock --max-wait 10m").steps("fail-if-alive leader child").spawn();
    eventually("the next run queues", || status(&dir, "job").to_string().contains(r#""queued":1"#));
    running.kill();
    next.finish().code(0);
    assert_eq!(dir.list("AppData/Local/dobara/job.claims"), "");
}

#[test]
fn a_daemon_lives_on_without_the_slot_or_the_pipes() {
    let dir = Scratch::new();
    let steps =
        "spawn-detached note daemon then await go then zeros 1000000 then touch wrote then await never, await daemon";
    dir.dobara("--name job --lock --retry-on transient").steps(steps).merged().run().code(0);
    let daemon = Noted::read(&dir, "daemon");
    dir.dobara("--name job --lock").steps("touch go").run().code(0);
    dir.wait_for("wrote");
    assert!(daemon.is_alive());
}

#[test]
fn console_events_end_the_run_as_an_interrupt_does() {
    for (event, code) in [(CTRL_C_EVENT, 130), (CTRL_BREAK_EVENT, 130), (CTRL_CLOSE_EVENT, 129)] {
        let dir = Scratch::new();
        let running = in_console(dir.dobara("--log log --kill-after 100ms").steps(TREE));
        let (leader, child) = (Noted::read(&dir, "leader"), Noted::read(&dir, "child"));
        send(&running, event);
        running.finish().code(code);
        assert_eq!(dir.column("log", "run", "result"), json!(["interrupted"]));
        assert!(!leader.is_alive() && !child.is_alive());
    }
}

#[test]
fn names_that_windows_would_confuse_have_their_own_state() {
    let dir = Scratch::new();
    let names = ["Db", "con", "db", "db:5432", "nul.x"];
    for name in names {
        dir.dobara("-n 1 --breaker 1 --name").arg(name).steps("exit 3").run().code(3);
    }
    for name in names {
        dir.dobara("-n 1 --breaker 1 --name").arg(name).steps("true").run().code(75);
    }
    let table = dir.dobara("status").run().code(0).out;
    assert_eq!(table.lines().skip(1).map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), names);
    assert!(dir.exists("AppData/Local/dobara/db%3A5432.json"));
    dir.dobara("--lock --name").arg("A".repeat(100)).steps("true").run().refused("too long");
}

#[test]
fn a_lock_file_cannot_be_deleted_from_under_its_holder() {
    let dir = Scratch::new();
    let _running = dir.dobara("--state state --name job --lock").steps("touch started, await never").spawn();
    dir.wait_for("started");
    assert!(std::fs::remove_dir_all(dir.path("state")).is_err());
    dir.dobara("--state state --name job --lock").steps("true").run().code(75);
}

#[test]
fn an_output_file_that_stays_open_is_left_alone_and_the_output_is_kept() {
    let dir = Scratch::new();
    dir.write("out", "old");
    let _reader =
        File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(dir.path("out")).unwrap();
    let ran = dir.dobara("-o out").steps("print new").run().refused("another program may have it open");
    let kept = dir.list(".").split(' ').find(|name| name.starts_with(".dobara-")).unwrap().to_owned();
    ran.stderr_has(&kept);
    assert_eq!([dir.read("out"), dir.read(&kept)], ["old", "new"]);
}

#[test]
fn nul_discards_and_a_url_cannot_name_a_device_or_a_drive() {
    let (dir, server) = (Scratch::new(), Server::start(|_| Reply::ok("body")));
    dir.dobara("-o NUL --log nul").steps("print a").run().code(0).stdout("").stderr("");
    dir.dobara("http -o nul").arg(server.url("/")).run().code(0).stdout("");
    for path in ["/nul", "/x:y"] {
        dir.dobara("http -O").arg(server.url(path)).run().code(0);
    }
    assert_eq!(dir.list("."), "_nul x_y");
}

#[test]
fn no_byte_is_translated() {
    let bytes = b"a\nb\r\n\x1a\0\xff\xfec".repeat(100_000);
    let ran = Scratch::new().dobara("--hold --delay 0").steps("cat, fail-until 2").input(bytes.clone()).run().code(0);
    assert!(ran.bytes == bytes);
}

#[test]
fn what_only_unix_has_is_refused_by_name() {
    let dir = Scratch::new();
    for (arguments, words) in [
        ("-t 1s --signal TERM true", "Windows has no signal TERM"),
        ("--forward HUP true", "HUP cannot be passed on"),
        ("--pty true", "--pty"),
        ("--retry-on signal:SEGV true", "Windows has no signal SEGV"),
        ("--retry-on signal true", "`signal` on Windows"),
        ("http --unix-socket socket http://127.0.0.1:1", "--unix-socket is not available on Windows"),
        ("wait unix://socket", "unix:// is not available on Windows"),
        ("--lock --state redis+unix:///socket true", "redis+unix:// is not available on Windows"),
    ] {
        dir.dobara(arguments).run().refused(words);
    }
}

#[test]
fn the_system_refuses_an_unknown_certificate_and_a_named_one_replaces_its_roots() {
    let (dir, pem) = (Scratch::new(), include_bytes!("fixtures/loopback.pem"));
    dir.write("root.pem", pem);
    let (certificate, key) =
        (CertificateDer::from_pem_slice(pem).unwrap(), PrivateKeyDer::from_pem_slice(pem).unwrap());
    #[allow(deprecated, reason = "ring is the provider that dobara is built with")]
    let builder = rustls::ServerConfig::builder();
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key);
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream =
                rustls::StreamOwned::new(rustls::ServerConnection::new(Arc::clone(&config)).unwrap(), socket);
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(b"HTTP/1.1 204 OK\r\n\r\n"));
            let _ = stream.read(&mut [0]);
        }
    });
    dir.dobara("http").arg(&url).run().code(60).stderr_has("no trusted root");
    dir.dobara("http --cacert root.pem").arg(&url).run().code(0);
    dir.dobara("http").arg(&url).env("SSL_CERT_FILE", "root.pem").run().code(0);
}
