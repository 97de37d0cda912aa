//! Which commands are retried: a team's changes, what depends on files, and what `plan` says.

use super::{FLAKY, calls, in_bin, job, with_programs};

#[test]
fn flags_add_and_remove_commands() {
    let dir = with_programs("helm git", FLAKY);
    job(&dir, "--network-add helm --network-remove git", "sh", "helm pull x; git fetch").run().code(56);
    assert_eq!(calls(&dir), ["helm pull x", "helm pull x", "git fetch"]);
    dir.dobara("--network-add helm -- true").run().code(125).stderr_has("needs --network");
    dir.dobara("--network --network-remove pipp -- true").run().code(125).stderr_has("no such program");
}

#[test]
fn the_table_applies_with_no_profile_and_adds_up_with_the_flags() {
    let dir = with_programs("helm git npm", FLAKY);
    let table = "[network]\r\nattempts = 1\r\nnetwork-add = ['helm pull']\r\nnetwork-remove = ['git']\r\n";
    dir.write("dobara.toml", table);
    job(&dir, "--network-remove npm", "sh", "helm pull x; helm push x; git fetch; npm ci").run().code(56);
    assert_eq!(calls(&dir), ["helm pull x", "helm pull x", "helm push x", "git fetch", "npm ci"]);

    // The table is still a profile.
    in_bin(&dir, dir.dobara("--profile network -- helm pull y")).run().code(56);
    assert_eq!(calls(&dir).len(), 6);
}

#[test]
fn a_bad_entry_names_its_line_and_nothing_runs() {
    let dir = with_programs("git", FLAKY);
    for (line, message) in [("network-add = ['git']", "name one subcommand"), ("network-ad = []", "'network-add'")] {
        dir.write("other.toml", format!("[network]\n\n{line}\n"));
        let ran = job(&dir, "--config other.toml", "sh", "git fetch").run().code(125);
        ran.stderr_has("other.toml:3").stderr_has(message);
    }
    assert!(!dir.path("calls").exists());
}

#[test]
fn a_curlrc_that_sends_data_stops_the_retries() {
    let dir = with_programs("curl", FLAKY);
    dir.write(".curlrc", "silent\n");
    job(&dir, "", "sh", "curl http://h/a").run().code(0);
    dir.write(".curlrc", "silent\ndata = x\n");
    job(&dir, "", "sh", "curl http://h/b").run().code(56);
    assert_eq!(calls(&dir), ["curl http://h/a", "curl http://h/a", "curl http://h/b"]);
}

#[test]
fn wget_is_retried_unless_it_would_save_beside_half_a_file() {
    let dir = with_programs("wget", &format!("case $* in *half) mkdir -p out; touch out/$$;; esac\n{FLAKY}"));
    job(&dir, "", "sh", "wget -P out h/none").run().code(0);
    job(&dir, "", "sh", "wget -P out h/half").run().code(56);
    job(&dir, "", "sh", "wget -c -P out h/half").run().code(0);
    assert_eq!(calls(&dir).len(), 5);
}

#[test]
fn plan_says_whether_a_line_would_be_retried() {
    let dir = with_programs("pip", FLAKY);
    let plan = |words: &str| in_bin(&dir, dir.dobara(&format!("plan {words}"))).run().code(0);
    plan("--network -n 3 -- pip install x").stdout_has("would retry this command").stdout_has("3 attempts");
    plan("--network -- curl -d SECRET h").stdout_has("would run this command once").stdout_has("sends data");
    let verdict = |words| serde_json::from_str::<serde_json::Value>(&plan(words).out).unwrap()["network"].clone();
    assert_eq!(verdict("--json --network -- sudo pip3 install x")["step"], "pip install");
    assert_eq!(verdict("--json --network --network-remove pip -- pip install x")["retried"], false);
    assert!(verdict("--json -- pip install x").is_null() && !dir.path("calls").exists());
}
