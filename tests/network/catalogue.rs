//! Which commands are retried: a team's changes, what depends on files, and what `plan` says.

use super::{FLAKY, calls, job, with_programs};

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
