// Gives each failed test to mocha's own retries, in its main process or in the workers of `--parallel`.
"use strict";

const { afterLoading } = require("./modules.js");
const session = require("./session.js");

const NO_RETRIES_SET = -1;

/** @param {{ root: string }} place */
function install({ root }) {
  afterLoading(/\/mocha\/lib\/mocha\.c?js$/, (module) => adapt(module.exports.Runner.prototype, root));
}

/** @param {any} runner The prototype of mocha's runners. @param {string} root */
function adapt(runner, root) {
  const { fail, runTest } = runner;
  /** @type {WeakMap<object, { error: unknown, hasOwnRetries: boolean, failedFor: number }>} */
  const firstFailures = new WeakMap();
  /** mocha runs a copy of the test for each retry. @param {any} test */
  const originalOf = (test) => test.retriedTest() ?? test;
  /** @param {any} test */
  const nameOf = (test) => session.testName(root, test.file ?? root, test.titlePath());

  /** Returns whether the test has failed for good in quarantine. @param {any} test @param {any} error */
  function afterAttempt(test, error) {
    let first = firstFailures.get(originalOf(test));
    if (!error || test.pending) {
      if (first) session.recordTest(nameOf(test), "flaky", first.error, first.failedFor);
      return false;
    }
    first ??= { error, hasOwnRetries: test.retries() !== NO_RETRIES_SET, failedFor: 0 };
    first.failedFor += test.duration;
    firstFailures.set(originalOf(test), first);
    // An uncaught exception is charged to whichever test is running, so it may not be this test's own.
    if (!first.hasOwnRetries) test.retries(error.uncaught ? 0 : session.retries());
    if (error.uncaught || test.currentRetry() < test.retries() || !session.isQuarantined(nameOf(test))) return false;
    session.recordTest(nameOf(test), "quarantined", first.error);
    return true;
  }

  /** @this {any} @param {(error?: unknown) => void} done */
  runner.runTest = function (done) {
    const { test, forbidPending } = this;
    return runTest.call(this, (/** @type {unknown} */ error) => {
      const first = firstFailures.get(originalOf(test));
      // A test that skips itself on a retry must not erase its failure.
      if (test.pending && first && !first.hasOwnRetries) {
        test.pending = false;
        error = first.error;
      }
      if (!afterAttempt(test, error)) return done(error);
      test.pending = true;
      this.forbidPending = false;
      done();
      this.forbidPending = forbidPending;
    });
  };

  /** @this {any} @param {any} test @param {unknown} error @param {unknown} force */
  runner.fail = function (test, error, force) {
    const { failures } = this;
    fail.call(this, test, error, force);
    if (this.failures > failures && test.type === "test") {
      session.recordTest(nameOf(test), "failed", firstFailures.get(originalOf(test))?.error ?? error);
    }
  };
}

module.exports = { install };
