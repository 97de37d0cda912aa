//! The trace of a job under `--network` and `--tests`.

use serde_json::json;

use super::{assert_has, collector, spans, traced, tree};
use crate::harness::server::{Reply, Server};
use crate::harness::{Call, Scratch};
use crate::network::{FLAKY, in_bin, with_programs};

const TESTS: &str = r#"printf '{"event":"test","name":"%s","result":"%s","error":"boom"}\n' one flaky two failed \
    >>"$DOBARA_TEST_SESSION/records.jsonl""#;

fn job(dir: &Scratch, collector: &Server, script: &str) -> Call {
    in_bin(dir, traced(dir, collector, "--network --tests --delay 0 --name ci -- sh -c").arg(script))
}

#[test]
fn a_job_is_one_trace_with_its_downloads_its_own_steps_and_its_tests() {
    let (dir, collector) = (with_programs("git", FLAKY), collector());
    job(&dir, &collector, &format!("git fetch; dobara -- true; {TESTS}; exit 1")).run().code(1);
    let spans = spans(&collector);
    assert_eq!(tree(&spans, ""), "ci![sh![git fetch[git!, git], true[true]], one, two!]");
    assert!(spans.iter().all(|span| span["trace"] == spans[0]["trace"]));
    let flaky = spans.iter().find(|span| span["test.case.name"] == "one").unwrap();
    assert_has(
        flaky,
        json!({"test.case.result.status": "pass", "dobara.test.result": "flaky", "dobara.test.error": "boom"}),
    );
}

#[test]
fn only_the_job_waits_for_a_collector() {
    let (dir, collector) = (with_programs("git", FLAKY), Server::script([Reply::hang()]));
    let ran = job(&dir, &collector, "git fetch; git fetch; dobara -- true").run().code(0);
    assert_eq!(ran.err.matches("--otlp could not send every span").count(), 1, "{}", ran.err);
}

#[test]
fn the_summary_of_a_shell_sends_its_spans_and_waits_for_a_dead_collector_once() {
    for (reply, warnings) in [(Reply::ok(""), 0), (Reply::hang(), 1)] {
        let (dir, collector) = (with_programs("git", FLAKY), Server::script([reply]));
        let start = format!("dobara --network --delay 0 --otlp {} --print-env", collector.url(""));
        let script = format!(r#"eval "$({start})"; git fetch; dobara --summary; git fetch"#);
        let ran = in_bin(&dir, dir.program("bash").args(["-c", &script])).run().code(0);
        assert_eq!(ran.err.matches("--otlp").count(), warnings, "{}", ran.err);
        collector.wait_for(1);
        let expected = ["git fetch[git!, git]", "git fetch[git]"];
        assert_eq!(tree(&spans(&collector), ""), expected[..2 - warnings].join(", "));
    }
}

/// Prints what `super::spans` has of each span. It fails on any field that the definitions do not know.
const DECODE: &str = r#"
import json, sys
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
request = ExportTraceServiceRequest.FromString(sys.stdin.buffer.read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size
spans = [
    {"trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex(), "name": span.name,
     "kind": span.kind, "error": span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
     "start": span.start_time_unix_nano, "end": span.end_time_unix_nano}
    | {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in [*group.resource.attributes, *span.attributes]}
    for group in request.resource_spans for scope in group.scope_spans if scope.scope.name == "dobara" for span in scope.spans
]
print(json.dumps(sorted(spans, key=lambda span: span["start"])))
"#;

#[test]
#[ignore = "needs pytest and opentelemetry-proto"]
fn opentelemetrys_own_definitions_decode_a_job_with_a_real_runner() {
    let (dir, collector) = (with_programs("git", FLAKY), collector());
    dir.write("test_a.py", "runs = []\ndef test_a():\n    runs.append(1)\n    assert len(runs) > 1\n");
    job(&dir, &collector, "git fetch && dobara -q -n 1 --fallback true -- false && pytest").run().code(0);
    let bodies: Vec<u8> = collector.requests().into_iter().flat_map(|request| request.body).collect();
    let python = dir.program(crate::runners::installed("otlp/bin/python"));
    let (decoded, spans) = (python.args(["-c", DECODE]).input(bodies).run().code(0).json(), spans(&collector));
    assert_eq!(decoded, json!(spans));
    assert_eq!(tree(&spans, ""), "ci[sh[git fetch[git!, git], false![false!]], test_a.py::test_a]");
}
