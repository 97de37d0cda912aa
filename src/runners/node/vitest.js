// Turns on vitest's own retries for each test, inside its workers.
//
// vitest is made of ES modules, which cannot be patched, and takes plugins only from the user's configuration.
// So this file watches the state that vitest keeps in each worker.
"use strict";

const session = require("./session.js");

// It is taken now, because tests replace the clock.
const now = performance.now.bind(performance);

const { defineProperty } = Object;

/** @param {{ root: string, isWorker: boolean }} place */
function install({ root, isWorker }) {
  if (!isWorker) return;
  const seen = new WeakSet();
  /** @param {any} task */
  const onCurrentTask = (task) => {
    // A worker may get a new state between files. While a file runs, its tests get the real function.
    if (!task) Object.defineProperty = stateFinder;
    else if (Object.defineProperty === stateFinder) Object.defineProperty = defineProperty;
    if (task?.type === "test" && !task.result && !seen.has(task)) {
      seen.add(task);
      follow(task, root);
    }
  };
  const stateFinder = new Proxy(defineProperty, {
    apply(_function, _this, [object, key, descriptor]) {
      if (key === "__vitest_worker__" && descriptor.value) watch(descriptor.value, "current", onCurrentTask);
      return defineProperty(object, key, descriptor);
    },
  });
  Object.defineProperty = stateFinder;
}

/** Calls `onSet` after each assignment to a property. @param {any} object @param {string} key @param {(value: any) => void} onSet */
function watch(object, key, onSet) {
  let value = object[key];
  defineProperty(object, key, {
    configurable: true,
    enumerable: true,
    get: () => value,
    set(next) {
      value = next;
      onSet(next);
    },
  });
}

/** @param {any} test A test that is about to run. @param {string} root */
function follow(test, root) {
  // With `repeats`, a retry would erase an earlier round's failure. With `fails`, a failure is the aim.
  const isOurs = test.retry === undefined && !test.repeats && !test.fails;
  if (isOurs) test.retry = session.retries();
  /** @type {any} */
  let running;
  watch(test, "result", (result) => {
    if (isOurs && result?.pending && running?.retryCount > 0) {
      // The test has skipped itself on a retry, which must not erase its failure.
      test.mode = "run";
      Object.assign(result, { state: "fail", pending: false, errors: running.errors });
      conclude(test, root);
    }
    if (result?.state !== "run") return;
    running = result;
    const began = now();
    let failedFor = Number.NaN;
    watch(result, "retryCount", (count) => {
      if (count > 0) failedFor = now() - began;
      // The `expect` of a test's context would add up the assertions of all attempts, and so satisfy `expect.assertions`.
      if (test.context._local) test.context.expect.setState({ assertionCalls: 0 });
    });
    // The duration is set once the result is final, and before `--bail` or any reporter reads it.
    watch(result, "duration", () => conclude(test, root, failedFor));
  });
}

/** @param {any} task @returns {string[]} */
function titlesOf(task) {
  return task && task !== task.file ? [...titlesOf(task.suite), task.name] : [];
}

/** @param {any} test @param {string} root @param {number} [failedFor] */
function conclude(test, root, failedFor) {
  const { result } = test;
  const isFlaky = result.state === "pass" && result.errors?.length > 0;
  if (!isFlaky && result.state !== "fail") return;
  const name = session.testName(root, test.file.filepath, titlesOf(test));
  const outcome = isFlaky ? "flaky" : session.isQuarantined(name) ? "quarantined" : "failed";
  session.recordTest(name, outcome, result.errors?.[0], failedFor);
  if (outcome === "quarantined") {
    test.mode = "skip";
    Object.assign(result, { state: "skip", pending: true, errors: undefined, note: "failed in quarantine" });
  }
}

module.exports = { install };
