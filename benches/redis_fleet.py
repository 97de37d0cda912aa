#!/usr/bin/env python3
"""A fleet on one name in Redis: round trips, admissions a second, and the server's share of the work.

Starts its own redis-server on a loopback port.
"""

import contextlib
import json
import os
import re
import select
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from common import reserve_port, selected, sized
from guards import job, read_trace, start, wait_until

PROCESSES: int = sized(200, quick=4)
EVERY_GUARD: list[object] = [
    "--concurrency",
    1000,
    "--breaker",
    "50%/100",
    "--rate",
    "100000/s",
    "--burst",
    1000,
    "--budget",
    "10%",
]


def ask(port: int, command: str) -> str:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"{command}\r\nQUIT\r\n".encode())
        return connection.makefile().read()


@contextlib.contextmanager
def redis_server() -> Iterator[int]:
    port = reserve_port()
    words = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", "redis.log"]
    server = subprocess.Popen(words)
    try:
        wait_until(lambda: Path("redis.log").exists() and "Ready to accept" in Path("redis.log").read_text())
        yield port
    finally:
        server.kill()
        server.wait()


def round_trips(port: int, guard: list[object]) -> int:
    """Relays one run's connection, counting the times that the client speaks after the server has."""
    trips = []

    def relay(listener: socket.socket) -> None:
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            last = server
            with contextlib.suppress(ConnectionError):
                while data := (speaker := select.select([client, server], [], [])[0][0]).recv(65536):
                    if speaker is client and last is server:
                        trips.append(data)
                    (server if speaker is client else client).sendall(data)
                    last = speaker

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=relay, args=[listener], daemon=True)
        thread.start()
        url = f"redis://127.0.0.1:{listener.getsockname()[1]}"
        assert start("--state", url, "--name", "trips", *guard, "true").wait() == 0
        thread.join()
    return len(trips)


def server_cpu(port: int) -> float:
    return sum(map(float, re.findall(r"used_cpu_(?:sys|user):([\d.]+)", ask(port, "INFO cpu"))))


def fleet(port: int, title: str, words: list[object], each: int = 10, processes: int = PROCESSES) -> int:
    """Starts `processes` workers that each make `each` runs in turn. Returns the number of runs that succeeded."""
    each = sized(each, quick=2)
    ask(port, "CONFIG RESETSTAT")
    cpu, began = server_cpu(port), time.monotonic()
    with ThreadPoolExecutor(processes) as pool:
        workers = list(pool.map(lambda _: [start(*words).wait() for _ in range(each)], range(processes)))
    seconds, cpu = time.monotonic() - began, server_cpu(port) - cpu
    runs = sum(codes.count(0) for codes in workers)
    calls = re.search(r"cmdstat_eval:calls=(\d+)", ask(port, "INFO commandstats"))
    print(f"{title}: {runs} of {processes * each} admitted, {runs / seconds:.0f} a second")
    if calls:
        print(f"  a run took {int(calls[1]) / runs:.1f} round trips and {cpu / runs * 1000:.2f} ms of server CPU")
    return runs


def main() -> None:
    selected("fleet")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), redis_server() as port:
        os.environ["DOBARA_STATE"] = f"redis://127.0.0.1:{port}"
        print(
            f"round trips, uncontended: {round_trips(port, ['--lock'])} with --lock, "
            f"{round_trips(port, EVERY_GUARD)} with every guard"
        )

        fleet(port, f"{PROCESSES} processes, no guard (the limit of this host)", ["true"])
        fleet(port, "1 process, every guard", ["--name", "alone", *EVERY_GUARD, "true"], each=300, processes=1)
        runs = fleet(port, f"{PROCESSES} processes, every guard", ["--name", "all", *EVERY_GUARD, "true"])
        record = json.loads(ask(port, "HGET dobara:v1:{all}:record json").splitlines()[1])
        print(f"  the budget counted {sum(bucket[1] for bucket in record['budget'])} of those {runs}")

        fleet(
            port,
            f"{PROCESSES} processes, 10 slots",
            ["--name", "slots", "--concurrency", 10, "--queue", PROCESSES, "-c", job(0, 0.02)],
        )
        print(f"  at most {read_trace()[1]} at once")

        fleet(
            port,
            f"{PROCESSES} processes, --rate 100/s",
            ["--name", "rate", "--rate", "100/s", "--log", "log", "true"],
            each=5,
        )
        entries = [json.loads(line) for line in Path("log").read_text().splitlines()]
        starts = sorted(
            datetime.fromisoformat(entry["time"]).timestamp() - entry["duration_ms"] / 1000
            for entry in entries
            if entry["event"] == "attempt"
        )
        print(f"  {(len(starts) - 1) / (starts[-1] - starts[0]):.1f} a second from the first start to the last")


if __name__ == "__main__":
    main()
