#!/usr/bin/env python3
"""What --network costs: a call that is passed through, a download that works, a job's start, and a line of bash."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import DOBARA, interleaved, selected, sized

LINES: int = sized(20_000, quick=10)


def run(environment: dict[str, str], *words: str) -> None:
    subprocess.run(words, env=environment, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def calls(outside: dict[str, str], inside: dict[str, str]) -> None:
    # By its path, so that no contender pays for Python's search.
    shim = shutil.which("git", path=inside["PATH"])
    assert shim and "dobara-shims" in shim
    contenders = {
        "dobara -- true": partial(run, outside, DOBARA, "--", "true"),
        "a call that is passed through": partial(run, inside, shim, "status"),
        "a download that works": partial(run, inside, shim, "fetch"),
        "dobara --network -- true": partial(run, outside, DOBARA, "--network", "--", "true"),
    }
    times = interleaved(500, *contenders.values())
    for name, seconds in zip(contenders, times, strict=True):
        print(f"{name}: {seconds * 1000:.2f} ms, {seconds / times[0]:.2f}x")


def bash(outside: dict[str, str], inside: dict[str, str]) -> None:
    script = ":\n" * LINES
    hooked, alone = interleaved(5, *(partial(run, where, "bash", "-c", script) for where in (inside, outside)))
    print(f"a command in bash: {(hooked - alone) / LINES * 1e6:.0f} µs more")


def main() -> None:
    parts = {"calls": calls, "bash": bash}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("git").symlink_to(shutil.which("true") or "/bin/true")
        outside = {"PATH": f"{scratch}:/usr/bin:/bin", "HOME": scratch, "TMPDIR": scratch}
        lines = subprocess.check_output(["sh", "-c", 'eval "$("$0" --network --print-env)"; env', DOBARA], env=outside)
        inside = dict(line.split("=", 1) for line in lines.decode().splitlines())
        for name in selected(*parts):
            parts[name](outside, inside)


if __name__ == "__main__":
    main()
