"""What the benchmarks share: their options, an nginx, and ways to measure the time and memory of a process."""

import argparse
import atexit
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    release = Path(__file__).parent.parent / "target/release/dobara"
    parser.add_argument("--binary", type=Path, default=os.environ.get("DOBARA", release), help="the dobara to measure")
    parser.add_argument("--quick", action="store_true", help="use tiny sizes, only to check that the script works")
    parser.add_argument("only", nargs="*", metavar="PART", help="run only these parts of the benchmark")
    options = parser.parse_args()
    if not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program; run 'cargo build --release', or give --binary")
    return options


OPTIONS: argparse.Namespace = parse_options()
DOBARA: str = str(OPTIONS.binary.resolve())
MIB: int = 1024 * 1024


def sized(full: T, *, quick: T) -> T:
    """Chooses between the real size of a benchmark and its size under --quick."""
    return quick if OPTIONS.quick else full


def selected(*parts: str) -> list[str]:
    """Returns the parts that the command line names, or all of them if it names none."""
    if unknown := set(OPTIONS.only) - set(parts):
        sys.exit(f"there is no part called {min(unknown)!r}; choose from: {', '.join(parts)}")
    return [part for part in parts if part in OPTIONS.only or not OPTIONS.only]


def reserve_port() -> int:
    """Returns a port for a server to listen on. It stays bound, so that the system does not hand it out again."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    atexit.register(reserved.close)
    return int(reserved.getsockname()[1])


@contextlib.contextmanager
def nginx(directives: str) -> Iterator[None]:
    """Runs nginx in the current directory, with these directives in its http block."""
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    temporary = " ".join(f"{kind}_temp_path {kind}.tmp;" for kind in kinds)
    Path("nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {} "
        f"http {{ {temporary} root .; {directives} }}"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-e", "stderr", "-p", os.getcwd(), "-c", "nginx.conf"]) as server:
        try:
            # nginx writes this file once it is listening.
            while not Path("nginx.pid").exists():
                assert server.poll() is None, "nginx did not start"
                time.sleep(0.01)
            yield
        finally:
            server.terminate()


def interleaved(
    rounds: int, *contenders: Callable[[], object], before: Callable[[], object] = lambda: None
) -> list[float]:
    """Returns the median seconds of each contender. They take turns, so that noise affects them equally."""
    times: list[list[float]] = [[] for _ in contenders]
    for lap in range(sized(rounds, quick=1) + 1):
        for contender, taken in zip(contenders, times, strict=True):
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
