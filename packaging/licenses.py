#!/usr/bin/env python3
"""Prints the licences of everything that is linked into the binary for one target: licenses.py TARGET"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICE: re.Pattern[str] = re.compile(r"(?i)(un)?licen[cs]e|copying|notice|copyright")


def run(*words: str) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def notices(folder: Path) -> list[Path]:
    """A crate that bundles C code, such as zstd-sys, keeps that code's licence in a subfolder."""
    found = [*folder.glob("*"), *folder.glob("*/*"), *folder.glob("third_party/*/*")]
    return sorted(path for path in found if path.is_file() and NOTICE.match(path.name) and path.suffix != ".rs")


def musl_notice() -> Path:
    """Zig supplies musl, and ships its licence."""
    return Path(
        run(sys.executable, "-c", "import ziglang; print(ziglang.__path__[0])").strip(), "lib/libc/musl/COPYRIGHT"
    )


def main(target: str) -> None:
    tree = run("cargo", "tree", "--locked", f"--target={target}", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}"))
    summary = ["The Rust standard library: MIT OR Apache-2.0"]
    users: defaultdict[str, list[str]] = defaultdict(list)
    for package in metadata["packages"]:
        if (package["name"], "v" + package["version"]) in linked:
            name = f"{package['name']} {package['version']}"
            summary.append(f"{name}: {package['license']}")
            for path in notices(Path(package["manifest_path"]).parent):
                users[path.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    if target.endswith("musl"):
        summary.append("musl: MIT")
        users[musl_notice().read_text(encoding="utf-8").strip()].append("musl")

    parts = ["dobara includes the following software.\n\n" + "\n".join(summary)]
    parts += [f"{'=' * 78}\nFrom {', '.join(names)}:\n\n{text}" for text, names in users.items()]
    sys.stdout.buffer.write("\n\n".join(parts).encode() + b"\n")


if __name__ == "__main__":
    main(sys.argv[1])
