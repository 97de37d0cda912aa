#!/usr/bin/env python3
"""--rate auto against nginx's limit_req, whose limit it is not told. Needs nginx.

Each row is one batch of 16 jobs with no other flag. Its time is divided by the least that the limit allows.
The parts are burst (429, with a burst of 20), strict (429, with no burst), default (503, with no burst) and cpu.
"""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import DOBARA, nginx, reserve_port, selected, sized

NGINX: str = """
log_format status '$status'; access_log access.log status buffer=64k;
limit_req_zone $server_port zone=all:1m rate=%dr/s;
server { listen 127.0.0.1:%d; %s }
"""
LIMITERS: dict[str, tuple[str, int]] = {
    "burst": ("limit_req zone=all burst=20 nodelay; limit_req_status 429;", 20),
    "strict": ("limit_req zone=all; limit_req_status 429;", 0),
    "default": ("limit_req zone=all;", 0),
}
RATES: list[int] = sized([5, 50, 500], quick=[50])
SECONDS: float = sized(30, quick=0.1)


@dataclass
class Batch:
    seconds: float
    cpu_seconds: float
    requests: int
    accepted: int


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_batch(items: int, rate: int, directives: str, *flags: str) -> Batch:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("item").write_bytes(b"x" * 1024)
        Path("ids.txt").write_text("".join(f"{number}\n" for number in range(items)))
        port = reserve_port()
        with nginx(NGINX % (rate, port, directives)):
            words = [DOBARA, "http", "--each", "ids.txt", "-j", "16", *flags, f"http://127.0.0.1:{port}/item?id={{}}"]
            environment = {"PATH": os.defpath, "DOBARA_STATE": os.path.abspath("state")}
            started, cpu_before = time.perf_counter(), children_cpu()
            ran = subprocess.run(words, env=environment, capture_output=True, check=False)
            seconds, cpu_seconds = time.perf_counter() - started, children_cpu() - cpu_before
        statuses = Path("access.log").read_text().split()
    if ran.returncode != 0 or len(ran.stdout) != items * 1024:
        sys.exit(f"items were lost: {ran.stderr.decode()[-2000:]}")
    return Batch(seconds, cpu_seconds, len(statuses), statuses.count("200"))


def measure_limiter(name: str) -> None:
    directives, burst = LIMITERS[name]
    for rate in RATES:
        batch = run_batch(round(rate * SECONDS) + burst + 1, rate, directives, "--rate", "auto")
        refused = 1 - batch.accepted / batch.requests
        print(f"{name:8}{rate:4}/s  {batch.seconds / SECONDS:.2f}x the time  {refused:5.1%} refused", flush=True)


def measure_cpu() -> None:
    """The peer keeps the same shared state, but never waits for a permit."""
    items, limiter = sized(5000, quick=10), LIMITERS["burst"][0]
    paced, unpaced = run_batch(items, 500, limiter, "--rate", "auto"), run_batch(items, 500, "", "--name", "peer")
    paced_ms, unpaced_ms = (batch.cpu_seconds / batch.requests * 1000 for batch in (paced, unpaced))
    print(f"cpu      500/s  {paced_ms:.2f} ms a request, {paced_ms / unpaced_ms:.1f}x that of a batch with no rate")


def main() -> None:
    for part in selected(*LIMITERS, "cpu"):
        if part == "cpu":
            measure_cpu()
        else:
            measure_limiter(part)


if __name__ == "__main__":
    main()
