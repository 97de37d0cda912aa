#!/usr/bin/env python3
"""What wrapping a command costs: memory with 1 GiB of data, matching speed, and wake-ups while nothing happens."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import DOBARA, MIB, interleaved, peak_mib, selected, sized

SIZE_MIB: int = sized(1024, quick=2)
IDLE_SECONDS: float = sized(5, quick=0.1)
LINE: bytes = b"2026-01-01T00:00:00Z INFO compiled module number 12345 of the project in 0.25 seconds\n"


def memory(lines: Path) -> None:
    one_line = f"head -c {SIZE_MIB * MIB} /dev/zero"
    for work, script in {
        "stdin replay": f"cat {lines} | WEIGHED {DOBARA} -q --delay 0 -c 'cat; test $DOBARA_ATTEMPT = 2'",
        "--hold": f"WEIGHED {DOBARA} --hold cat {lines}",
        "matching": f"WEIGHED {DOBARA} --fail-on 'stdout:error: .*refused' cat {lines}",
        "matching one line": f"WEIGHED {DOBARA} --fail-on 'stdout:error: .*refused' {one_line}",
        "transient, judged": f"WEIGHED {DOBARA} -q -n 1 --retry-on transient -c 'cat {lines}; false' || test $? = 1",
    }.items():
        print(f"peak memory, {SIZE_MIB} MiB, {work}: {peak_mib(f'({script}) >/dev/null'):.1f} MiB")


def matching(lines: Path) -> None:
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    for condition in ["stdout:error: .*refused", r"stdout:(?i)(timed? ?out|status \d+)$"]:
        ours, cat = interleaved(
            5,
            partial(run, [DOBARA, "--fail-on", condition, "cat", str(lines)]),
            partial(run, f"cat {lines} | cat", shell=True),
        )
        speed = lines.stat().st_size / ours / 1e6
        print(f"matching {condition}: {speed:.0f} MB/s, {ours / cat:.2f}x of cat through a pipe")


def status_total(pid: int, field: str) -> int:
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(number) for text in texts for number in re.findall(rf"{field}:\s+(\d+)", text))


def idleness() -> None:
    for work, arguments in {
        "a command runs": ["-t", "1h", "sleep", "60"],
        "a command runs under matching": ["--retry-on", "stdout:x", "sleep", "60"],
        "waiting to retry": ["-q", "--delay", "1h", "false"],
    }.items():
        with subprocess.Popen([DOBARA, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            time.sleep(0.5)
            before = status_total(process.pid, "ctxt_switches")
            time.sleep(IDLE_SECONDS)
            wakeups = status_total(process.pid, "ctxt_switches") - before
            resident = status_total(process.pid, "VmRSS") / len(os.listdir(f"/proc/{process.pid}/task")) / 1024
            process.terminate()
        print(f"while {work}: {wakeups} wake-ups in {IDLE_SECONDS} s, {resident:.1f} MiB resident")

    ours, bare = interleaved(
        30,
        lambda: subprocess.run([DOBARA, "-t", "1h", "sleep", "0.137"], stdin=subprocess.DEVNULL, check=True),
        lambda: subprocess.run(["sleep", "0.137"], check=True),
    )
    print(f"a 137 ms command ends {(ours - bare) * 1000:.1f} ms later wrapped than bare")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lines = Path(scratch, "lines")
        with lines.open("wb") as file:
            for _ in range(SIZE_MIB):
                file.write(LINE * (MIB // len(LINE) + 1))
        parts: dict[str, Callable[[], None]] = {
            "memory": partial(memory, lines),
            "matching": partial(matching, lines),
            "idleness": idleness,
        }
        for name in selected(*parts):
            parts[name]()


if __name__ == "__main__":
    main()
