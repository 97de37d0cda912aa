//! A real `pg_dump`, in the command lines that people try first.

use crate::harness::Scratch;
use crate::harness::postgres::Postgres;
use crate::harness::server::{ClosedPort, Reply, Server};

#[test]
#[ignore = "needs postgresql"]
fn a_dump_arrives_once_and_whole_and_goes_nowhere_else() {
    let (dir, postgres, reserved) = (Scratch::new(), Postgres::new(), ClosedPort::for_a_program());
    let (port, monitor) = (reserved.port().to_string(), Server::start(|_| Reply::ok("")));
    assert_eq!(postgres.tool("initdb", &["--auth=trust", "--no-sync", "-U", "postgres"]), Some(0));
    let options = format!("-h 127.0.0.1 -p {port} -k '' -c fsync=off");
    assert_eq!(postgres.tool("pg_ctl", &["start", "-l", "log", "-o", &options]), Some(0));
    let sh = |line: &str| {
        let call = dir.sh(line).env("PGHOST", "127.0.0.1").env("PGPORT", &port).env("PGUSER", "postgres");
        call.env("DOBARA_DELAY", "0").env("MONITOR", monitor.url("/key")).run().stderr_lacks("private")
    };
    let rows = |reader: &str| sh(reader).code(0).out.matches("private").count();
    sh(r#"psql -qc "create table t as select g, 'private' s from generate_series(1, 50000) g""#).code(0);

    sh("dobara -c 'pg_dump postgres; [ $DOBARA_ATTEMPT = 2 ]' | gzip >db.gz").code(0).stderr_has("retrying");
    assert_eq!(rows("gzip -dc db.gz"), 50_000);

    sh("dobara --name backup --lock --keep-output --show change -- pg_dump postgres >db.sql").code(0).stderr("");
    assert_eq!(rows("cat db.sql"), 50_000);

    let good = dir.bytes("db.gz");
    sh("dobara -n 2 -o db.gz -c 'pg_dump missing | gzip'").code(1).stderr_has("does not exist");
    sh("dobara -n 2 --ping $MONITOR --log log -o db.gz -c 'pg_dump postgres; false'").code(1);
    assert!(dir.bytes("db.gz") == good);

    sh("dobara --ping $MONITOR --log log -o db.sql -- pg_dump postgres").code(0);
    assert_eq!(monitor.count(), 4);
    assert!(monitor.requests().iter().all(|ping| !ping.text().contains("private")));
    assert!(!dir.read("log").contains("private"));
}
