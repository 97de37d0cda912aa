"""Retries failed tests inside pytest, and tells dobara about them as protocol.rs describes.

An attempt is one whole call of `pytest_runtest_protocol`, so plugins such as pytest-timeout treat each one afresh.
Its reports are held back, and the other plugins get those of only one attempt. This file must run on Python 3.8.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any

# pytest leaves this module's frames out of tracebacks.
__tracebackhide__ = True

SUPPORTED_MAJORS = ("7", "8", "9")
# Names the session in which a pytest is running, so that a pytest that one of its tests starts is left alone.
RUNNING_VARIABLE = "DOBARA_PYTEST_RUNNING"


class Session:
    """The folder that is shared with dobara. It may be removed at any time."""

    def __init__(self, folder: str, project: str) -> None:
        self.folder = folder
        with open(os.path.join(folder, "settings.json"), encoding="utf-8") as file:
            self.settings = json.load(file)
        root = self.settings["root"] + os.sep
        # pytest's ids start at the project's folder, and dobara's names at the folder where dobara started.
        self.prefix = project[len(root) :].replace(os.sep, "/") + "/" if project.startswith(root) else ""

    def append(self, name: str, data: bytes) -> None:
        with contextlib.suppress(OSError), open(os.path.join(self.folder, name), "ab", buffering=0) as file:
            file.write(data)

    def record(self, **fields: str | int | None) -> None:
        self.append("records.jsonl", json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n")

    def record_test(self, name: str, result: str, error: str, lost_ms: int | None = None) -> None:
        self.record(event="test", name=self.prefix + name, result=result, error=error[:2000], lost_ms=lost_ms)
        if result == "failed":
            self.append("failures", b".")
        elif result == "flaky" and self.settings["fail_on_flaky"] and not self.is_quarantined(name):
            self.append("flakes", b".")

    def count_flakes(self) -> int:
        try:
            return os.path.getsize(os.path.join(self.folder, "flakes"))
        except OSError:
            return 0

    def may_retry(self, attempts_made: int) -> bool:
        try:
            failures = os.path.getsize(os.path.join(self.folder, "failures"))
        except OSError:
            return False
        return bool(attempts_made < self.settings["attempts"] and failures < self.settings["max_failed"])

    def is_quarantined(self, name: str) -> bool:
        pattern = self.settings["quarantine_pattern"]
        return bool(pattern and re.search(pattern, self.prefix + name))


class Attempt:
    def __init__(self, item: Any, is_first: bool) -> None:
        self.item = item
        self.is_first = is_first
        self.held: list[tuple[Any, ...]] = []
        self.error: str | None = None
        self.failed = False
        self.passed = False
        self.saw_retry = False
        # The teardown of a class, module or session can fail through any of its tests. This test alone might pass it.
        self.shared_teardown_failed = False
        self.failed_fixtures: list[tuple[Any, Any]] = []
        # A test's own report of a phase follows those of its subtests, and so replaces them here.
        self.seconds_by_phase: dict[str, float] = {}
        # The time of the attempts before this one, which is not known if another plugin made them.
        self.seconds_before: float | None = None

    def has_own_retries(self) -> bool:
        """pytest-rerunfailures and flaky set these attributes on the tests that they look after."""
        return self.saw_retry or hasattr(self.item, "execution_count") or hasattr(self.item, "_flaky_max_runs")

    def note_error(self, report: Any) -> None:
        if self.error is None and report.outcome not in ("passed", "skipped"):
            self.error = error_of(report)

    def note_report(self, report: Any) -> None:
        self.note_error(report)
        self.seconds_by_phase[report.when] = max(getattr(report, "duration", 0), 0)
        if report.failed:
            self.failed = True
        elif report.outcome not in ("passed", "skipped"):
            self.saw_retry, self.failed = True, False
        # A test's own report follows those of its subtests.
        if report.when == "call":
            self.passed = report.passed


class Retrier:
    """Stands between pytest and the callers of its hooks, because no hook can hold back a report."""

    def __init__(self, session: Session, config: Any) -> None:
        self.session = session
        self.config = config
        self.attempt: Attempt | None = None
        self.call_plugins: Callable[..., Any] = config.pluginmanager._inner_hookexec
        self.handlers: dict[str, Callable[..., Any]] = {
            "pytest_fixture_setup": self.set_up_fixture,
            "pytest_runtest_logstart": self.log_start,
            "pytest_runtest_makereport": self.make_report,
            "pytest_runtest_logreport": self.log,
            "pytest_runtest_logfinish": self.log,
        }

    def call_hook(self, *call: Any) -> Any:
        """`call` is the hook's name, its implementations, its arguments, and whether the first result ends it."""
        if self.attempt is None:
            return self.run_test(call) if call[0] == "pytest_runtest_protocol" else self.call_plugins(*call)
        handler = self.handlers.get(call[0])
        return handler(self.attempt, call) if handler else self.call_plugins(*call)

    def set_up_fixture(self, attempt: Attempt, call: tuple[Any, ...]) -> Any:
        try:
            return self.call_plugins(*call)
        except BaseException:
            attempt.failed_fixtures.append((call[2]["fixturedef"], call[2]["request"]))
            raise

    def log_start(self, attempt: Attempt, call: tuple[Any, ...]) -> Any:
        return self.call_plugins(*call) if attempt.is_first else []

    def make_report(self, attempt: Attempt, call: tuple[Any, ...]) -> Any:
        """The flaky plugin never logs the failures that it retries."""
        report = self.call_plugins(*call)
        attempt.note_error(report)
        return report

    def log(self, attempt: Attempt, call: tuple[Any, ...]) -> list[Any]:
        if "report" in call[2]:
            attempt.note_report(call[2]["report"])
        attempt.held.append(call)
        if attempt.has_own_retries():
            self.publish(attempt)
        return []

    def publish(self, attempt: Attempt) -> None:
        calls, attempt.held = attempt.held, []
        for call in calls:
            report = call[2].get("report")
            if attempt.failed and report is not None and report.failed and self.is_excused(attempt):
                report.outcome, report.wasxfail = "skipped", "quarantined by dobara"
                self.failed_subtests().clear()
            if report is not None and report.when == "teardown" and attempt.item.session.shouldfail:
                call[2]["report"] = tear_down_session(attempt.item, report)
            self.call_plugins(*call)

    def is_excused(self, attempt: Attempt) -> bool:
        return not attempt.shared_teardown_failed and self.session.is_quarantined(name_of(attempt.item))

    def failed_subtests(self) -> Any:
        """pytest 9 fails a test that has an entry here."""
        key = getattr(sys.modules.get("_pytest.subtests"), "failed_subtests_key", None)
        return self.config.stash.get(key, {})

    def run_test(self, call: tuple[Any, ...]) -> Any:
        item = call[2]["item"]
        properties = list(item.user_properties)
        doctest_globals = dict(item.dtest.globs) if getattr(item, "dtest", None) else None
        first = shown = self.attempt = Attempt(item, is_first=True)
        try:
            result = self.call_plugins(*call)
            if first.failed and not first.has_own_retries() and not self.config.getoption("usepdb", False):
                shown = self.retry(first, call, properties, doctest_globals)
        finally:
            self.attempt = None
            self.publish(shown)
        if shown.failed:
            verdict = "quarantined" if self.is_excused(shown) else "failed"
            self.session.record_test(name_of(item), verdict, first.error or "")
        elif first.error is not None and shown.passed:
            lost_ms = None if shown.seconds_before is None else round(shown.seconds_before * 1000)
            self.session.record_test(name_of(item), "flaky", first.error, lost_ms)
        return result

    def retry(self, first: Attempt, call: tuple[Any, ...], properties: list[Any], doctest_globals: Any) -> Attempt:
        """Returns the attempt to report. A test that never passes is reported as it would be without dobara."""
        item, last, made = first.item, first, 1
        failed_subtests = dict(self.failed_subtests())
        while last.failed and not last.shared_teardown_failed and self.session.may_retry(made):
            if item.session.shouldstop or item.session.shouldfail or not forget_failed_fixtures(last):
                break
            reset(item, properties, doctest_globals)
            self.failed_subtests().clear()
            seconds = (last.seconds_before or 0) + sum(last.seconds_by_phase.values())
            last = self.attempt = Attempt(item, is_first=False)
            last.seconds_before = seconds
            self.call_plugins(*call)
            made += 1
        if last.shared_teardown_failed or (last.passed and not last.failed):
            return last
        self.failed_subtests().update(failed_subtests)
        return first

    def watch_teardowns(self, finish: Callable[..., None]) -> Callable[..., None]:
        def watched(fixture: Any, request: Any) -> None:
            try:
                finish(fixture, request)
            except BaseException:
                if self.attempt and fixture.scope != "function":
                    self.attempt.shared_teardown_failed = True
                raise

        return watched


class XdistController:
    """The workers retry and record their own tests, but for one that ends its worker."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.crashes: dict[str, str] = {}

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["dobara"] = True

    def pytest_runtest_logreport(self, report: Any) -> None:
        # This is the phase that xdist gives to a crash. pytest-rerunfailures may then run the test again.
        if report.when == "???":
            error = self.crashes.setdefault(report.nodeid, error_of(report))
            if report.failed:
                self.session.record_test(report.nodeid, "failed", error)
        elif report.when == "call" and report.passed and report.nodeid in self.crashes:
            self.session.record_test(report.nodeid, "flaky", self.crashes.pop(report.nodeid))


class FailOnFlaky:
    """Fails a pytest that had a flake, whether in its own process or in a worker."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.flakes_before = session.count_flakes()

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == 0 and self.session.count_flakes() > self.flakes_before:
            session.exitstatus = 1


def name_of(item: Any) -> str:
    """Leaves out the group that xdist's `--dist loadgroup` adds to an id."""
    has_group = getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group")
    return str(item.nodeid.rsplit("@", 1)[0] if has_group else item.nodeid)


def error_of(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else getattr(report.longrepr, "errorstring", report.longrepr or "")).strip()


def forget_failed_fixtures(attempt: Attempt) -> bool:
    """pytest keeps a fixture's error for as long as its scope lasts. Returns whether the clean-up worked."""
    import pytest

    try:
        for fixture, request in attempt.failed_fixtures:
            if fixture.cached_result is not None:
                fixture.finish(request)
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        return False
    return True


def tear_down_session(item: Any, report: Any) -> Any:
    """pytest does this in the teardown of the test that reaches `--maxfail`, but has learnt of that failure too late.

    Left to the end of the session, an error here would cost the summary and the JUnit file. Returns the report to log.
    """
    import pytest

    capture = item.config.pluginmanager.get_plugin("capturemanager")
    with capture.item_capture("teardown", item) if capture else contextlib.nullcontext():
        call = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(None), "teardown")
    return pytest.TestReport.from_item_and_call(item, call) if call.excinfo and not report.failed else report


def reset(item: Any, properties: list[Any], doctest_globals: Any) -> None:
    """Drops what an attempt has left on the test."""
    import pytest

    item.user_properties = list(properties)
    item._report_sections = []
    vars(item).pop("_excinfo", None)
    if doctest_globals is not None:
        item.dtest.globs = dict(doctest_globals)
    if isinstance(item, pytest.Function) and isinstance(item.parent, pytest.Class):
        vars(item).pop("_instance", None)
        item._obj = None


def pytest_addoption() -> None:
    """Takes the loader out of what `coverage run` has measured. A report would fail once that file is gone."""
    with contextlib.suppress(AttributeError, KeyError):
        measured = sys.modules["coverage"].Coverage.current()._collector.data
        for path in list(measured):
            if os.path.basename(os.path.dirname(path)) == __name__:
                measured[path].clear()


def pytest_configure(config: Any) -> None:
    import pluggy
    import pytest
    from _pytest.fixtures import FixtureDef

    folder = os.environ.get("DOBARA_TEST_SESSION")
    is_our_worker = "dobara" in getattr(config, "workerinput", {})
    if not folder or (os.environ.get(RUNNING_VARIABLE) == folder and not is_our_worker):
        return
    try:
        session = Session(folder, str(getattr(config, "rootpath", "")))
    except (OSError, ValueError):
        return
    if not is_our_worker:
        session.record(event="runner", runner="pytest")
    is_known_pluggy = not pluggy.__version__.startswith("0.") and hasattr(config.pluginmanager, "_inner_hookexec")
    if pytest.__version__.split(".")[0] not in SUPPORTED_MAJORS or not is_known_pluggy:
        found = f"pytest {pytest.__version__} with pluggy {pluggy.__version__}"
        session.record(event="notice", text=f"{found} ran untouched; --tests needs pytest 7 to 9 with pluggy 1")
        return

    retrier, patches = Retrier(session, config), pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    patches.setenv(RUNNING_VARIABLE, folder)
    patches.setattr(config.pluginmanager, "_inner_hookexec", retrier.call_hook)
    patches.setattr(FixtureDef, "finish", retrier.watch_teardowns(FixtureDef.finish))
    if session.settings["fail_on_flaky"] and not is_our_worker:
        config.pluginmanager.register(FailOnFlaky(session))
    if hasattr(config.hook, "pytest_configure_node") and not is_our_worker:
        config.pluginmanager.register(XdistController(session))
