//! What users of other tools type leads to dobara's own words, and no hint changes what runs.

use crate::harness::Scratch;

#[test]
fn another_tools_option_leads_to_ours() {
    let dir = Scratch::new();
    for (typed, advice) in [
        ("--sleep 3", "--delays DUR"),
        ("--interval=3", "--delays DUR"),
        ("--times=3", "-n N"),
        ("--max_attempts 3", "-n N"),
        ("--timeout_minutes 3", "-t DUR"),
        ("-d 3", "--delays DUR"),
        ("--max 60", "--max-delay DUR"),
        ("--nonblock", "--lock"),
        ("-E 9", "--rejected-exit"),
        ("-k 5", "--kill-after"),
        ("-P 4", "--each FILE -j N"),
        ("-I{}", "--each FILE"),
        ("--joblog jobs", "--journal FILE"),
        ("-attempts 3", "did you mean --attempts?"),
        ("--total 3", "did you mean --total-timeout?"),
        ("--header a:b", "an option of 'dobara http'"),
        ("-n job.lock", "--name NAME --lock"),
        ("--delay 1,2,4", "use --delays"),
        ("--until success", "by default"),
        ("--retry-on error", "--stop-on timeout"),
    ] {
        dir.dobara(&format!("{typed} -- touch ran")).run().refused(advice);
        assert!(!dir.exists("ran"), "{typed}");
    }
}

#[test]
fn each_subcommand_answers_in_its_own_terms() {
    let dir = Scratch::new();
    for (typed, advice) in [
        ("wait --host db", "dobara wait db:5432"),
        ("wait --expect-status-code 204 URL", "--until CODE"),
        ("wait --max-wait 5 URL", "--total-timeout"),
        ("wait tcp 127.0.0.1:1", "'tcp' is not a whole target"),
        ("wait exec true", "--cmd SCRIPT"),
        ("http --tries=3 URL", "-n N"),
        ("http --no-check-certificate URL", "-k accepts"),
        ("http -qO- URL", "stdout by default"),
        ("http -O file URL", "-o FILE"),
        ("http -c URL", "-C -"),
        ("http PUT URL", "-X PUT"),
        ("http --digest URL", "dobara --hold"),
        ("-fsSL URL", "put http first"),
        ("-d 3 curl URL", "--delays DUR"),
    ] {
        dir.dobara(&typed.replace("URL", "http://127.0.0.1:1/")).run().refused(advice);
    }
}

#[test]
fn a_word_that_resembles_nothing_gets_no_guess() {
    let dir = Scratch::new();
    for typed in ["--speedy true", "--min-size true", "status --sleep"] {
        dir.dobara(typed).run().refused("-h'").stderr_lacks("did you mean").stderr_lacks("--delays");
    }
}

#[test]
fn a_profile_shares_the_synonyms() {
    let dir = Scratch::new();
    for (key, advice) in [("sleep", "'delays'"), ("max_attempts", "'attempts'"), ("banana", "dobara --help")] {
        dir.write("dobara.toml", format!("[a]\n{key} = 3\n"));
        dir.dobara("--profile a true").run().refused(advice);
    }
}

#[test]
fn a_first_word_that_is_no_program_gets_a_hint_and_keeps_its_status() {
    let dir = Scratch::new();
    dir.write("job.txt", "");
    for (typed, hint) in [
        ("5m make", "dobara -t 5m --"),
        ("3 make", "-n 3"),
        ("stauts", "did you mean 'dobara status'?"),
        ("job.lock make", "--lock"),
        ("unpause job", "dobara reset"),
        #[cfg(unix)]
        ("job.txt", "./job.txt"),
        #[cfg(unix)]
        ("db:5432 -- make", "dobara wait"),
    ] {
        dir.dobara(&format!("--log log {typed}")).run().code(127).stderr_has(hint);
    }
    assert!(!dir.read("log").contains("hint"));
    for typed in ["-- stauts", "no-such-program", "-q 5m make"] {
        dir.dobara(typed).run().code(127).stderr_lacks("hint");
    }
}

#[test]
fn a_program_with_such_a_name_still_runs() {
    let dir = Scratch::new();
    for name in ["5m", "stauts"] {
        dir.write_program(&format!("bin/{name}"), "helper echo mine");
        dir.dobara(name).searching("bin").run().code(0).stdout("mine\n").stderr("");
    }
}

#[test]
fn attempts_that_run_out_long_before_the_total_timeout_mention_unlimited() {
    let run = |flags: &str| Scratch::new().dobara(&format!("--delay 0 {flags} false")).run().code(1);
    run("--total-timeout 1h").stderr_has("add -n unlimited");
    for flags in ["", "--total-timeout 1h -n 5", "--total-timeout 1h --stop-on 1", "--total-timeout 1h --retry-on auto"]
    {
        run(flags).stderr_lacks("unlimited");
    }
}

#[test]
fn a_timeout_that_may_be_meant_as_a_count_is_explained() {
    Scratch::new().dobara("--delay 0 -t 1").steps("sleep 600").run().code(124).stderr_has("use -n 1");
}

#[test]
fn a_waits_timeout_is_explained_once() {
    let wait = |flags: &str| Scratch::new().dobara(&format!("wait -n 2 {flags} file://a file://b")).run().code(37);
    assert_eq!(wait("-t 30").err.matches("use --total-timeout 30s").count(), 1);
    wait("-t 30 --total-timeout 1h").stderr_lacks("hint");
    wait("").stderr_lacks("hint");
}

#[test]
fn the_host_flag_of_wait_for_it_is_refused() {
    for host in ["-h db", "-hdb"] {
        Scratch::new().dobara(&format!("wait {host} -p 5432")).run().refused("nothing was waited for");
    }
    Scratch::new().dobara("wait -h").run().code(0).stdout_has("Usage:");
}

#[test]
fn a_regex_that_swallows_a_condition_is_refused() {
    let dir = Scratch::new();
    for form in ["--retry-on VALUE true", "plan --retry-on VALUE", "wait --retry-on VALUE --cmd 'helper true'"] {
        let run = |value: &str| dir.dobara(&form.replace("VALUE", value)).run();
        run("stderr:reset,transient").refused("',transient' is part of the regex");
        run("stderr:a,stdout:b").refused("',stdout:' is part of the regex");
        for value in ["transient,stderr:a{1,2}", "stderr:reset[,]transient", "'stderr:failed, timeout'"] {
            run(value).code(0).stderr("");
        }
    }
    dir.dobara("true").env("DOBARA_STOP_ON", "stderr:denied,timeout").run().refused("DOBARA_STOP_ON");
}

#[test]
fn no_arguments_give_examples() {
    Scratch::new().dobara("").run().refused("-- git fetch").stderr_has("dobara -h");
}
