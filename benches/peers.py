#!/usr/bin/env python3
"""dobara beside the tools that it replaces. Needs retry, curl, nginx, openssl, util-linux and ca-certificates."""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import DOBARA, MIB, interleaved, nginx, reserve_port, selected, sized

NGINX: str = """
access_log off; sendfile on;
server { listen 127.0.0.1:%d; listen 127.0.0.1:%d ssl http2; ssl_protocols TLSv1.3;
         ssl_certificate cert.pem; ssl_certificate_key key.pem; }
"""
LARGE_MIB: int = sized(512, quick=2)
SYSTEM_ROOTS: Path = Path("/etc/ssl/certs/ca-certificates.crt")


def make_certificate() -> None:
    """The server's root goes after the system's, so that each client has to deal with a bundle of the usual size."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key"
    for command in [
        f"{new} -subj /CN=root -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=leaf {leaf} -keyout key.pem -out cert.pem",
    ]:
        subprocess.run(command.split(), check=True, stderr=subprocess.DEVNULL)
    Path("roots.pem").write_text(SYSTEM_ROOTS.read_text() + Path("ca.pem").read_text())


@contextlib.contextmanager
def serving() -> Iterator[tuple[str, str]]:
    plain, tls = reserve_port(), reserve_port()
    make_certificate()
    Path("small").write_bytes(b"x" * 1024)
    Path("large").write_bytes(os.urandom(MIB) * LARGE_MIB)
    with nginx(NGINX % (plain, tls)):
        yield f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{tls}"


class Runner:
    """Spawns directly: the subprocess module's own cost would hide a difference of this size.

    Stdout is /dev/null, or a pipe if the line ends in `| cat`.
    """

    def __init__(self, line: str) -> None:
        self.line: str = line
        self.is_piped: bool = line.endswith("| cat")
        self.words: list[str] = shlex.split(line.removesuffix("| cat"))
        name = self.words[0]
        self.program: str = DOBARA if name == "dobara" else shutil.which(name) or sys.exit(f"{name} is not installed")
        self.environment: dict[str, str] = {
            "PATH": "/usr/bin:/bin",
            "HOME": os.getcwd(),
            "CURL_CA_BUNDLE": os.path.abspath("roots.pem"),
        }
        self.cpu_seconds: list[float] = []

    def __call__(self) -> None:
        if not self.is_piped:
            return self.run((os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0))
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as reader:
            assert reader.stdin
            self.run((os.POSIX_SPAWN_DUP2, reader.stdin.fileno(), 1))

    def run(self, stdout: tuple[int | str, ...]) -> None:
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0), stdout]
        _, status, usage = os.wait4(os.posix_spawn(self.program, self.words, self.environment, file_actions=streams), 0)
        if status != 0:
            sys.exit(f"failed: {self.line}")
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), serving() as (http, https):
        guarded = "--lock --breaker 3 -t 5 --total-timeout 10 --log log"
        rows: list[tuple[str, int, str, str]] = [
            ("true", 2000, "dobara -- true", "retry -- true"),
            ("guarded", 1000, f"dobara {guarded} -- true", "flock lock timeout 10 retry -- timeout 5 true"),
            ("small-http", 300, f"dobara http {http}/small", f"curl -s {http}/small"),
            ("small-https", 100, f"dobara http {https}/small", f"curl -s {https}/small"),
            ("large-to-null", 21, f"dobara http {http}/large", f"curl -s {http}/large"),
            ("large-to-pipe", 21, f"dobara http {http}/large | cat", f"curl -s {http}/large | cat"),
            ("large-to-new-file", 21, f"dobara http -o new {http}/large", f"curl -s -o new {http}/large"),
            ("large-over-old-file", 11, f"dobara http -o ours {http}/large", f"curl -s -o theirs {http}/large"),
        ]
        parts = selected(*(row[0] for row in rows))
        for work, rounds, ours, theirs in rows:
            if work in parts:
                runners = Runner(ours), Runner(theirs)
                own, peer = interleaved(rounds, *runners, before=lambda: Path("new").unlink(True))
                own_cpu, peer_cpu = (statistics.median(runner.cpu_seconds) for runner in runners)
                print(
                    f"{work:20} {own * 1000:8.2f} ms against {peer * 1000:8.2f} ms: {own / peer:.2f}x; "
                    f"CPU {own_cpu * 1000:.2f} ms against {peer_cpu * 1000:.2f} ms",
                    flush=True,
                )
    print(f"binary: {os.path.getsize(DOBARA) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
