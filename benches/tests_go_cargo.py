#!/usr/bin/env python3
"""What --tests costs under go test, cargo test and cargo-nextest, against a bare run and a runner's own retry."""

import os
import resource
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import DOBARA, interleaved, selected, sized

TESTS: int = sized(100, quick=2)
MILLISECONDS: int = sized(20, quick=1)
GO: Path = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "dobara-build/runners/go-1.26")


def run(command: str, seconds: list[float]) -> None:
    """Runs a command, and notes the CPU time that it took."""
    Path("flaked").unlink(missing_ok=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(work: str, command: str, rival: str | None = None) -> None:
    """With a rival, one test fails the first time."""
    start = "FLAKE=1 " if rival else ""
    commands = [f"{start}{DOBARA} --tests -- {command}", start + (rival or command)]
    cpu: list[list[float]] = [[], []]
    ours, theirs = interleaved(5, *(partial(run, *pair) for pair in zip(commands, cpu, strict=True)))
    our_cpu, their_cpu = (statistics.median(seconds[1:]) for seconds in cpu)
    print(
        f"{work}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f}x; CPU {our_cpu:.2f} s and {their_cpu:.2f} s"
    )


def go() -> None:
    os.environ.update(PATH=f"{GO}/bin:{os.environ['PATH']}", GOCACHE=f"{GO}/cache")
    Path("go.mod").write_text("module m\ngo 1.21\n")
    body = f"(t *testing.T) {{ time.Sleep({MILLISECONDS} * time.Millisecond) }}\n"
    Path("m_test.go").write_text(
        'package m\nimport ("os"; "testing"; "time")\n'
        'func TestFlaky(t *testing.T) { if os.Getenv("FLAKE") != "" && os.Link("go.mod", "flaked") == nil '
        "{ t.Fail() } }\n" + "".join(f"func Test{number}{body}" for number in range(TESTS))
    )
    compare("go test, passing", "go test -vet=off -count=1 .")
    compare("go test, cached", "go test -vet=off .")
    rival = "gotestsum --rerun-fails --packages . -- -vet=off -count=1"
    compare("go test, a flake, against gotestsum", "gotestsum -- -vet=off -count=1 .", rival)


def cargo() -> None:
    os.environ["CARGO_TARGET_DIR"] = "target"
    Path("Cargo.toml").write_text("[package]\nname = 'm'\nedition = '2021'\n[lib]\npath = 'm.rs'\n[workspace]\n")
    body = f"() {{ std::thread::sleep(std::time::Duration::from_millis({MILLISECONDS})) }}\n"
    Path("m.rs").write_text(
        '#[test] fn flaky() { assert!(std::env::var("FLAKE").is_err() || '
        'std::fs::File::create_new("flaked").is_err()) }\n'
        + "".join(f"#[test] fn test{number}{body}" for number in range(TESTS))
    )
    compare("cargo test, passing", "cargo test --lib")
    compare("cargo test, a flake, against nextest", "cargo test --lib", "cargo nextest run --retries 2")
    compare("nextest, passing", "cargo nextest run")
    compare("nextest, a flake", "cargo nextest run", "cargo nextest run --retries 2")


def main() -> None:
    parts = {"go": go, "cargo": cargo}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in selected(*parts):
            parts[name]()


if __name__ == "__main__":
    main()
