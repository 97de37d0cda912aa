#!/usr/bin/env python3
"""What --tests costs pytest and Maven: a passing suite against its bare time, a flaky one against their own retry."""

import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import DOBARA, interleaved, selected, sized

RUNNERS: Path = Path.home() / ".cache/dobara-build/runners"
SUITE: str = f"""
import pytest

attempts = []

def test_flaky():
    attempts.append(1)
    assert len(attempts) > 1

@pytest.mark.parametrize("number", range({sized(1000, quick=2)}))
def test_passing(number):
    assert number >= 0
"""


def run(command: list[str], cpu_seconds: list[float]) -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(work: str, rounds: int, command: list[str], own_retry: list[str]) -> None:
    our_cpu: list[float] = []
    their_cpu: list[float] = []
    ours, theirs = interleaved(
        rounds, partial(run, [DOBARA, "--tests", "--", *command], our_cpu), partial(run, command + own_retry, their_cpu)
    )
    cpu = statistics.median(our_cpu[1:]) / statistics.median(their_cpu[1:])
    print(f"{work}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f}x in wall time and {cpu:.2f}x in CPU time")


def pytest() -> None:
    Path("test_suite.py").write_text(SUITE)
    command = [str(RUNNERS / "pytest9/bin/pytest"), "-q", "-p", "no:flaky", "test_suite.py"]
    compare("pytest, passing", 9, [*command, "-k", "passing"], [])
    compare("pytest, one flake", 9, command, ["--reruns", "2"])


def maven() -> None:
    shutil.copytree(Path(__file__).resolve().parent.parent / "tests/fixtures/runners/maven", ".", dirs_exist_ok=True)
    goal = sized("test", quick="validate")
    command = ["mvn", "-B", "-o", f"-Dmaven.repo.local={RUNNERS / 'maven'}", "-pl", "first", goal]
    compare("Maven, passing", 3, [*command, "-Dtest=CartTest#steady"], [])
    if goal == "test":
        compare("Maven, one flake", 3, command, ["-Dsurefire.rerunFailingTestsCount=2"])


if __name__ == "__main__":
    for part in selected("pytest", "maven"):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            {"pytest": pytest, "maven": maven}[part]()
