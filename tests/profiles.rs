//! Profiles: where they are found, what they may hold, and how mistakes are reported.

use crate::harness::server::{Reply, Server};
use crate::harness::{Scratch, USERS_PROFILES};

const COUNT: &str = "echo @DOBARA_MAX_ATTEMPTS";

#[test]
fn a_flag_beats_the_environment_which_beats_the_profile() {
    let dir = Scratch::new();
    dir.write("dobara.toml", "[ci]\nattempts = 7\ndelays = ['1ms', 0.002]\n");
    dir.dobara("--profile ci").steps(COUNT).run().stdout("7\n");
    dir.dobara("")
        .env("DOBARA_PROFILE", "ci")
        .steps("echo @DOBARA_MAX_ATTEMPTS @DOBARA_PROFILE")
        .run()
        .stdout("7 unset\n");
    dir.dobara("--profile ci").env("DOBARA_ATTEMPTS", "8").steps(COUNT).run().stdout("8\n");
    dir.dobara("--profile ci -n 9 --delay 0").env("DOBARA_ATTEMPTS", "8").steps(COUNT).run().stdout("9\n");
    dir.dobara("--profile ci false").run().code(1).stderr_has("attempt 6/7 failed: exit 1; retrying in 2ms");
}

#[test]
fn the_named_file_then_the_nearest_then_the_users() {
    let dir = Scratch::new();
    dir.write("named.toml", "[ci]\nattempts = 1\n");
    dir.write("project/dobara.toml", "[ci]\nattempts = 2\n");
    dir.write(USERS_PROFILES, "[ci]\nattempts = 3\n[mine]\nattempts = 4\n");
    std::fs::create_dir_all(dir.path("project/a/b")).unwrap();
    let below = |flags: &str| dir.dobara(flags).steps(COUNT).within(dir.path("project/a/b")).run();
    below(&format!("--profile ci --config '{}'", dir.path("named.toml").display())).stdout("1\n");
    below("--profile ci").stdout("2\n");
    below("--profile mine").stdout("4\n");
    dir.dobara("--profile ci").steps(COUNT).run().stdout("3\n");
    below("--profile nope").refused("has ci, mine");
}

#[test]
fn a_subfolders_file_hides_only_the_profiles_that_it_has() {
    let dir = Scratch::new();
    dir.write("repo/dobara.toml", "[ci]\nattempts = 1\n[deploy]\nattempts = 2\n[both]\nattempts = 3\n");
    dir.write("repo/web/dobara.toml", "[ci]\nattempts = 4\n");
    dir.write(USERS_PROFILES, "[both]\nattempts = 6\n");
    let below = |flags: &str| dir.dobara(flags).steps(COUNT).within(dir.path("repo/web")).run();
    below("--profile ci").stdout("4\n");
    below("--profile deploy").stdout("2\n");
    below("--profile both").stdout("6\n");
    below("--profile nope").refused("has both, ci, deploy");
    dir.write("repo/dobara.toml", "not toml at all");
    below("--profile ci").stdout("4\n");
}

#[test]
fn a_profile_inherits_what_it_does_not_set_or_contradict() {
    let dir = Scratch::new();
    dir.write(
        "dobara.toml",
        "[base]\nattempts = 2\ndelays = '1h'\nquiet = true\nretry-on = [7]\n\
         [ci]\nextends = 'base'\ndelay = '3ms'\njitter = 'none'\nretry-on = [1]\n\
         [loud]\nextends = 'ci'\nquiet = false\n",
    );
    dir.dobara("--profile ci").steps(COUNT).run().stdout("2\n");
    dir.dobara("--profile ci false").run().code(1).stderr("");
    dir.dobara("--profile loud false").run().code(1).stderr_has("attempt 1/2 failed: exit 1; retrying in 3ms");
    dir.dobara("--profile loud").script("exit 7").run().code(7).stderr_lacks("retrying");
    dir.dobara("--profile loud").env("DOBARA_ATTEMPTS", "3").steps(COUNT).run().stdout("3\n");
    dir.dobara("plan --profile loud").run().code(0).stdout_has("dobara.toml:2");
}

#[test]
fn extends_looks_outward_from_its_own_file() {
    let dir = Scratch::new();
    dir.write("repo/dobara.toml", "[base]\nattempts = 2\n[ci]\nextends = 'base'\n[own]\nextends = 'mine'\n");
    dir.write("repo/web/dobara.toml", "[base]\nattempts = 3\n[ci]\nextends = 'ci'\n[web]\nextends = 'base'\n");
    dir.write(USERS_PROFILES, "[ci]\nattempts = 4\n[mine]\nattempts = 6\n");
    let below = |flags: &str| dir.dobara(flags).steps(COUNT).within(dir.path("repo/web")).run();
    below("--profile ci").stdout("2\n");
    below("--profile web").stdout("3\n");
    below("--profile own").stdout("6\n");
    below("--profile own --config ../dobara.toml").refused("dobara.toml:6: no profile 'mine' to extend");
}

#[test]
fn a_wrong_extends_is_refused() {
    let dir = Scratch::new();
    let long: String = (0..20).map(|n| format!("[p{n}]\nextends = 'p{}'\n", n + 1)).collect();
    for (rest, why) in [
        ("extends = 'ci'", "dobara.toml:2: 'ci' extends itself"),
        ("extends = 'a'\n[a]\nextends = 'ci'", "dobara.toml:4: 'a' and 'ci' extend each other"),
        ("extends = 'gone'", "dobara.toml:2: no profile 'gone' to extend"),
        ("extends = ['a', 'b']", "extends takes one profile's name"),
        ("extend = 'a'", "the nearest is 'extends'"),
        ("profile = 'a'", "write extends"),
        ("extends = 'a'\n[a]\ndelay = 'soon'", "dobara.toml:4: invalid value for delay"),
        (&format!("extends = 'p0'\n{long}"), "more than 16 profiles"),
    ] {
        dir.write("dobara.toml", format!("[ci]\n{rest}\n"));
        dir.dobara("--profile ci touch ran").run().refused(why);
    }
    assert!(!dir.exists("ran"));
}

#[test]
fn no_file_is_read_without_a_profile() {
    let dir = Scratch::new();
    dir.dobara("--profile ci true").run().refused("no dobara.toml");
    dir.write("dobara.toml", "not toml at all");
    dir.dobara("true").run().code(0);
    dir.dobara("--config dobara.toml true").run().refused("--profile");
}

#[test]
fn a_mistake_is_refused_with_its_file_and_line() {
    let dir = Scratch::new();
    for (line, why) in [
        ("max_delay = '1s'", "unknown key 'max_delay'; the nearest is 'max-delay'"),
        ("retries = 2", "unknown key 'retries'; the nearest is 'attempts'"),
        ("t = 2", "unknown key 't'; the nearest is 'timeout'"),
        ("delay = 'soon'", "invalid value for delay: write a duration"),
        ("attempts = [1, 2]", "invalid value for attempts: it takes one value"),
        ("command = 'touch ran'", "'command' cannot be set in a profile"),
        ("state = redis://:hunter2@db", ""),
    ] {
        dir.write("dobara.toml", format!("[ci]\n\n{line}\n"));
        dir.dobara("--profile ci touch ran").run().refused(&format!("dobara.toml:3: {why}")).stderr_lacks("hunter2");
    }
    dir.write("dobara.toml", "attempts = 2\n[ci]\n");
    dir.dobara("--profile ci touch ran").run().refused("dobara.toml:1: 'attempts' is in no profile");
    dir.write("dobara.toml", "#".repeat(9 << 20));
    dir.dobara("--profile ci touch ran").run().refused("8 MiB");
    #[cfg(unix)]
    dir.dobara("--profile ci --config /dev/zero touch ran").run().refused("8 MiB");
    dir.write("dobara.toml", format!("[ci]\ndelays = {}", "[".repeat(100_000)));
    dir.dobara("--profile ci touch ran").run().refused("dobara.toml:");
    assert!(!dir.exists("ran"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let dir = Scratch::new();
    let text = "\u{feff}[ci]\r\n\r\nquiet = true\r\nretry-on = [3, 'stderr:x']\r\nfallback = '''\r\nhelper echo one\r\nhelper echo two\r\n'''\r\n";
    dir.write("dobara.toml", text);
    dir.dobara("--profile ci false").run().code(0).stdout("one\ntwo\n").stderr("");
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    dir.write("dobara.toml", &wide);
    dir.dobara("--profile ci false").run().code(0).stdout("one\ntwo\n").stderr("");
    // Without its byte order mark, UTF-16 cannot be told from damage.
    dir.write("dobara.toml", &wide[2..]);
    dir.dobara("--profile ci false").run().refused("save it as UTF-8");
}

#[test]
fn a_tilde_is_the_home_directory() {
    let dir = Scratch::new();
    dir.write("dobara.toml", "[ci]\nname = 'job'\nlog = '~/log'\n");
    std::fs::create_dir(dir.path("below")).unwrap();
    dir.dobara("--profile ci true").env("DOBARA_STATE", "~/state").within(dir.path("below")).run().code(0);
    assert!(dir.exists("log") && dir.exists("state/job.json") && !dir.exists("below/~"));
}

#[test]
fn the_first_format_still_opens() {
    let dir = Scratch::new();
    dir.write("dobara.toml", include_str!("fixtures/profiles-v1.toml"));
    // The sample's fallback is written for sh, and cmd prints its words as they are.
    let printed = if cfg!(windows) { "\"$DOBARA_RESULT\"\r\n" } else { "exhausted\n" };
    dir.dobara("--profile every-kind").script("exit 3").run().code(0).stdout(printed).stderr("");
    assert_eq!(dir.column("log", "attempt", "delay_ms"), serde_json::json!([1, 2, null]));
    let server = Server::script([Reply::ok("fine")]);
    dir.dobara(&format!("http --profile every-kind {}", server.url("/"))).run().code(0).stdout("fine");
    assert_eq!(server.requests()[0].header("x-team"), Some("build"));
}
