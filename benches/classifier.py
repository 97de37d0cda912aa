#!/usr/bin/env python3
"""Scores --retry-on auto and transient on labelled failures, and times the first judgement.

CLASSIFIER_SET names a file of JSON lines: {"label": "transient" or "permanent", "visible": true, "output": "..."}.
Without it, tests/samples is scored, to which the rules were fitted.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import DOBARA, interleaved, selected, sized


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


def accuracy(failures: list[Failure]) -> None:
    transient = [failure for failure in failures if failure.label == "transient" and failure.visible]
    permanent = [failure for failure in failures if failure.label == "permanent"]
    visible = [failure for failure in permanent if failure.visible]
    print("auto: visible transient failures retried:", share_retried(transient, "auto"))
    print("auto: further attempts wasted on a permanent failure, on average:", mean_wasted(permanent))
    print("transient: visible transient failures retried:", share_retried(transient, "transient"))
    print("transient: visible permanent failures retried:", share_retried(visible, "transient"))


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
