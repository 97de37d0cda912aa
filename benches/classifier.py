#!/usr/bin/env python3
"""Scores --retry-on auto and transient on labelled failures, and times the first judgement.

CLASSIFIER_SET names a file of JSON lines: {"label": "transient" or "permanent", "visible": true, "output": "..."}.
Without it, tests/samples is scored, to which the rules were fitted. Each failure is scored as it is, and inside noise.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from common import DOBARA, interleaved, selected, sized

SURVIVED_ERRORS = [
    "curl: (7) Failed to connect to 127.0.0.1 port 7001 after 0 ms: Couldn't connect to server",
    "WARNING: Retrying after connection broken by 'ReadTimeoutError'",
    "error: cannot reach the build cache: 503 Service Unavailable",
    "curl: (22) The requested URL returned error: 404",
    "ssh: connect to host 127.0.0.1 port 7001: Connection refused",
]
TRAILERS = [
    "npm ERR! Test failed.  See above for more details.",
    "make: *** [Makefile:12: all] Error 1",
    "Error: Process completed with exit code 1.",
    "ci.sh: the build step failed",
]


@dataclass
class Failure:
    label: str
    visible: bool
    output: str


def read_failures() -> list[Failure]:
    if name := os.environ.get("CLASSIFIER_SET"):
        rows = [json.loads(line) for line in Path(name).read_bytes().splitlines() if line.strip()]
        if wrong := {row["label"] for row in rows} - {"transient", "permanent"}:
            sys.exit(f"{name} has the label {min(wrong)!r}; use 'transient' or 'permanent'")
        return [Failure(row["label"], row["visible"], row["output"]) for row in rows]
    return [
        Failure(path.parent.name, visible=True, output=row.get("stdout", "") + row.get("stderr", ""))
        for path in sorted((Path(__file__).parent.parent / "tests/samples").glob("*/*.jsonl"))
        for row in map(json.loads, path.read_bytes().splitlines())
    ][:: sized(1, quick=100)]


def in_noise(failure: Failure, number: int) -> Failure:
    """Puts an error that the command survived 300 lines before the failure, and a wrapper's trailer after it."""
    log = [f"building part {part} of 300" for part in range(1, 301)]
    survived, trailer = SURVIVED_ERRORS[number % len(SURVIVED_ERRORS)], TRAILERS[number % len(TRAILERS)]
    return replace(failure, output="\n".join([survived, *log, failure.output, trailer, ""]))


def further_attempts(failure: Failure, condition: str, *flags: str) -> int:
    """Runs a command that prints the output and fails, and returns how many attempts followed the first."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "output").write_text(failure.output, encoding="utf-8", errors="replace")
        options = ["-q", "--retry-on", condition, "--delay", "0", "--log", "log", *flags]
        command = [DOBARA, *options, "-c", "cat output >&2; exit 1"]
        ran = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if ran.returncode != 1:
            sys.exit(f"dobara exited with {ran.returncode}: {ran.stderr.decode(errors='replace')}")
        return int(json.loads(Path(directory, "log").read_bytes().splitlines()[-1])["attempts"]) - 1


def share_retried(failures: list[Failure], condition: str) -> str:
    retried = sum(further_attempts(failure, condition) > 0 for failure in failures)
    return f"{retried} of {len(failures)} ({retried / len(failures):.1%})" if failures else "none in the set"


def mean_wasted(failures: list[Failure]) -> str:
    wasted = [further_attempts(failure, "auto") for failure in failures]
    return f"{statistics.mean(wasted):.2f} over {len(wasted)}" if wasted else "none in the set"


def score(failures: list[Failure]) -> None:
    transient = [failure for failure in failures if failure.label == "transient" and failure.visible]
    permanent = [failure for failure in failures if failure.label == "permanent" and failure.visible]
    print("  auto: visible transient failures retried:", share_retried(transient, "auto"))
    print("  auto: further attempts wasted on a visible permanent failure, on average:", mean_wasted(permanent))
    print("  transient: visible transient failures retried:", share_retried(transient, "transient"))
    print("  transient: visible permanent failures retried:", share_retried(permanent, "transient"))


def accuracy(failures: list[Failure]) -> None:
    print("as pasted")
    score(failures)
    print("inside noise")
    score([in_noise(failure, number) for number, failure in enumerate(failures)])


def judging_ms(failure: Failure) -> float:
    """How much longer a run of one attempt takes when its output is judged."""
    judged, plain = interleaved(
        9, lambda: further_attempts(failure, "auto", "-n", "1"), lambda: further_attempts(failure, "any", "-n", "1")
    )
    return (judged - plain) * 1000


def speed(failures: list[Failure]) -> None:
    times = [judging_ms(failure) for failure in failures[:: max(1, len(failures) // sized(20, quick=2))]]
    print(f"first judgement: median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms, of {len(times)}")


if __name__ == "__main__":
    for part in selected("accuracy", "speed"):
        {"accuracy": accuracy, "speed": speed}[part](read_failures())
