#!/usr/bin/env python3
"""`stats` on a million lines against jq, and `simulate` against the AWS Architecture Blog's simulator.

Needs jq and GNU time. LINES_IN_LOG sets the size of the log.
"""

import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

from common import DOBARA, MIB, interleaved, peak_mib, selected, sized

LINES: int = int(os.environ.get("LINES_IN_LOG", sized(1_000_000, quick=2000)))

# The policy, then AWS's mean calls and milliseconds for 100 clients.
PUBLISHED: list[tuple[str, int, int]] = [
    ("--delay 0", 2424, 2025),
    ("--delay 10ms --jitter none", 1856, 63371),
    ("--delay 10ms --jitter full", 796, 4966),
    ("--delay 10ms --jitter equal", 811, 6509),
    ("--delay 5ms --backoff decorrelated", 996, 4755),
]


def line(run: int, name: str, **fields: object) -> str:
    time = (datetime(2026, 1, 1) + timedelta(seconds=run / 10)).isoformat(timespec="milliseconds") + "Z"
    return json.dumps({"v": 1, "time": time, "run_id": f"{run:016x}", "name": name, **fields}, separators=(",", ":"))


def ordinary_log() -> Iterator[str]:
    """Twenty names, whose attempts fail three times in ten."""
    chance = random.Random(1)
    for run in count():
        name, spent = f"job-{chance.randrange(20)}", 0
        for attempt in range(1, 6):
            code = chance.choice([1, 7, 75]) if chance.random() < 0.3 else 0
            verdict = "success" if code == 0 else "retry" if attempt < 5 else "stop"
            took = int(chance.lognormvariate(5, 1))
            delay = {"delay_ms": chance.randrange(500, 1500) << attempt - 1} if verdict == "retry" else {}
            spent += took + delay.get("delay_ms", 0)
            shared = {"exit_code": code, "reason": f"exit {code}"}
            yield line(
                run,
                name,
                event="attempt",
                attempt=attempt,
                duration_ms=took,
                outcome="exit",
                verdict=verdict,
                **shared,
                **delay,
            )
            if code == 0:
                break
        yield line(
            run,
            name,
            event="run",
            result="exhausted" if code else "success",
            attempts=attempt,
            duration_ms=spent,
            fallback=False,
            target="job",
            **shared,
        )


def sprawling_log() -> Iterator[str]:
    """The worst for memory: a 100 MiB line, too many names and reasons, huge figures, and runs that never end."""
    yield "x" * sized(100, quick=2) * MIB
    chance = random.Random(1)
    for run in count():
        name, huge = f"job-{run % 2000}", chance.randrange(10**10)
        yield line(
            run,
            name,
            event="attempt",
            attempt=1,
            duration_ms=huge,
            delay_ms=huge,
            outcome="exit",
            verdict=chance.choice(["success", "retry"]),
            reason=f"{run:0120}",
        )
        if run % 7 == 0:
            yield line(
                run,
                name,
                event="run",
                result=chance.choice(["success", "exhausted", "rejected"]),
                attempts=huge,
                duration_ms=huge,
                reason=f"{run:0120}",
            )


def log_of_tests() -> Iterator[str]:
    """Only the last lines of runs, from forty repositories. One in ten names a test, out of 2000 in each."""
    chance = random.Random(1)
    for run in count():
        repo, test = f"shop/repo-{run % 40}", f"tests/test_cart.py::test_{chance.randrange(2000)}"
        labels = {"repo": repo, "commit": f"{run // 80:040x}", "job": "test", "url": f"https://ci.test/{repo}/{run}"}
        fields: dict[str, object] = {"result": "success", "other_tests": "passed", "labels": labels}
        if (draw := chance.random()) < 0.08:
            fields |= {"flaky_tests": [test], "test_lost_ms": {test: 1200}}
        elif draw < 0.1:
            fields |= {"result": "exhausted", "failed_tests": [test], "other_tests": "unknown"}
        yield line(run, "pytest", event="run", attempts=1, duration_ms=60_000, **fields)


def quietly(*command: str) -> Callable[[], object]:
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def stats(log: Path) -> None:
    def write(lines: Iterator[str]) -> None:
        with log.open("w") as file:
            file.writelines(f"{text}\n" for text in islice(lines, LINES))

    write(ordinary_log())
    ours, jq = interleaved(3, quietly(DOBARA, "stats", str(log)), quietly("jq", "-c", ".event", str(log)))
    print(f"stats on {LINES} lines ({log.stat().st_size / MIB:.0f} MiB): {ours:.2f} s, {jq / ours:.1f}x as fast as jq")
    print(f"  peak memory: {peak_mib(f'WEIGHED {DOBARA} stats {log} >/dev/null'):.1f} MiB")
    write(log_of_tests())
    ours, jq = interleaved(3, quietly(DOBARA, "stats", str(log)), quietly("jq", "-c", ".event", str(log)))
    memory = peak_mib(f"WEIGHED {DOBARA} stats {log} >/dev/null 2>&1")
    print(f"  on as many runs of tests: {ours:.2f} s, {jq / ours:.1f}x as fast as jq, in {memory:.1f} MiB")
    write(sprawling_log())
    script = f"WEIGHED {DOBARA} stats --json --html {log}.html {log} >/dev/null"
    print(f"  on a sprawling log, with --json and --html: {peak_mib(script):.1f} MiB")


def simulate() -> None:
    print(f"{'simulate, against AWS':36}{'calls':>16}{'time_ms':>16}{'takes':>9}")
    for policy, calls, time_ms in PUBLISHED:
        flags = f"--json --seed 1 --scenario contention -n unlimited --max-delay 2s {policy}"
        command = [DOBARA, "simulate", *flags.split()]
        command += sized([], quick=["--trials", "1"])
        ours = json.loads(subprocess.check_output(command))
        (seconds,) = interleaved(5, quietly(*command))
        cells = (
            f"{ours[key]:.0f} ({ours[key] / theirs - 1:+.1%})"
            for key, theirs in [("calls", calls), ("time_ms", time_ms)]
        )
        print(f"{policy:36}{''.join(f'{cell:>16}' for cell in cells)}{seconds:7.3f} s")


if __name__ == "__main__":
    parts = selected("stats", "simulate")
    if "stats" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            stats(Path(scratch) / "log.jsonl")
    if "simulate" in parts:
        simulate()
