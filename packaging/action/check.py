#!/usr/bin/env python3
"""Runs the steps of action.yml as a runner would, against a loopback release of the binary in TEST_BINARY."""

import functools
import hashlib
import http.server
import json
import os
import platform
import re
import shutil
import signal
import socket
import struct
import subprocess
import tarfile
import tempfile
import threading
import tomllib
import unittest
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
SITE = tempfile.TemporaryDirectory()
RELEASE = Path(SITE.name, "owner/name/releases/download", f"v{VERSION}")
UNIX, WINDOWS = f"dobara-{platform.machine()}-unknown-linux-musl", "dobara-x86_64-pc-windows-gnu"


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    resets_left = 0

    def do_GET(self) -> None:
        if QuietHandler.resets_left == 0:
            return super().do_GET()
        QuietHandler.resets_left -= 1
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())

    def log_message(self, format: str, *args: object) -> None:
        pass


SERVER = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=SITE.name))
URL = f"http://127.0.0.1:{SERVER.server_port}"


def setUpModule() -> None:
    """Each archive holds a script that starts the binary, because a debug build is slow to pack."""
    launcher = Path(SITE.name, "launcher")
    launcher.write_text(f'#!/bin/sh\nexec "{Path(os.environ["TEST_BINARY"]).resolve()}" "$@"\n')
    launcher.chmod(0o755)
    RELEASE.mkdir(parents=True)
    with tarfile.open(RELEASE / f"{UNIX}.tar.gz", "w:gz") as tar:
        tar.add(launcher, f"{UNIX}/dobara")
    with zipfile.ZipFile(RELEASE / f"{WINDOWS}.zip", "w") as archive:
        archive.write(launcher, f"{WINDOWS}/dobara.exe")
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in RELEASE.iterdir()]
    (RELEASE / "SHA256SUMS").write_text("".join(sums))
    shutil.copytree(RELEASE, Path(SITE.name, "damaged"))
    Path(SITE.name, "damaged/SHA256SUMS").write_text("".join("0" + line for line in sums))
    threading.Thread(target=SERVER.serve_forever, daemon=True).start()


@dataclass
class Result:
    text: str
    outputs: dict[str, str]
    # The folder that the last step would upload, under its own name.
    artifact: Path | None


class Steps(unittest.TestCase):
    system: str

    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a job ")))
        self.action = self.work / "_actions/owner/name/v0"
        self.action.parent.mkdir(parents=True)
        self.action.symlink_to(ROOT)
        conditions = {
            "runner.os == 'Windows'": self.system == "Windows",
            "runner.os != 'Windows'": self.system != "Windows",
        }
        (self.step,) = [step for step in ACTION["runs"]["steps"] if conditions.get(step["if"])]
        self.strategy = {"job-index": "0", "job-total": "1"}

    def start(self, **given: str) -> subprocess.Popen[str]:
        self.assertLessEqual(given.keys(), ACTION["inputs"].keys())
        self.assertNotIn("${{", self.step["run"])
        defaults = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        inputs = defaults | ({"retry_wait_seconds": "0", "shell": "bash"} if given.get("command") else {}) | given
        contexts = {"inputs": inputs, "strategy": self.strategy}
        references = {name: value.strip("${ }").split(".") for name, value in self.step["env"].items()}
        environment = {name: contexts[context][key] for name, (context, key) in references.items()} | {
            "PATH": os.environ["PATH"],
            "HOME": SITE.name,
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(self.action),
            "GITHUB_SERVER_URL": URL,
            "GITHUB_RUN_ID": "7",
            "GITHUB_OUTPUT": str(self.work / "output"),
            "GITHUB_ENV": str(self.work / "env"),
            "GITHUB_PATH": str(self.work / "path"),
            "RUNNER_TEMP": str(self.work),
        }
        (self.work / "output").write_text("")
        if (self.work / "env").exists():
            environment |= dict(line.split("=", 1) for line in (self.work / "env").read_text().splitlines())
        if self.step["shell"] == "bash":
            (self.work / "step").write_text(self.step["run"])
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", str(self.work / "step")]
        else:
            # Expand-Archive drops the mode that Linux needs, so this stands in for it.
            expand = (
                "function Expand-Archive($LiteralPath, $DestinationPath) { unzip -q $LiteralPath -d $DestinationPath }"
            )
            script = f"$ErrorActionPreference = 'stop'\n{expand}\n{self.step['run']}\nexit $LASTEXITCODE"
            (self.work / "step.ps1").write_text(script)
            command = ["pwsh", "-NoProfile", "-Command", ". ./step.ps1; exit $LASTEXITCODE"]
        # A runner gives a step one pipe for each stream.
        pipes = subprocess.DEVNULL, subprocess.PIPE, subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.work, env=environment, text=True, stdin=pipes[0], stdout=pipes[1], stderr=pipes[2]
        )

    def run_step(self, status: int, **given: str) -> Result:
        process = self.start(**given)
        text = "".join(process.communicate(timeout=120))
        self.assertEqual(process.returncode, status, text)
        written = dict(line.split("=", 1) for line in (self.work / "output").read_text().splitlines())
        outputs = {}
        for name, spec in ACTION["outputs"].items():
            (key,) = re.findall(rf"steps\.{self.step['id']}\.outputs\.(\w+)", spec["value"])
            outputs[name] = written.get(key, "")
        upload = ACTION["runs"]["steps"][-1]
        name = "${{ steps.unix.outputs.artifact || steps.windows.outputs.artifact }}"
        self.assertEqual(upload["with"], {"name": name, "path": "${{ runner.temp }}/" + name})
        self.assertEqual(upload["if"], f"always() && ({name.strip('${ }')})")
        return Result(text, outputs, self.work / written["artifact"] if "artifact" in written else None)

    def stats(self, *results: Result) -> Any:
        folders = [str(result.artifact) for result in results]
        return json.loads(subprocess.check_output([os.environ["TEST_BINARY"], "stats", "--json", *folders]))

    def test_the_log_is_uploaded_after_a_failure_too_and_under_a_new_name(self) -> None:
        self.assertIsNone(self.run_step(0, upload_log="true").artifact)
        self.assertIsNone(self.run_step(0, command="true", options="--log 'own [1].log'").artifact)
        first = self.run_step(7, command="exit 7", upload_log="true")
        second = self.run_step(0, command="true", upload_log="true", options="--log 'own [1].log'")
        assert first.artifact and second.artifact
        self.assertRegex(first.artifact.name, r"^dobara-log-7-[0-9a-f]{16,}$")
        self.assertNotEqual(first.artifact, second.artifact)
        self.assertEqual([self.stats(*some)["runs"] for some in [[first], [second], [first, second]]], [2, 3, 3])

    def test_a_leg_of_a_matrix_has_a_label(self) -> None:
        self.run_step(0, command="true", options="--log alone")
        self.assertNotIn("matrix", (self.work / "alone").read_text())
        self.strategy = {"job-index": "0", "job-total": "2"}
        self.run_step(0, command="true", options="--log leg --label a=b")
        self.assertIn('"a":"b","matrix":"0"', (self.work / "leg").read_text())

    def test_without_a_command_it_installs_once(self) -> None:
        self.assertIn("Installed", self.run_step(0).text)
        (binary,) = Path((self.work / "path").read_text().strip()).iterdir()
        self.assertIn(VERSION, subprocess.check_output([binary, "--version"], text=True))
        self.assertNotIn("Installed", self.run_step(0).text)

    def test_a_damaged_download_runs_nothing(self) -> None:
        self.assertIn("checksum", self.run_step(1, command="touch ran", download_url=f"{URL}/damaged").text)
        self.assertFalse((self.work / "ran").exists())

    def test_a_reset_download_is_tried_again(self) -> None:
        QuietHandler.resets_left = 1
        self.assertIn("Installed", self.run_step(0).text)
        self.assertEqual(QuietHandler.resets_left, 0)

    def test_every_attempt_is_shown_while_it_runs(self) -> None:
        gates = [self.work / "seen1", self.work / "seen2"]
        for gate in gates:
            os.mkfifo(gate)
        script = "echo try$DOBARA_ATTEMPT; timeout 60 cat seen$DOBARA_ATTEMPT; test $DOBARA_ATTEMPT = 2"
        with self.start(command=script) as process:
            assert process.stdout
            for wanted, gate in zip(["try1\n", "try2\n"], gates, strict=True):
                self.assertIn(wanted, process.stdout)
                gate.write_text("")
            process.communicate(timeout=120)
            self.assertEqual(process.returncode, 0)

    def test_options_may_take_stdout(self) -> None:
        self.run_step(0, command="echo kept", options="-o file")
        self.assertEqual((self.work / "file").read_text(), "kept\n")

    def test_the_last_error_is_in_view_unless_folds_are_asked_for(self) -> None:
        text = self.run_step(7, command="exit 7").text
        self.assertIn("::error title=dobara::the command failed (exit 7)", text)
        self.assertNotIn("::group::", text)
        self.assertIn("::group::", self.run_step(0, command="true", options="--fold").text)

    def test_a_profile_beats_the_defaults_but_not_an_input(self) -> None:
        (self.work / "dobara.toml").write_text('[ci]\nattempts = 4\ndelay = "1ms"\nshell = "bash"\nlog = "own"\n')
        inputs = {"command": "exit $((2 + 3))", "options": "--profile ci", "retry_wait_seconds": "", "shell": ""}
        self.assertEqual(self.run_step(5, **inputs).outputs["total_attempts"], "4")
        self.assertNotIn('"delay_ms":10000', (self.work / "own").read_text())
        self.assertEqual(self.run_step(5, max_attempts="2", **inputs).outputs["total_attempts"], "2")

    def test_a_retry_runs_the_other_scripts(self) -> None:
        ran = self.run_step(
            0,
            command="false | true\necho reached",
            on_retry_command="touch clean",
            new_command_on_retry="test -f clean",
        )
        self.assertEqual(ran.outputs, {"total_attempts": "2", "exit_code": "0", "exit_error": ""})
        self.assertIn("::warning", ran.text)
        self.assertNotIn("reached", ran.text)

    def test_the_new_command_replaces_the_first_in_each_shell(self) -> None:
        for inputs in [
            {"shell": "pwsh"},
            {"shell": "", "options": "--shell pwsh"},
            {"shell": "", "options": "--shell sh"},
        ]:
            ran = self.run_step(0, command="exit 3 # first", new_command_on_retry="exit 0", **inputs)
            self.assertEqual(ran.outputs["total_attempts"], "2", inputs)
        self.run_step(0, shell="python", command="exit(3)", new_command_on_retry="exit(0)")

    def test_a_failure_is_in_the_outputs(self) -> None:
        ran = self.run_step(0, command="exit 7", continue_on_error="true", warning_on_retry="false")
        self.assertEqual(ran.outputs, {"total_attempts": "3", "exit_code": "7", "exit_error": "exit 7"})
        self.assertEqual(ran.text.count("::warning"), 1)
        self.assertIn("failed (exit 7), but continue_on_error", ran.text)

    def test_which_failures_are_retried(self) -> None:
        for status, attempts, inputs in [
            (7, "1", {"command": "exit 7", "retry_on": "timeout"}),
            (7, "2", {"command": "exit $((DOBARA_ATTEMPT + 5))", "retry_on_exit_code": "6"}),
            (1, "1", {"command": "sleep 600", "timeout_seconds": "0.05", "retry_on": "error"}),
            (1, "3", {"command": "sleep 600", "timeout_minutes": "0.001"}),
            (1, "1", {"command": "sleep 600", "timeout_minutes": "0.001", "retry_on_exit_code": "6"}),
            (7, "3", {"command": "exit 7", "timeout_minutes": "0", "timeout_seconds": " 99\n", "max_attempts": "0"}),
        ]:
            self.assertEqual(self.run_step(status, **inputs).outputs["total_attempts"], attempts, inputs)

    def test_options_stay_text_and_replace_the_defaults(self) -> None:
        options = '-n 2 --delay 0\n--log "my log" --label \'a=$(touch ran) "*"\''
        self.assertEqual(self.run_step(1, command="false", options=options).outputs["total_attempts"], "2")
        self.assertIn(r'"a":"$(touch ran) \"*\""', (self.work / "my log").read_text())

    def test_other_shells(self) -> None:
        self.run_step(4, shell="python", command='import sys\nsys.exit(len("a\'$b"))', max_attempts="1")
        default = "exit $BASH_SUBSHELL$((2 + 3))" if self.system == "Linux" else 'exit "hello".Length'
        self.run_step(5, shell="", command=default, max_attempts="1")

    def test_an_empty_command_is_no_success(self) -> None:
        for inputs in [{"command": "", "max_attempts": "3"}, {"command": " \n", "timeout_minutes": "1"}]:
            self.assertIn("command is empty", self.run_step(1, **inputs).text)

    def test_bad_inputs_are_refused(self) -> None:
        for inputs in [
            {"options": "'open"},
            {"options": "--help"},
            {"options": "-qh"},
            {"retry_on": "auto"},
            {"timeout_minutes": "1", "timeout_seconds": "1"},
        ]:
            self.assertIn("::error", self.run_step(1, command="touch ran", **inputs).text)
        self.assertFalse((self.work / "ran").exists())


class OnLinux(Steps):
    system = "Linux"

    def later_step(self, status: int, script: str, shell: str = "bash", **own: str) -> str:
        """A `run:` step, with the environment that the runner makes from the action's files."""
        variables = dict(line.split("=", 1) for line in (self.work / "env").read_text().splitlines())
        self.assertFalse(variables.keys() & {"NODE_OPTIONS", "PATH"})
        folders = [*reversed((self.work / "path").read_text().splitlines()), os.environ["PATH"]]
        runner = {"PATH": ":".join(folders), "HOME": SITE.name, "GITHUB_ACTIONS": "true", "RUNNER_TEMP": str(self.work)}
        (self.work / "later.sh").write_text(script)
        ended = subprocess.run(
            [shell, "-e", self.work / "later.sh"],
            cwd=self.work,
            env=runner | variables | own,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.assertEqual(ended.returncode, status, ended.stdout + ended.stderr)
        return ended.stdout + ended.stderr

    def test_network_covers_later_steps_and_each_sums_up_its_own(self) -> None:
        self.run_step(0, network="true", options="--delay 1ms")
        download = f"curl -fsS -o sums {URL}/damaged/SHA256SUMS"
        for status, script in [(0, download), (7, f"bash -c '{download}'; {download}; exit 7")]:
            QuietHandler.resets_left = 1
            text = self.later_step(status, script)
            self.assertEqual(text.count("--network retried 1 command"), 1, text)
            self.assertIn("::warning title=dobara retried::curl", text)
        self.assertEqual(self.later_step(0, download), "")
        QuietHandler.resets_left = 1
        self.later_step(0, download, shell="sh")
        self.assertIn("--network retried 1 command", self.later_step(0, "true"))

    def test_tests_covers_later_steps(self) -> None:
        self.run_step(0, tests="true", options="--fail-on-flaky")
        (self.work / "test_it.py").write_text("runs = []\ndef test_flaky():\n    runs.append(1)\n    assert runs[1:]\n")
        text = self.later_step(1, "pytest -q test_it.py; touch passed")
        self.assertFalse((self.work / "passed").exists(), text)
        self.assertIn("::warning", text)
        self.assertRegex(self.later_step(0, 'echo "$NODE_OPTIONS"', NODE_OPTIONS="--own"), r"^--own --require.*\n$")

    def test_a_last_step_sums_up_and_uploads_the_whole_job(self) -> None:
        self.assertIn("if: always()", self.run_step(1, tests="true", upload_log="true").text)
        self.strategy = {"job-index": "1", "job-total": "2"}
        self.run_step(0, network="true", tests="true", options="--delay 1ms --fail-on-flaky")
        (self.work / "test_it.py").write_text("runs = []\ndef test_flaky():\n    runs.append(1)\n    assert runs[1:]\n")
        (self.work / "test_sound.py").write_text("def test_sound():\n    pass\n")
        QuietHandler.resets_left = 1
        self.later_step(0, f"curl -fsS -o sums {URL}/damaged/SHA256SUMS; pytest -q test_sound.py")
        self.later_step(1, "exec pytest -q test_it.py")
        last = self.run_step(1, upload_log="true")
        self.assertIn("passed only on a retry", last.text)
        stats = self.stats(last)
        self.assertEqual([(test["test"], test["runs"]) for test in stats["tests"]], [("test_it.py::test_flaky", 2)])
        self.assertEqual(stats["succeeded_after_retry"], 1)
        assert last.artifact
        self.assertIn('"matrix":"1"', (last.artifact / "1.jsonl").read_text())

    def test_network_and_tests_take_the_users_log(self) -> None:
        self.run_step(0, network="true", options="--log own")
        self.later_step(0, f"mkdir below; cd below; curl -fsS -o sums {URL}/damaged/SHA256SUMS")
        self.assertEqual(self.stats(self.run_step(0, upload_log="true"))["runs"], 1)
        self.assertTrue((self.work / "own").exists())

    def test_network_and_tests_refuse_what_they_would_ignore(self) -> None:
        for inputs in [{"command": "touch ran"}, {"max_attempts": "2"}, {"options": "--odd"}, {"options": "-h"}]:
            self.assertIn("::error", self.run_step(1, tests="true", **inputs).text)
        self.assertIn("true or false", self.run_step(1, network="yes").text)
        self.assertFalse((self.work / "ran").exists() or (self.work / "env").exists())

    def test_a_cancelled_job_ends_the_command(self) -> None:
        with self.start(command="echo began; sleep 600", continue_on_error="true") as process:
            assert process.stdout
            next(line for line in process.stdout if line == "began\n")
            process.send_signal(signal.SIGTERM)
            # A command that lived on would keep the pipe open.
            process.communicate(timeout=120)
            self.assertNotEqual(process.returncode, 0)


class OnWindows(Steps):
    """The Windows step, under PowerShell for Linux."""

    system = "Windows"

    def test_network_and_tests_are_refused(self) -> None:
        for name in ["network", "tests"]:
            self.assertIn("not available on Windows", self.run_step(1, **{name: "true"}).text)

    def test_the_command_does_not_inherit_the_module_folders_of_version_7(self) -> None:
        self.assertIn("modules=[]", self.run_step(0, command='echo "modules=[$PSModulePath]"').text)


if __name__ == "__main__":
    unittest.main(defaultTest=["OnLinux", "OnWindows"])
