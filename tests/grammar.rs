//! The forms of the command line, and where settings come from.

use std::ffi::OsString;

use crate::harness::Scratch;

#[test]
fn every_form_runs_the_command_and_says_nothing() {
    let dir = Scratch::new();
    for form in [
        "-- echo hi",
        "echo hi",
        "run echo hi",
        "run -n 2 -- echo hi",
        "-n2 echo hi",
        "-c 'helper echo hi'",
        "run -c 'helper echo hi'",
    ] {
        dir.dobara(form).run().code(0).stdout("hi\n").stderr("");
    }
}

#[test]
fn options_end_at_the_commands_first_word() {
    Scratch::new().dobara("helper arguments -n 3 -- --help").run().code(0).stdout("[-n][3][--][--help]");
}

#[test]
fn arguments_arrive_byte_for_byte() {
    #[cfg(unix)]
    let not_unicode: OsString = std::os::unix::ffi::OsStringExt::from_vec(vec![0xff, 0xfe]);
    #[cfg(windows)]
    let not_unicode: OsString = std::os::windows::ffi::OsStringExt::from_wide(&[0xd800]);
    let dir = Scratch::new();
    let ran = dir.dobara(r#"-- helper arguments 'a b' '' '*' 'é "\'"#).arg(&not_unicode).run().code(0);
    assert_eq!(ran.bytes, [r#"[a b][][*][é "\]["#.as_bytes(), not_unicode.as_encoded_bytes(), b"]"].concat());
}

#[test]
fn a_subcommands_name_is_a_program_only_after_dashes_or_run() {
    let dir = Scratch::new();
    dir.write_program("bin/help", "helper echo mine");
    for form in ["-- help", "-n 1 -- help", "run help"] {
        dir.dobara(form).searching("bin").run().stdout("mine\n");
    }
    dir.dobara("-n 2 help").run().refused("dobara help [OPTIONS]");
}

#[test]
fn bad_input_is_named_and_nothing_runs() {
    let dir = Scratch::new();
    dir.write("file", "");
    for (flags, named) in [
        ("-n 0", "--attempts"),
        ("-n 2 -n 3", "--attempts"),
        ("--delay soon", "--delay"),
        ("--delay -1", "--delay"),
        ("--delay 5M", "minutes"),
        ("-t 18446744073709551615days", "100 years"),
        ("--retry-on 9-3", "backwards"),
        // On Windows, these are exit codes too.
        #[cfg(unix)]
        ("--retry-on 5xx", "dobara http"),
        ("--retry-on body:x", "stdout:"),
        ("--retry-on 'stdout:('", "--retry-on"),
        ("--success-on timeout", "never succeeds"),
        ("--jitter 150%", "--jitter"),
        ("--factor 0.5", "--factor"),
        ("--backoff fixed --factor 3", "--factor"),
        ("--backoff decorrelated --jitter full", "--jitter"),
        ("--delays 1s --delay 2s", "contradicts"),
        ("--hold --live", "contradicts"),
        ("-o out --live", "contradicts"),
        ("-q -v", "contradicts"),
        ("--shell bash", "--shell"),
        ("-c true", "not both"),
        ("--log file/log", "file/log"),
        ("-o missing/out", "missing/out"),
        ("-o .", "directory"),
        ("--atempts 3", "--attempts"),
    ] {
        dir.dobara(&format!("{flags} -- touch ran")).run().refused(named);
        assert!(!dir.exists("ran"), "{flags}");
    }
    dir.dobara("").run().refused("nothing to run");
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_default() {
    let dir = Scratch::new();
    let call =
        |flags| dir.dobara(flags).env("DOBARA_ATTEMPTS", "2").env("DOBARA_DELAYS", "0").steps("echo x, false").run();
    call("--live").stdout("x\nx\n");
    call("--live -n 3 --delay 0").stdout("x\nx\nx\n");
    dir.dobara("true").env("DOBARA_TIMEOUT", "soon").run().refused("DOBARA_TIMEOUT");
    dir.dobara("true").env("DOBARA_TIMEOUT", "").run().code(0);
}

#[test]
fn a_setting_from_the_environment_applies_where_it_can() {
    let call = Scratch::new();
    let call = call
        .dobara("--live -n 2 --backoff fixed --delay 0")
        .env("DOBARA_FACTOR", "3")
        .env("DOBARA_RETRY_ON", "5xx,network,3");
    call.steps("echo x, exit 3").run().code(3).stdout("x\nx\n");
}

#[test]
fn the_environment_never_supplies_a_script() {
    let dir = Scratch::new();
    let variables = ["DOBARA_FALLBACK", "DOBARA_ON_RETRY", "DOBARA_COMMAND"];
    for name in variables {
        dir.dobara("-n 2 --delay 0 false").env(name, "touch ran").run().refused(name);
    }
    assert!(!dir.exists("ran"));
}

#[test]
fn a_nested_dobara_keeps_its_own_count_and_name() {
    let script = "dobara --live -q -n 2 --delay 0 helper echo @DOBARA_ATTEMPT/@DOBARA_MAX_ATTEMPTS @DOBARA_NAME, false";
    Scratch::new()
        .dobara("-n 1")
        .env("DOBARA_NAME", "outer")
        .script(script)
        .run()
        .code(1)
        .stdout("1/2 unset\n2/2 unset\n");
}

#[test]
fn a_mistyped_redis_url_never_becomes_a_directory() {
    let dir = Scratch::new();
    for state in [
        "\"redis://:hunter2@127.0.0.1:1\"",
        "redis:/:hunter2@127.0.0.1:1",
        "'redis:hunter2",
        ":hunter2@127.0.0.1:1",
        "reddis://:hunter2@127.0.0.1:1",
    ] {
        dir.dobara("--name job true").env("DOBARA_STATE", state).run().refused("redis://").stderr_lacks("hunter2");
    }
    dir.dobara("status redis://:hunter2@127.0.0.1:1").run().refused("--state").stderr_lacks("hunter2");
    assert_eq!(dir.path("").read_dir().unwrap().count(), 0);
}
