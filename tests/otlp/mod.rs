//! `--otlp`: the spans of a run, and a collector that fails.

#[cfg(unix)]
mod jobs;
#[path = "../../src/telemetry/proto.rs"]
#[allow(dead_code, reason = "dobara uses the rest")]
mod proto;

use prost::Message;
use serde_json::{Map, Value, json};

use crate::harness::server::{ClosedPort, Reply, Server};
use crate::harness::{Call, Scratch};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

fn collector() -> Server {
    Server::start(|_| Reply::ok(""))
}

fn traced(dir: &Scratch, collector: &Server, words: &str) -> Call {
    dir.dobara(words).env("DOBARA_OTLP", collector.url(""))
}

/// Each span as one object, with its attributes and its resource's, in the order of their starts.
fn spans(collector: &Server) -> Vec<Value> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut all = Vec::new();
    let decoded = collector.requests().into_iter().map(|request| proto::ExportRequest::decode(&*request.body).unwrap());
    for group in decoded.flat_map(|request| request.resource_spans) {
        for span in group.scope_spans[0].spans.iter().map(|bytes| proto::Span::decode(&**bytes).unwrap()) {
            let mut object = json!({
                "trace": hex(&span.trace_id), "id": hex(&span.span_id), "parent": hex(&span.parent_span_id),
                "name": span.name, "kind": span.kind, "error": span.status.map(|status| status.message),
                "start": span.start_time_unix_nano, "end": span.end_time_unix_nano,
            });
            for pair in group.resource.clone().unwrap().attributes.into_iter().chain(span.attributes) {
                object[pair.key] = match pair.value.unwrap().value.unwrap() {
                    proto::Value::Text(text) => text.into(),
                    proto::Value::Switch(is_on) => is_on.into(),
                    proto::Value::Number(number) => number.into(),
                };
            }
            all.push(object);
        }
    }
    all.sort_by_key(|span| span["start"].as_u64());
    all
}

/// The names of the spans below `parent`, with each one's children in brackets, and `!` for an error.
fn tree(spans: &[Value], parent: &str) -> String {
    let branch = |span: &Value| {
        let below = tree(spans, span["id"].as_str().unwrap());
        let mark = if span["error"].is_null() { "" } else { "!" };
        format!("{}{mark}{}", span["name"].as_str().unwrap(), format!("[{below}]").replace("[]", ""))
    };
    spans.iter().filter(|span| span["parent"] == parent).map(branch).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_has(span: &Value, expected: Value) {
    let found: Map<_, _> = expected.as_object().unwrap().keys().map(|key| (key.clone(), span[key].clone())).collect();
    assert_eq!(Value::from(found), expected);
}

#[test]
fn a_run_is_a_span_and_each_attempt_is_a_child_that_the_command_can_join() {
    let (dir, collector) = (Scratch::new(), collector());
    let call = dir.dobara("-q --delay 0 --log log --name job --otlp").arg(collector.url("/"));
    let call = call.env("TRACEPARENT", format!("00-{TRACE}-{PARENT}-01"));
    call.steps("append seen echo @TRACEPARENT, fail-until 2").run().code(0).stderr("");

    let (request, spans) = (&collector.requests()[0], spans(&collector));
    assert_eq!((&*request.target, request.header("content-type")), ("/v1/traces", Some("application/x-protobuf")));
    assert_eq!(tree(&spans, PARENT), "job[helper!, helper]");
    let run_id = &dir.events("log", "run")[0]["run_id"];
    assert_has(&spans[0], json!({"trace": TRACE, "id": run_id, "service.name": "dobara", "dobara.attempts": 2}));
    assert_has(&spans[1], json!({"kind": 3, "process.exit.code": 1, "error.type": "1", "dobara.verdict": "retry"}));
    let given = spans[1..].iter().map(|span| format!("00-{TRACE}-{}-01\n", span["id"].as_str().unwrap()));
    assert_eq!(dir.read("seen"), given.collect::<String>());
    let times = [(0, "start"), (1, "start"), (1, "end"), (2, "start"), (2, "end"), (0, "end")];
    assert!(times.map(|(span, edge)| spans[span][edge].as_u64().unwrap()).is_sorted());
}

#[test]
fn nothing_is_sent_or_changed_unless_dobaras_own_option_asks() {
    let (dir, collector) = (Scratch::new(), collector());
    let call = dir.dobara("").env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url("")).env("TRACEPARENT", "own");
    call.steps("echo @TRACEPARENT").run().code(0).stdout("own\n");
    let unsampled = traced(&dir, &collector, "").env("TRACEPARENT", format!("00-{TRACE}-{PARENT}-00"));
    unsampled.steps("echo @TRACEPARENT").run().code(0).stdout_has(TRACE).stdout_has("-00\n");
    traced(&dir, &collector, "plan").run().code(0);
    traced(&dir, &collector, "--each - --dry-run").steps("true").input("a").run().code(0);
    assert_eq!(collector.count(), 0);
    for (url, why) in [("localhost:4318", "whole URL"), ("http://me:S3CR3T@localhost", "OTEL_EXPORTER_OTLP_HEADERS")] {
        dir.dobara("--otlp").arg(url).steps("true").run().refused(why).stderr_lacks("S3CR3T");
    }
}

#[test]
fn a_request_follows_the_conventions_for_http_and_tells_the_server_of_its_span() {
    let (dir, collector) = (Scratch::new(), collector());
    let server = Server::script([Reply::status(503), Reply::ok("")]);
    let url = server.url("/a?token=S3CR3T");
    traced(&dir, &collector, "http --delay 0 -u me:S3CR3T1").env("TRACEPARENT", "junk").arg(&url).run().code(0);
    let spans = spans(&collector);
    assert_eq!(tree(&spans, ""), format!("GET 127.0.0.1:{}[GET!, GET]", server.port));
    assert_has(&spans[1], json!({"http.response.status_code": 503, "http.request.resend_count": null}));
    let place = json!({"server.address": "127.0.0.1", "server.port": server.port, "url.full": server.url("/a?token=")});
    assert_has(&spans[2], place);
    assert_has(&spans[2], json!({"http.request.method": "GET", "http.request.resend_count": 1, "error.type": null}));
    let [trace, id] = ["trace", "id"].map(|key| spans[2][key].as_str().unwrap());
    assert_eq!(server.requests()[1].header("traceparent").unwrap(), format!("00-{trace}-{id}-01"));
    assert!(!collector.requests()[0].text().contains("S3CR3T"));

    for (header, sent) in [("'traceparent: own'", Some("own")), ("traceparent:", None)] {
        traced(&dir, &collector, &format!("http -H {header}")).arg(&url).run().code(0);
        assert_eq!(server.requests().last().unwrap().header("traceparent"), sent);
    }
}

#[test]
fn the_usual_variables_and_the_labels_describe_the_resource() {
    let (dir, collector) = (Scratch::new(), collector());
    let variables = [
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20S3CR3T, x-team=a"),
        ("OTEL_SERVICE_NAME", "ci"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=other,region=eu%2Cwest"),
        ("GITLAB_CI", "true"),
        ("CI_PROJECT_PATH", "shop/web"),
        ("CI_COMMIT_SHA", "abc"),
        ("CI_JOB_URL", "https://ci.test/7"),
    ];
    let call = traced(&dir, &collector, "-n 1 --label os=linux --log log --log-tail 1");
    let call = variables.into_iter().fold(call, |call, (name, value)| call.env(name, value));
    call.steps("echo S3CR3T, exit 3").run().code(3);
    assert_eq!(collector.requests()[0].header("authorization"), Some("Bearer S3CR3T"));
    assert_eq!(dir.column("log", "attempt", "output_tail"), json!(["***"]));
    let expected = json!({
        "service.name": "ci", "region": "eu,west", "dobara.label.os": "linux", "vcs.owner.name": "shop",
        "vcs.repository.name": "web", "vcs.ref.head.revision": "abc", "cicd.pipeline.task.run.result": "failure",
        "cicd.pipeline.task.run.url.full": "https://ci.test/7", "error": "exit 3", "process.exit.code": 3,
    });
    assert_has(&spans(&collector)[0], expected);

    for name in ["OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_RESOURCE_ATTRIBUTES"] {
        let ran = traced(&dir, &collector, "").env(name, "S3CR3T").steps("true").run().code(0);
        ran.stderr_has(&format!("{name} is not valid")).stderr_lacks("S3CR3T");
    }
    assert_eq!(collector.count(), 2);
}

#[test]
fn a_collector_that_fails_gets_one_warning_and_changes_no_status() {
    let dir = Scratch::new();
    let rejection = proto::PartialSuccess { rejected_spans: 2, error_message: "too old".into() };
    for (reply, why, requests) in [
        (Reply::hang(), "did not answer in time", 1),
        (Reply::status(401), "status 401", 1),
        (Reply::status(503).header("retry-after", 3600), "status 503", 1),
        (Reply::ok("<p>").header("content-type", "text/html"), "a web page", 1),
        (Reply::ok(proto::ExportResponse { partial_success: Some(rejection) }.encode_to_vec()), "2 spans: too old", 1),
    ] {
        let collector = Server::script([reply]);
        let call = traced(&dir, &collector, "-n 1 --on-failure 'helper echo hook'");
        let ran = call.steps("echo out, exit 3").run().code(3).stdout("out\n").stderr_has("hook").stderr_has("--otlp");
        collector.wait_for(requests);
        // On a busy machine, even a quick answer may come too late to be named.
        assert!(ran.err.contains(why) || ran.err.contains("in time"), "{}", ran.err);
        assert_eq!((ran.err.matches("warning").count(), collector.count()), (1, requests), "{}", ran.err);
    }
    let closed = ClosedPort::new();
    let ran = dir.dobara("--each - --otlp").arg(closed.url("")).steps("true").input("a\nb\n").run().code(0);
    assert_eq!(ran.stderr_has("--otlp could not send every span").err.lines().count(), 1);
}

#[test]
fn a_refusal_that_may_pass_is_retried() {
    let (dir, collector) = (Scratch::new(), Server::script([Reply::status(503), Reply::ok("")]));
    traced(&dir, &collector, "").steps("true").run().code(0).stderr("");
    assert!(matches!(&collector.requests()[..], [first, second] if first.body == second.body));
}

#[test]
fn a_batch_is_one_tree_that_is_sent_in_groups_as_it_goes() {
    use std::io::Write;
    let (dir, collector, server) = (Scratch::new(), collector(), collector());
    let call = traced(&dir, &collector, "http --each - --format jsonl --key {.id} --name all");
    let mut running = call.arg(server.url("/{.mail}")).open_stdin().spawn();
    let list: String = (0..300).map(|id| format!("{}\n", json!({"id": id, "mail": "PERSONAL"}))).collect();
    running.stdin.as_mut().unwrap().write_all(list.as_bytes()).unwrap();
    collector.wait_for(1);
    drop(running.stdin.take());
    running.finish().code(0);
    let spans = spans(&collector);
    assert_eq!(tree(&spans, ""), format!("all[{}]", ["all[GET]"; 300].join(", ")));
    assert_has(&spans[1], json!({"dobara.item": "0", "trace": spans[0]["trace"]}));
    assert!(collector.count() < 20 && !json!(spans).to_string().contains("PERSONAL"));
}

#[test]
fn a_check_that_is_not_ready_yet_is_no_error() {
    let (dir, collector, server) = (Scratch::new(), collector(), Server::script([Reply::status(503), Reply::ok("")]));
    traced(&dir, &collector, "wait").arg(server.url("/")).steps("true").run().code(0);
    assert_eq!(tree(&spans(&collector), ""), format!("wait 127.0.0.1:{}[GET, GET]", server.port));
    assert!(server.requests()[0].header("traceparent").is_some());
}
