#!/usr/bin/env python3
"""Makes every package but the wheels from the binaries that packaging/build left, in target/packages/."""

import argparse
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from string import Template

ROOT: Path = Path(__file__).resolve().parent.parent
HERE: Path = ROOT / "packaging"
BUILD: Path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
OUT: Path = BUILD / "packages"
CRATE: dict[str, str] = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]


@dataclass(frozen=True)
class Target:
    triple: str
    # As Node.js names them.
    system: str
    cpu: str

    @property
    def binary(self) -> Path:
        return BUILD / "binaries" / self.triple / ("dobara.exe" if self.system == "win32" else "dobara")

    @property
    def licenses(self) -> Path:
        return self.binary.with_name("THIRD-PARTY-LICENSES")

    @property
    def archive(self) -> Path:
        return OUT / f"dobara-{self.triple}.{'zip' if self.system == 'win32' else 'tar.gz'}"

    @property
    def debian_cpu(self) -> str:
        """Docker uses the same names."""
        return "amd64" if self.cpu == "x64" else self.cpu


TARGETS: list[Target] = [
    Target("x86_64-unknown-linux-musl", "linux", "x64"),
    Target("aarch64-unknown-linux-musl", "linux", "arm64"),
    Target("x86_64-apple-darwin", "darwin", "x64"),
    Target("aarch64-apple-darwin", "darwin", "arm64"),
    Target("x86_64-pc-windows-gnu", "win32", "x64"),
]


def place(source: Path, destination: Path, mode: int = 0o644) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    destination.chmod(mode)


def place_program(target: Target, folder: Path, notices: Path) -> None:
    place(target.binary, folder / target.binary.name, 0o755)
    for notice in (ROOT / "LICENSE", target.licenses):
        place(notice, notices / notice.name)


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def archive(target: Target, stage: Path) -> None:
    top = stage / f"dobara-{target.triple}"
    place_program(target, top, top)
    for name in ("README.md", "CHANGELOG.md"):
        place(ROOT / name, top / name)
    for name in ("man", "completions", "docs"):
        shutil.copytree(ROOT / name, top / name)
    form = "zip" if target.system == "win32" else "gztar"
    shutil.make_archive(str(OUT / top.name), form, stage, top.name, owner="root", group="root")


def deb(target: Target, stage: Path) -> None:
    root = stage / f"deb-{target.cpu}"
    share, doc = root / "usr/share", root / "usr/share/doc/dobara"
    place_program(target, root / "usr/bin", doc)
    (doc / "LICENSE").rename(doc / "copyright")
    place(ROOT / "README.md", doc / "README.md")
    shutil.copytree(ROOT / "docs", doc / "docs")
    place(ROOT / "completions/dobara.bash", share / "bash-completion/completions/dobara")
    place(ROOT / "completions/_dobara", share / "zsh/vendor-completions/_dobara")
    place(ROOT / "completions/dobara.fish", share / "fish/vendor_completions.d/dobara.fish")
    (share / "man/man1").mkdir(parents=True)
    for page in (ROOT / "man").glob("*.1"):
        (share / f"man/man1/{page.name}.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
    email = os.environ.get("DEBEMAIL")
    fields = {
        "Package": "dobara",
        "Version": CRATE["version"],
        "Architecture": target.debian_cpu,
        "Maintainer": os.environ.get("DEBFULLNAME", "The dobara authors") + (f" <{email}>" if email else ""),
        "Section": "utils",
        "Priority": "optional",
        "Installed-Size": sum(path.stat().st_size for path in root.rglob("*")) // 1024,
        "Recommends": "ca-certificates",
        "Description": f"run a command or an HTTP request again until it works\n {CRATE['description']}.",
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text("".join(f"{name}: {value}\n" for name, value in fields.items()))
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, OUT], check=True)


def npm(targets: list[Target], stage: Path, home: str) -> None:
    """The main package holds a launcher, and depends optionally on one package for each platform."""

    def pack(name: str, **fields: object) -> None:
        shared = {key: CRATE[key] for key in ("version", "description", "license")}
        if home.startswith("https://"):
            # Trusted publishing accepts a package only from the repository that the package names.
            fields["repository"] = {"type": "git", "url": f"git+{home}.git"}
        (stage / name / "package.json").write_text(json.dumps({"name": name} | shared | fields, indent=2))
        subprocess.run(
            ["npm", "pack", "--offline", "--silent", "--pack-destination", OUT], cwd=stage / name, check=True
        )

    names = {f"dobara-{target.system}-{target.cpu}": target for target in targets}
    for name, target in names.items():
        place_program(target, stage / name, stage / name)
        # Windows on ARM runs x64 programs, but npm installs a package only for the processors that it lists.
        cpus = ["x64", "arm64"] if target.system == "win32" else [target.cpu]
        pack(name, os=[target.system], cpu=cpus, preferUnplugged=True)
    place(HERE / "npm/dobara.js", stage / "dobara/dobara.js", 0o755)
    for notice in ("README.md", "LICENSE"):
        place(ROOT / notice, stage / "dobara" / notice)
    pack("dobara", bin={"dobara": "dobara.js"}, optionalDependencies=dict.fromkeys(names, CRATE["version"]))


def image_context(target: Target) -> None:
    """What `docker build target/image` needs."""
    root = BUILD / "image" / target.debian_cpu
    place_program(target, root, root / "usr/share/doc/dobara")
    place(HERE / "Dockerfile", BUILD / "image/Dockerfile")


def homebrew_formula(targets: list[Target], url: str, home: str) -> None:
    sources = ""
    for system, block in (("darwin", "on_macos"), ("linux", "on_linux")):
        inner = "".join(
            f"    {'on_intel' if target.cpu == 'x64' else 'on_arm'} do\n"
            f'      url "{url}/{target.archive.name}"\n      sha256 "{sha256(target.archive)}"\n    end\n'
            for target in targets
            if target.system == system
        )
        sources += f"\n  {block} do\n{inner}  end\n" if inner else ""
    text = Template((HERE / "formula.rb").read_text()).substitute(CRATE, sources=sources, home=home)
    (OUT / "dobara.rb").write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default=OUT.as_uri(), help="where the packages will be served (default: their folder)")
    url: str = parser.parse_args().url.rstrip("/")
    if set(url) & set("'\"\\#\n"):
        parser.error("the URL goes into scripts, so write its quotes, # and backslashes as %XX")
    home = url.split("/releases/")[0]
    targets = [target for target in TARGETS if target.binary.exists()]
    if not targets:
        parser.error("there is no binary yet; run packaging/build TARGET first")
    os.umask(0o022)
    OUT.mkdir(exist_ok=True)

    with tempfile.TemporaryDirectory() as stage:
        for target in targets:
            archive(target, Path(stage))
            if target.system == "linux":
                deb(target, Path(stage))
                image_context(target)
        npm(targets, Path(stage), home)
    homebrew_formula(targets, url, home)
    for script in ("install.sh", "install.ps1"):
        (OUT / script).write_text((HERE / script).read_text().replace("@RELEASE_URL@", url))
    files = sorted(path for path in OUT.iterdir() if path.name != "SHA256SUMS")
    (OUT / "SHA256SUMS").write_text("".join(f"{sha256(path)}  {path.name}\n" for path in files))


if __name__ == "__main__":
    main()
