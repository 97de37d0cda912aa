#!/usr/bin/env python3
"""Does the README's three jobs with an installed dobara: packaging/jobs.py DOBARA. It needs curl and pytest."""

import gzip
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BODY = b"dobara\n" * 10_000
requests: Counter[str] = Counter()


class FlakyHandler(BaseHTTPRequestHandler):
    """Refuses the first GET of each path."""

    def do_GET(self) -> None:
        requests[self.path] += 1
        self.reply(503 if requests[self.path] == 1 else 200, BODY)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        requests[f"{self.path} {body.decode()}"] += 1
        self.reply(200, body)

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def run(line: str) -> str:
    """Runs a line of shell that must succeed, and returns its stderr."""
    ended = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=120, check=False)
    if ended.returncode != 0:
        sys.exit(f"exit {ended.returncode}: {line}\n{ended.stdout}{ended.stderr}")
    return ended.stderr


def ci_job() -> None:
    Path("test_it.py").write_text("runs = []\ndef test_flaky():\n    runs.append(1)\n    assert runs[1:]\n")
    Path("ci.sh").write_text('set -e\ncurl -fsSL -o dep "$URL/dep"\n/usr/bin/pytest\ncurl -fsS -d v=1 "$URL/deploy"\n')
    summary = run('"$INSTALLED" --network --tests -- bash ci.sh')
    assert "retried 1 command" in summary and "flaky test: test_it.py::test_flaky" in summary, summary
    assert (Path("dep").read_bytes(), requests["/deploy v=1"]) == (BODY, 1)


def cron_job() -> None:
    # No run of this script can straddle the end of this period, which lasts from 1970 to 2069.
    options = "--name backup --once-per 5200w --until-success -t 2h --show change -o db.sql.gz"
    for dump in ("first", "second"):
        assert run(f"\"$INSTALLED\" {options} -c 'printf {dump} | gzip'") == ""
    assert gzip.decompress(Path("db.sql.gz").read_bytes()) == b"first"
    run('"$INSTALLED" status --check backup')


def download_and_batch() -> None:
    run('"$INSTALLED" http -fsSL -C - -o app.tgz "$URL/app.tgz"')
    assert Path("app.tgz").read_bytes() == BODY
    Path("users.csv").write_bytes(b'\xef\xbb\xbfID,Name\r\n007,"a, b"\r\n8,c\r\n')
    options = "--each users.csv --key '{.id}' --journal done.jsonl --rate auto -o 'replies/{.id}.json'"
    for _ in range(2):
        run('"$INSTALLED" http ' + options + """ --json '{"name":"{.name}"}' "$URL/users/{.id}" """)
    assert requests['/users/007 {"name":"a, b"}'] == requests['/users/8 {"name":"c"}'] == 1, requests
    assert Path("replies/8.json").read_text() == '{"name":"c"}'


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), FlakyHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(INSTALLED=os.path.abspath(sys.argv[1]), URL=f"http://127.0.0.1:{server.server_port}")
        os.environ.update(HOME=folder, XDG_CACHE_HOME=folder, no_proxy="127.0.0.1")
        os.chdir(folder)
        ci_job()
        cron_job()
        download_and_batch()


if __name__ == "__main__":
    main()
