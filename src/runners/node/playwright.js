// Turns on Playwright Test's own retries, which its main process hands out to fresh workers.
"use strict";

const { afterLoading } = require("./modules.js");
const session = require("./session.js");

/** @param {{ root: string, isWorker: boolean }} place */
function install({ root, isWorker }) {
  if (!isWorker) {
    afterLoading(/\/playwright\/lib\/common\/(?:index|test)\.js$/, ({ exports }) => {
      const { TestCase } = exports.test ?? exports;
      if (TestCase) adapt(TestCase.prototype, root);
    });
  } else if (/[\\/]playwright[\\/]lib[\\/]/.test(process.argv[1] ?? "")) {
    // Playwright listens for these too, and charges them to whichever test is running. It then replaces the worker.
    const onUncaught = () => session.setFlag(uncaughtFlag(process.ppid, process.env.TEST_WORKER_INDEX));
    process.on("uncaughtExceptionMonitor", onUncaught).on("unhandledRejection", onUncaught);
  }
}

/** @param {number} runner @param {unknown} worker */
function uncaughtFlag(runner, worker) {
  return `playwright-uncaught-${runner}-${worker}`;
}

/** @param {any} result */
function hadUncaughtError(result) {
  return session.hasFlag(uncaughtFlag(process.pid, result.workerIndex));
}

/** @param {any} suite @returns {boolean} */
function isSerial(suite) {
  return Boolean(suite) && (suite._parallelMode === "serial" || isSerial(suite.parent));
}

/** After a failure in a hook or in a serial group, other tests are left out. Excusing it would hide that. @param {any} test */
function failedAlone(test) {
  const last = test.results.at(-1);
  const inHook = last.steps.some((/** @type {any} */ step) => step.category === "hook" && step.error);
  const workerSurvived = last.steps.some((/** @type {any} */ step) => step.title === "After Hooks");
  return workerSurvived && !inHook && !isSerial(test.parent) && !hadUncaughtError(last);
}

/** @param {any} testCase The prototype of Playwright's tests. @param {string} root */
function adapt(testCase, root) {
  const { _appendTestResult, outcome } = testCase;
  const ours = new WeakSet();
  const reported = new WeakSet();

  testCase._appendTestResult = function (/** @type {unknown[]} */ ...parameters) {
    if (this.results.length === 0 && this.retries === 0) ours.add(this);
    const result = _appendTestResult.apply(this, parameters);
    if (ours.has(this)) {
      const retries = session.retries();
      // Playwright assigns the count from its configuration again after each failure.
      const get = () => (result.errors.length > 0 && hadUncaughtError(result) ? 0 : retries);
      Object.defineProperty(this, "retries", { configurable: true, get, set() {} });
    }
    return result;
  };

  // Playwright asks for the outcome after each attempt, before it counts the test towards `--max-failures`.
  testCase.outcome = function () {
    const found = outcome.call(this);
    // An attempt has the status "skipped" while it runs.
    const isLastOver = this.results.length > this.retries && this.results.at(-1).status !== "skipped";
    const isFinal = found === "flaky" || (found === "unexpected" && isLastOver);
    if (!isFinal || reported.has(this)) return found;
    reported.add(this);
    report(this, found === "flaky", root);
    return outcome.call(this);
  };
}

/** @param {any} test @param {boolean} isFlaky @param {string} root */
function report(test, isFlaky, root) {
  const [, project, , ...titles] = test.titlePath();
  const name = session.testName(root, test._requireFile, project ? [`[${project}]`, ...titles] : titles);
  const error = test.results.find((/** @type {any} */ result) => result.error)?.error;
  const result = isFlaky ? "flaky" : session.isQuarantined(name) && failedAlone(test) ? "quarantined" : "failed";
  let failedFor = 0;
  for (const attempt of test.results.slice(0, -1)) failedFor += Math.max(attempt.duration, 0);
  session.recordTest(name, result, error?.value ?? error ?? "it was expected to fail, but passed", failedFor);
  if (result === "quarantined") {
    test.expectedStatus = "skipped";
    test.annotations.push({ type: "skip", description: "failed in quarantine" });
    for (const attempt of test.results) attempt.status = "skipped";
  }
}

module.exports = { install };
