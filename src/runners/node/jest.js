// Turns on the retries of jest-circus for each test file, and follows its events.
"use strict";

const path = require("node:path");
const { afterLoading, packageOf } = require("./modules.js");
const session = require("./session.js");

const RETRY_TIMES = Symbol.for("RETRY_TIMES");
const RETRY_IMMEDIATELY = Symbol.for("RETRY_IMMEDIATELY");
const EVENT_HANDLERS = Symbol.for("EVENT_HANDLERS");
const MATCHERS = Symbol.for("$$jest-matchers-object");

/** @typedef {{ name: string, parent?: Block }} Block */
/** @typedef {Block & { errors: unknown[], invocations: number, status: string, fn: unknown, duration?: number }} Test */

function install() {
  afterLoading(/\/jest-(?:circus\/(?:build\/)?runner|jasmine2\/build\/index)\.js$/, (module) => {
    const { name, version } = packageOf(module.filename);
    if (name !== "jest-circus") {
      session.record({
        event: "notice",
        text: `${name} runs without retries or quarantine; --tests needs jest-circus`,
      });
    } else if (session.supports("jest", version, [29, 30])) {
      const run = adapt(module.exports.default ?? module.exports, path.dirname(module.filename));
      module.exports = module.exports.default ? { __esModule: true, default: run } : run;
    }
  });
}

/** @param {Function} runFile @param {string} circusFolder */
function adapt(runFile, circusFolder) {
  return (/** @type {any[]} */ ...parameters) => {
    const [globalConfig, , environment, runtime, file] = parameters;
    const own = environment.handleTestEvent;
    environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
      // A handler that is added this late comes last, so reporters see each attempt as it really ended.
      if (event.name === "run_start") {
        const handler = follow(environment.global, (titles) => session.testName(globalConfig.rootDir, file, titles));
        const handlers = environment.global[EVENT_HANDLERS];
        if (handlers) handlers.push(handler);
        else runtime.requireInternalModule(path.join(circusFolder, "build/state.js")).addEventHandler(handler);
      }
      return own?.call(environment, event, state);
    };
    return runFile(...parameters);
  };
}

/** @param {Block} block @returns {string[]} */
function titlesOf(block) {
  return block.parent ? [...titlesOf(block.parent), block.name] : [];
}

/** An error is kept alone, or in a pair with the place of its test. @param {unknown} entry */
function errorOf(entry) {
  return Array.isArray(entry) ? (entry[0] ?? entry[1]) : entry;
}

/** @param {any} block @returns {Test[]} */
function testsOf(block) {
  return block.children?.flatMap(testsOf) ?? [block];
}

/**
 * Returns the event handler for one test file.
 * @param {any} sandbox The global object of the file.
 * @param {(titles: string[]) => string} nameOf
 */
function follow(sandbox, nameOf) {
  const retries = session.retries();
  // As text, the count can be told from one that the file sets later with `jest.retryTimes`.
  const ourRetries = String(retries);
  /** @type {Map<Test, unknown>} */
  const firstErrors = new Map();
  /** @type {Map<Test, number>} */
  const failedFor = new Map();
  /** @type {Map<Test, unknown>} */
  const bodies = new Map();
  /** Errors that may not be a test's own: those of `beforeAll`, uncaught exceptions and unhandled rejections. */
  const outsideErrors = new Set();
  /** @type {Set<Test>} Failed tests that jest is going to repeat. */
  const waiting = new Set();
  /** @type {Map<Test, unknown[]>} jest repeats a test that has errors, so these are kept here until its block ends. */
  const withheld = new Map();
  /** @type {Set<Test>} */
  const recordedAsFailed = new Set();
  /** @type {Map<Test, number>} */
  const unmatchedAtStart = new Map();
  /** @type {Map<Test, number>} The snapshots that a test's last attempt did not match. They alone would fail the run. */
  const mismatches = new Map();
  const { snapshotState } = sandbox[MATCHERS].state;

  /** @param {Test} test */
  const failedOutside = (test) => test.errors.some((entry) => outsideErrors.has(errorOf(entry)));
  /** @param {Test} test */
  const isExcused = (test) => !failedOutside(test) && session.isQuarantined(nameOf(titlesOf(test)));

  /** @param {Test} test @param {"flaky" | "failed" | "quarantined"} result */
  function report(test, result) {
    if (recordedAsFailed.has(test)) return;
    if (result === "failed") recordedAsFailed.add(test);
    const error = firstErrors.get(test) ?? errorOf(test.errors[0]);
    session.recordTest(nameOf(titlesOf(test)), result, error, failedFor.get(test));
  }

  /** @param {Test} test */
  function giveUp(test) {
    waiting.delete(test);
    if (!isExcused(test)) report(test, "failed");
    withheld.set(test, test.errors.splice(0));
  }

  /** @param {Test} test @param {any} state */
  function afterFailure(test, state) {
    if (!firstErrors.has(test)) firstErrors.set(test, errorOf(test.errors[0]));
    failedFor.set(test, (failedFor.get(test) ?? 0) + (test.duration ?? Number.NaN));
    if (sandbox[RETRY_TIMES] !== ourRetries || isInRetriedBlock(test, state)) return;
    if (test.invocations > retries || failedOutside(test)) giveUp(test);
    else waiting.add(test);
    if (session.retries() === 0) waiting.forEach(giveUp);
  }

  /** @param {Test} test */
  function conclude(test) {
    if (test.errors.length === 0) {
      if (firstErrors.has(test)) report(test, "flaky");
    } else if (isExcused(test)) {
      report(test, "quarantined");
      Object.assign(test, { errors: [], status: "skip" });
      snapshotState.unmatched = Math.max(0, snapshotState.unmatched - (mismatches.get(test) ?? 0));
    } else {
      report(test, "failed");
    }
  }

  return (/** @type {any} */ event, /** @type {any} */ state) => {
    const { name, test } = event;
    if (name === "run_start" && sandbox[RETRY_TIMES] === undefined) {
      Object.assign(sandbox, { [RETRY_TIMES]: ourRetries, [RETRY_IMMEDIATELY]: true });
      for (const each of testsOf(state.rootDescribeBlock)) bodies.set(each, each.fn);
    } else if (name === "error" || (name === "hook_failure" && !test)) {
      outsideErrors.add(event.error);
    } else if (name === "test_start") {
      // A snapshot that fails in `beforeAll` is charged to the next test.
      if (!test.concurrent) for (const error of sandbox[MATCHERS].state.suppressedErrors) outsideErrors.add(error);
      unmatchedAtStart.set(test, snapshotState.unmatched);
    } else if (name === "test_retry") {
      waiting.delete(test);
      // jest 29 replaces the body of a concurrent test with its first result.
      if (test.concurrent) test.fn = bodies.get(test) ?? test.fn;
    } else if (name === "test_done" && test.errors.length > 0) {
      mismatches.set(test, snapshotState.unmatched - (unmatchedAtStart.get(test) ?? 0));
      afterFailure(test, state);
    } else if (name === "run_describe_finish") {
      for (const [failed, errors] of withheld) {
        if (failed.parent === event.describeBlock && withheld.delete(failed)) failed.errors.unshift(...errors);
      }
    } else if (name === "run_finish") {
      for (const each of testsOf(state.rootDescribeBlock)) if (each.status === "done") conclude(each);
    }
  };
}

/** jest 30 can repeat a whole `describe`, and then repeats no single test in it. @param {Block} block @param {any} state @returns {boolean} */
function isInRetriedBlock({ parent }, state) {
  return parent !== undefined && (state.describeRetryOptions?.has(parent) || isInRetriedBlock(parent, state));
}

module.exports = { install };
