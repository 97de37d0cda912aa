#!/usr/bin/env python3
"""What --tests costs in Node: a passing suite against its bare time, and a flake against the runner's own retry."""

import os
import resource
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import DOBARA, interleaved, selected, sized

INSTALLED: Path = Path.home() / ".cache/dobara-build/runners/node"
FILES: int = sized(8, quick=1)
PASSING: str = "for (let n = 0; n < 50; n++) it(`case ${n}`, () => {});\n"
FLAKE: str = "let tries = 0;\nit('flake', () => { if (++tries === 1) throw new Error('once'); });\n"
PLAYWRIGHT: str = "const it = require('@playwright/test').test;\n"
PLAYWRIGHT_FLAKE: str = "it('flake', () => { if (it.info().retry === 0) throw new Error('once'); });\n"

# For each runner: its folder, its arguments, and the argument that turns on its own retries.
RUNNERS: dict[str, tuple[str, list[str], str]] = {
    "jest": ("jest30", ["-i", "--cacheDirectory=cache"], "--setupFilesAfterEnv=./retry.js"),
    "vitest": ("vitest4", ["run", "--globals", "--no-cache"], "--retry=2"),
    "mocha": ("mocha12", ["*.test.js"], "--retries=2"),
    "playwright": ("playwright", ["test"], "--retries=2"),
}


def run(command: list[str], cpu_times: list[float]) -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(label: str, command: list[str], baseline: list[str], rounds: int) -> None:
    our_cpu: list[float] = []
    their_cpu: list[float] = []
    wrapped = [DOBARA, "--tests", "--", *command]
    ours, theirs = interleaved(rounds, partial(run, wrapped, our_cpu), partial(run, baseline, their_cpu))
    cpu = statistics.median(our_cpu[1:]) / statistics.median(their_cpu[1:])
    print(f"{label}: {ours:.3f} s against {theirs:.3f} s, {ours / theirs:.2f}x wall, {cpu:.2f}x CPU")


def measure(runner: str) -> None:
    folder, arguments, own_retry = RUNNERS[runner]
    header, flake = (PLAYWRIGHT, PLAYWRIGHT_FLAKE) if runner == "playwright" else ("", FLAKE)
    Path("node_modules").symlink_to(INSTALLED / folder / "node_modules")
    Path("package.json").write_text("{}")
    Path("retry.js").write_text("jest.retryTimes(2);")
    for number in range(FILES):
        Path(f"{number}.test.js").write_text(header + PASSING)
    command = [f"node_modules/.bin/{runner}", *arguments]
    compare(f"{runner}, passing, against bare", command, command, 7)
    Path("flake.test.js").write_text(header + flake)
    compare(f"{runner}, one flake, against its own retry", command, [*command, own_retry], 7)


def main() -> None:
    for part in selected("other", *sized(list(RUNNERS), quick=["mocha"])):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            if part == "other":
                Path("empty.js").touch()
                compare("an empty Node program, against bare", ["node", "empty.js"], ["node", "empty.js"], 40)
            else:
                measure(part)
            os.chdir("/")


if __name__ == "__main__":
    main()
