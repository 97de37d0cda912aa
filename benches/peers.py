#!/usr/bin/env python3
"""dobara beside the tools that it replaces. Needs retry, curl, nginx, openssl, util-linux and ca-certificates."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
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


def runner(line: str) -> Callable[[], None]:
    """Spawns directly: the subprocess module's own cost would hide a difference of this size."""
    words = shlex.split(line)
    program = DOBARA if words[0] == "dobara" else shutil.which(words[0]) or sys.exit(f"{words[0]} is not installed")
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.getcwd(), "CURL_CA_BUNDLE": os.path.abspath("roots.pem")}
    nowhere = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1)]

    def run() -> None:
        _, status = os.waitpid(os.posix_spawn(program, words, environment, file_actions=nowhere), 0)
        if status != 0:
            sys.exit(f"failed: {line}")

    return run


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), serving() as (http, https):
        guarded = "--lock --breaker 3 -t 5 --total-timeout 10 --log log"
        rows: list[tuple[str, int, str, str]] = [
            ("true", 2000, "dobara -- true", "retry -- true"),
            ("guarded", 1000, f"dobara {guarded} -- true", "flock lock timeout 10 retry -- timeout 5 true"),
            ("small-http", 300, f"dobara http {http}/small", f"curl -s {http}/small"),
            ("small-https", 100, f"dobara http {https}/small", f"curl -s {https}/small"),
            ("large-to-stdout", 21, f"dobara http {http}/large", f"curl -s {http}/large"),
            ("large-to-new-file", 21, f"dobara http -o new {http}/large", f"curl -s -o new {http}/large"),
            ("large-over-old-file", 11, f"dobara http -o ours {http}/large", f"curl -s -o theirs {http}/large"),
        ]
        parts = selected(*(row[0] for row in rows))
        for work, rounds, ours, theirs in rows:
            if work in parts:
                own, peer = interleaved(rounds, runner(ours), runner(theirs), before=lambda: Path("new").unlink(True))
                print(f"{work:20} {own * 1000:8.2f} ms against {peer * 1000:8.2f} ms: {own / peer:.2f}x", flush=True)
    print(f"binary: {os.path.getsize(DOBARA) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
