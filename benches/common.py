"""What the benchmarks share: the binary under test, and ways to time and weigh a process."""

import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

DOBARA: str = str(Path(os.environ.get("DOBARA", Path(__file__).parent.parent / "target/release/dobara")).resolve())
MIB: int = 1024 * 1024


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def interleaved(rounds: int, *contenders: Callable[[], object], before: Callable[[], object] = lambda: None) -> list[float]:
    """The median seconds of each. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for lap in range(rounds + 1):
        for contender, taken in zip(contenders, times):
            before()
            start = time.perf_counter()
            contender()
            if lap > 0:
                taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def peak_mib(script: str) -> float:
    """Runs a shell script in which WEIGHED prefixes one command, and returns that command's peak resident memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        subprocess.run(["sh", "-ec", script.replace("WEIGHED", f"/usr/bin/time -q -f %M -o {report.name}")], check=True)
        return int(report.read()) / 1024
