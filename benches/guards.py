#!/usr/bin/env python3
"""The shared guards under load, with real processes. Linux only.

Its parts are contenders, throughput, kills, budget, isolation and cache.
"""

import http.server
import json
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import DOBARA, interleaved, selected, sized


def start(*words: object, **options: Any) -> subprocess.Popen[bytes]:
    quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([DOBARA, *map(str, words)], **{**quiet, **options})


def status(name: str) -> dict[str, Any]:
    rows: list[dict[str, Any]] = json.loads(
        subprocess.check_output([DOBARA, "status", name, "--json"], stderr=subprocess.DEVNULL)
    )
    return rows[0] if rows else {"running": 0, "queued": 0}


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the processes did not get there within a minute")
        time.sleep(0.002)


def job(number: int, seconds: float) -> str:
    """A script that notes its start and end in the file `trace`."""
    return f"echo +{number} >> trace; sleep {seconds}; echo -{number} >> trace"


def read_trace() -> tuple[list[int], int]:
    """The jobs in the order that they started, and the most that ran at once."""
    started, running, peak = [], 0, 0
    for line in Path("trace").read_text().split():
        running += 1 if line[0] == "+" else -1
        peak = max(peak, running)
        if line[0] == "+":
            started.append(int(line[1:]))
    os.remove("trace")
    return started, peak


def cpu_nanoseconds(processes: list[subprocess.Popen[bytes]]) -> int:
    threads = (thread for process in processes for thread in Path(f"/proc/{process.pid}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def contenders() -> None:
    count, slots, idle_seconds = sized(500, quick=10), 5, sized(3, quick=0.1)
    guard = ["--name", "pool", "--concurrency", slots, "--queue", count]
    holders = [start(*guard, "--stdin", "inherit", "cat", stdin=subprocess.PIPE) for _ in range(slots)]
    wait_until(lambda: status("pool")["running"] == slots)
    waiters = []
    for number in range(count):
        waiters.append(start(*guard, "-c", job(number, 0.1)))
        wait_until(lambda: status("pool")["queued"] == len(waiters))
    # Each waiter wakes once, after 5 s, to say that it is waiting.
    time.sleep(sized(5.5, quick=0.5))
    before = cpu_nanoseconds(waiters)
    time.sleep(idle_seconds)
    idle = cpu_nanoseconds(waiters) - before
    for holder in holders:
        holder.communicate()
    succeeded = sum(waiter.wait() == 0 for waiter in waiters)
    started, peak = read_trace()
    # Slots that come free together are granted in order, but the shells then race to their first line.
    drift = max(abs(place - number) for place, number in enumerate(started))
    print(f"{count} contenders for {slots} slots: {succeeded} ran, at most {peak} at once")
    print(f"  furthest from its place in the line at its first output: {drift}")
    print(f"  CPU used by all waiters in {idle_seconds} s: {idle / 1e6:.3f} ms")


def throughput() -> None:
    count, slots = sized(50, quick=6), 5

    def xargs(width: int, *prefix: str) -> None:
        subprocess.run(["xargs", f"-P{width}", "-n1", *prefix, "sleep"], input=b"0.3\n" * count, check=True)

    guard = [DOBARA, "--name", "jobs", "--concurrency", str(slots), "--max-wait", "unlimited", "--"]
    ours, peer = interleaved(3, lambda: xargs(count, *guard), lambda: xargs(slots))
    print(f"{count} jobs of 0.3 s through {slots} slots: {ours:.2f} s, {ours / peer:.3f}x xargs -P{slots}")


def kills() -> None:
    count = sized(1000, quick=8)
    guard = ["--name=k", "--concurrency=3", "--max-wait=5s", "--breaker=1", "--cooldown=2ms", "-n3", "--delay=0"]
    record, chance = Path("state/k.json"), random.Random(1)
    killed = torn = 0
    while killed < count:
        batch = [start(*guard, chance.choice(["true", "false"])) for _ in range(8)]
        chance.shuffle(batch)
        for process in batch:
            time.sleep(chance.uniform(0, 0.002))
            process.kill()
        killed += sum(process.wait() == -9 for process in batch)
        try:
            json.loads(record.read_text() if record.exists() else "{}")
        except ValueError:
            torn += 1
    torn += Path("state/k.json.corrupt").exists()
    # A killed holder's watchdog keeps the slot until it has made sure that the command is gone.
    deadline = time.monotonic() + 5
    while (after := status("k"))["running"] and time.monotonic() < deadline:
        time.sleep(0.01)
    probed = start("--name", "k", "--lock", "--breaker", 1, "true").wait() == 0 and status("k")["breaker"] == "closed"
    print(
        f"{killed} kills: {torn} torn records, {after['running']} lost slots, {after['queued']} lost places, "
        f"{int(not probed)} stuck probes"
    )


class Service(http.server.ThreadingHTTPServer):
    """Answers each GET with one status after one delay, and counts them."""

    request_queue_size = 1024

    def __init__(self, code: int = 200, seconds: float = 0.0) -> None:
        requests: list[str] = []
        self.requests = requests

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                requests.append(self.path)
                time.sleep(seconds)
                self.send_response(code)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, format: str, *args: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()


def budget() -> None:
    clients = sized(100, quick=3)
    for guard in (
        [],
        ["--budget", "10%"],
        ["--breaker", "5"],
        ["--breaker", "5", "--concurrency", "10", "--queue", "100"],
    ):
        service = Service(503)
        for client in [start("http", "-n", 5, "--delay", "100ms", *guard, service.url) for _ in range(clients)]:
            client.wait()
        title = " ".join(guard) or "no guard"
        print(f"{clients} clients, 5 attempts, a dead service, {title}: {len(service.requests)} requests")
        service.shutdown()


def isolation() -> None:
    workers, per_second, seconds, slow_seconds = sized((100, 15, 25, 15), quick=(10, 2, 1, 1))

    def call(service: Service, guard: list[object], arrived: float) -> tuple[int, float]:
        code = start("http", "-n", 1, *guard, service.url).wait()
        return code, time.monotonic() - arrived

    cases: list[tuple[str, float, list[object]]] = [
        ("all well", 0.2, []),
        (f"one takes {slow_seconds} s", slow_seconds, []),
        ("the same, 10 slots", slow_seconds, ["--concurrency", 10]),
    ]
    for title, slowness, bulkhead in cases:
        slow, *others = [Service(seconds=delay) for delay in (slowness, 0.2, 0.2)]
        slow_calls, other_calls = [], []
        with ThreadPoolExecutor(workers) as pool:
            began = time.monotonic()
            for tick in range(per_second * seconds):
                time.sleep(max(0, began + tick / per_second - time.monotonic()))
                slow_calls.append(pool.submit(call, slow, bulkhead, time.monotonic()))
                other_calls += [pool.submit(call, service, [], time.monotonic()) for service in others]
        waits = sorted(done.result()[1] for done in other_calls)
        failed = sum(done.result()[0] != 0 for done in other_calls)
        rejected = sum(done.result()[0] == 75 for done in slow_calls)
        print(
            f"three services, {workers} workers, {title}: the other two answer in {statistics.median(waits):.2f} s "
            f"(median) and {waits[len(waits) * 95 // 100]:.2f} s (p95), {failed} fail; {rejected} slow calls rejected"
        )
        for service in (slow, *others):
            service.shutdown()


def cache() -> None:
    def finish(*words: str) -> None:
        subprocess.run([DOBARA, *words], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)

    cached = ["--cache", "1h", "--", "echo", "an answer"]
    finish(*cached)
    hit, plain = interleaved(sized(300, quick=3), lambda: finish(*cached), lambda: finish("--", "true"))
    print(f"a cache hit: {hit * 1000:.2f} ms, {hit / plain:.2f}x dobara -- true")


def main() -> None:
    benchmarks = {run.__name__: run for run in (contenders, throughput, kills, budget, isolation, cache)}
    os.environ["NO_PROXY"] = "127.0.0.1"
    for name in selected(*benchmarks):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["DOBARA_STATE"] = f"{scratch}/state"
            benchmarks[name]()


if __name__ == "__main__":
    main()
