#!/usr/bin/env python3
"""`dobara http`: peak memory, HTTP/2 on a long path, and what `--hedge` does to the tail.

Needs GNU time, curl and nginx.
"""

import contextlib
import random
import socketserver
import statistics
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial

from common import DOBARA, MIB, interleaved, nginx, peak_mib, reserve_port, selected, sized
from relay import delaying

SIZE_MIB: int = sized(1024, quick=2)
STALL_SECONDS: float = sized(2.0, quick=0.2)
STALL_SHARE: float = 0.1
REQUESTS: int = sized(200, quick=5)
HTTP2_MIB: int = sized(256, quick=2)
ROUND_TRIP_SECONDS: float = 0.05


class Handler(socketserver.StreamRequestHandler):
    stalls = random.Random(1)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, IndexError):
            path = self.rfile.readline().split()[1].decode()
            headers = dict(line.lower().rstrip().split(b": ", 1) for line in iter(self.rfile.readline, b"\r\n"))
            getattr(self, path.strip("/"))(headers)

    def reply(self, pieces: list[bytes], extra: str = "") -> None:
        self.wfile.write(f"HTTP/1.1 200 OK\r\n{extra}Content-Length: {sum(map(len, pieces))}\r\n\r\n".encode())
        for piece in pieces:
            self.wfile.write(piece)

    def large(self, _: dict[bytes, bytes]) -> None:
        self.reply([bytes(MIB)] * SIZE_MIB)

    def bomb(self, _: dict[bytes, bytes]) -> None:
        self.reply([zlib.compress(bytes(MIB), wbits=31)] * SIZE_MIB, "Content-Encoding: gzip\r\n")

    def upload(self, headers: dict[bytes, bytes]) -> None:
        received = self.skip(int(headers.get(b"content-length", 0)))
        if b"transfer-encoding" in headers:
            while size := int(self.rfile.readline(), 16):
                received += self.skip(size + 2) - 2
            self.skip(2)
        assert received >= SIZE_MIB * MIB
        self.reply([])

    def skip(self, count: int) -> int:
        return sum(len(self.rfile.read(min(MIB, count - at))) for at in range(0, count, MIB))

    def sometimes_slow(self, _: dict[bytes, bytes]) -> None:
        if self.stalls.random() < STALL_SHARE:
            time.sleep(STALL_SECONDS)
        self.reply([b"ok"])


@contextlib.contextmanager
def serving() -> Iterator[str]:
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def memory(url: str) -> None:
    with open("body", "wb") as body:
        body.truncate(SIZE_MIB * MIB)
    http = f"WEIGHED {DOBARA} http"
    for work, script in [
        ("download to a pipe", f"test $({http} {url}/large | wc -c) = {SIZE_MIB * MIB}"),
        ("download with -o", f"{http} -o out {url}/large; rm out"),
        ("download with --hold", f"{http} --hold {url}/large > /dev/null"),
        ("download with --compressed", f"{http} --compressed {url}/bomb > /dev/null"),
        ("upload of a file", f"{http} -T body {url}/upload"),
        ("upload of a pipe", f"cat body | {http} -T - {url}/upload"),
        ("upload of a form", f"{http} -F file=@body {url}/upload"),
    ]:
        print(f"{SIZE_MIB} MiB {work:28} {peak_mib(script):5.1f} MiB resident", flush=True)


def long_path() -> None:
    with open("far", "wb") as body:
        body.truncate(HTTP2_MIB * MIB)
    origin = reserve_port()
    directives = f"access_log off; server {{ listen 127.0.0.1:{origin} http2; }}"
    with nginx(directives), delaying(origin, ROUND_TRIP_SECONDS) as port:
        words = ["-fsS", "--http2-prior-knowledge", f"http://127.0.0.1:{port}/far"]
        fetch = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        ours, curls = interleaved(5, partial(fetch, [DOBARA, "http", *words]), partial(fetch, ["curl", *words]))
        work = f"{HTTP2_MIB} MiB over HTTP/2 at a {ROUND_TRIP_SECONDS * 1000:.0f} ms round trip"
        print(f"{work}: {ours:.2f} s, and curl {curls:.2f} s: {ours / curls:.2f}x", flush=True)
        stalled = (
            f"test $(WEIGHED {DOBARA} http {' '.join(words)} | (sleep {sized(3, quick=0)}; wc -c)) = {HTTP2_MIB * MIB}"
        )
        print(f"{work}, to a reader that stalls: {peak_mib(stalled):.1f} MiB resident", flush=True)


def hedging(url: str) -> None:
    def seconds(*flags: str) -> float:
        start = time.perf_counter()
        subprocess.run([DOBARA, "http", *flags, f"{url}/sometimes_slow"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    pairs = [(seconds(), seconds("--hedge", "50ms")) for _ in range(REQUESTS)]
    plain, hedged = (statistics.quantiles(times, n=20)[-1] * 1000 for times in zip(*pairs, strict=True))
    print(f"p95 of {REQUESTS}: {plain:.0f} ms, and {hedged:.0f} ms with --hedge 50ms: {plain / hedged:.0f}x less")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), serving() as url:
        parts: dict[str, Callable[[], None]] = {
            "memory": partial(memory, url),
            "http2": long_path,
            "hedging": partial(hedging, url),
        }
        for name in selected(*parts):
            parts[name]()


if __name__ == "__main__":
    main()
