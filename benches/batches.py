#!/usr/bin/env python3
"""`--each` beside `curl -Z` and `xargs -P`, the cost of its journal, and its memory with a million items.

Needs GNU time, curl, nginx, openssl and xargs.
"""

import contextlib
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from common import DOBARA, interleaved, nginx, peak_mib, reserve_port, selected, sized

REQUESTS: int = sized(10_000, quick=20)
COMMANDS: int = sized(2_000, quick=10)
ITEMS: int = sized(1_000_000, quick=100)
BODY_BYTES: int = 1024


@contextlib.contextmanager
def serving() -> Iterator[dict[str, str]]:
    """An nginx that answers every path with the same body. Yields its URL for each protocol."""
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key.pem -out cert.pem "
        "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1",
        shell=True,
        check=True,
        capture_output=True,
    )
    plain, secure, http2 = reserve_port(), reserve_port(), reserve_port()
    with nginx(
        "access_log off; server { "
        f"listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl; listen 127.0.0.1:{http2} ssl http2; "
        f"ssl_certificate cert.pem; ssl_certificate_key key.pem; keepalive_requests {10 * ITEMS + REQUESTS}; "
        f"return 200 {'x' * BODY_BYTES}; }}"
    ):
        yield {
            "HTTP": f"http://127.0.0.1:{plain}",
            "HTTPS": f"https://127.0.0.1:{secure}",
            "HTTPS with HTTP/2": f"https://127.0.0.1:{http2}",
        }


def write_list(count: int) -> None:
    Path("list").write_text("".join(f"{number}\n" for number in range(1, count + 1)))


def compare(work: str, ours: list[str], peer: list[str], output_bytes: int, peer_name: str = "") -> None:
    """Prints the median times, and the least CPU times, which a busy machine disturbs less."""
    own_cpu: list[float] = []
    peers_cpu: list[float] = []

    def clear() -> None:
        Path("out").unlink(missing_ok=True)
        Path("sent.jsonl").unlink(missing_ok=True)

    def run(words: list[str], cpu: list[float]) -> None:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with open("list") as items, open("out", "w") as out:
            subprocess.run(words, check=True, stdin=items, stdout=out)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
        assert Path("out").stat().st_size == output_bytes

    own, peers = interleaved(7, partial(run, ours, own_cpu), partial(run, peer, peers_cpu), before=clear)
    print(
        f"{work}: {own:.2f} s, and {peer_name or peer[0]} {peers:.2f} s: {own / peers:.2f}x; "
        f"CPU {min(own_cpu):.2f} s and {min(peers_cpu):.2f} s",
        flush=True,
    )


def requests(urls: dict[str, str]) -> None:
    write_list(REQUESTS)
    for protocol, url in urls.items():
        ours = [DOBARA, "http", "--each", "list", "-j", "16", "--cacert", "cert.pem", f"{url}/{{}}"]
        curl = ["curl", "-f", "--no-progress-meter", "-Z", "--parallel-max", "16", "--cacert", "cert.pem"]
        work = f"{REQUESTS} GETs of 1 KiB, 16 at a time, over {protocol}"
        compare(work, ours, [*curl, f"{url}/[1-{REQUESTS}]"], REQUESTS * BODY_BYTES)


def journal(url: str) -> None:
    """The journal and the output are in the temporary directory, so TMPDIR chooses the disk that is synced."""
    write_list(REQUESTS)
    bare = [DOBARA, "http", "--each", "list", "-j", "16", "-d", "id={}", url]
    work = f"{REQUESTS} POSTs, 16 at a time, with a journal"
    compare(work, [*bare, "--journal", "sent.jsonl"], bare, REQUESTS * BODY_BYTES, "with none")


def commands() -> None:
    write_list(COMMANDS)
    ours = [DOBARA, "--each", "-", "-j", "4", "true"]
    compare(f"{COMMANDS} runs of true, 4 at a time", ours, ["xargs", "-P4", "-n1", "true"], 0)


def memory(url: str) -> None:
    each = f"WEIGHED {DOBARA} http -q --each list -j 16 --keep-order --journal done.jsonl"
    for work, count, new in [
        ("the first half", ITEMS // 2, ITEMS // 2),
        ("resumed from half", ITEMS, ITEMS // 2),
        ("resumed when all are done", ITEMS, 0),
    ]:
        write_list(count)
        peak = peak_mib(f"test $({each} {url}/{{}} | wc -c) = {new * BODY_BYTES}")
        print(f"{ITEMS} items with a journal, {work}: {peak:.1f} MiB resident", flush=True)
    # No file is written, but each item's name is still remembered.
    peak = peak_mib(f"{each} --adopt-journal -o 'files/{{}}' {url}/{{}}")
    print(f"{ITEMS} items with a journal and -o, resumed when all are done: {peak:.1f} MiB resident", flush=True)
    peak = peak_mib(f"WEIGHED {DOBARA} http --each list -j 16 --otlp {url} {url}/{{}} >/dev/null")
    print(f"{ITEMS} items with --otlp: {peak:.1f} MiB resident", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), serving() as urls:
        parts: dict[str, Callable[[], None]] = {
            "requests": partial(requests, urls),
            "journal": partial(journal, urls["HTTP"]),
            "commands": commands,
            "memory": partial(memory, urls["HTTP"]),
        }
        for name in selected(*parts):
            parts[name]()


if __name__ == "__main__":
    main()
