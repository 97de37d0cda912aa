// The adapters' side of protocol.rs. Loading this file throws if the session has ended.
"use strict";

// These are taken now, because tests replace them with mocks.
const { closeSync, existsSync, openSync, readFileSync, statSync, writeSync } = require("node:fs");
const { join, relative, sep } = require("node:path");
const { inspect, stripVTControlCharacters } = require("node:util");
const { stringify } = JSON;

const folder = process.env.DOBARA_TEST_SESSION ?? "";
/** @type {{ attempts: number, max_failed: number, fail_on_flaky: boolean, quarantine_pattern?: string, root: string }} */
const settings = JSON.parse(readFileSync(join(folder, "settings.json"), "utf8"));
const quarantine = settings.quarantine_pattern ? new RegExp(settings.quarantine_pattern) : undefined;

/** @param {string} file @param {string} text */
function append(file, text) {
  try {
    const descriptor = openSync(join(folder, file), "a");
    writeSync(descriptor, text);
    closeSync(descriptor);
  } catch {
    // A runner can outlive the session, and must not fail for that.
  }
}

/** @param {Record<string, string | number | undefined>} fields */
function record(fields) {
  // JSON would escape half of a surrogate pair, and dobara could not read the line. UTF-8 replaces it.
  const line = stringify(fields, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value));
  append("records.jsonl", `${line}\n`);
}

/**
 * @param {string} name @param {"flaky" | "failed" | "quarantined"} result @param {any} error
 * @param {number} [failedFor] The milliseconds that the failed attempts took.
 */
function recordTest(name, result, error, failedFor = Number.NaN) {
  const message = typeof error === "string" ? error : error?.message || inspect(error);
  const text = stripVTControlCharacters(String(message)).trim().slice(0, 2000);
  // A test can set the clock, and dobara could not read the line with any other number in it.
  const isKnown = result === "flaky" && failedFor >= 0 && failedFor < 2 ** 32;
  record({ event: "test", name, result, error: text, lost_ms: isKnown ? Math.round(failedFor) : undefined });
  if (result === "failed") append("failures", "x");
  if (result === "flaky" && settings.fail_on_flaky && !isQuarantined(name)) append("flakes", "x");
}

/** Under --fail-on-flaky, makes this process fail if it or a worker has a flake. */
function failOnFlaky() {
  if (!settings.fail_on_flaky) return;
  const count = () => statSync(join(folder, "flakes"), { throwIfNoEntry: false })?.size ?? 0;
  const before = count();
  const check = () => {
    if (!Number(process.exitCode ?? 0) && count() > before) process.exitCode = 1;
  };
  // A runner may set the status in a listener of its own, so this one is moved behind each that is added.
  process.on("exit", check).on("newListener", (event, listener) => {
    if (event === "exit" && listener !== check) queueMicrotask(() => process.off("exit", check).on("exit", check));
  });
}

/** Leaves a sign for another process of the same runner. @param {string} name */
function setFlag(name) {
  append(name, "");
}

/** @param {string} name */
function hasFlag(name) {
  return existsSync(join(folder, name));
}

/** The retries that a test may have now. */
function retries() {
  try {
    return statSync(join(folder, "failures")).size < settings.max_failed ? settings.attempts - 1 : 0;
  } catch {
    return 0;
  }
}

/** @param {string} root @param {string} file @param {string[]} titles */
function testName(root, file, titles) {
  const start = root.startsWith(settings.root + sep) ? settings.root : root;
  return `${relative(start, file).replaceAll(sep, "/")}::${titles.join(" > ")}`;
}

/** @param {string} name */
function isQuarantined(name) {
  return quarantine?.test(name) ?? false;
}

/**
 * Tells the user of a version that is not supported.
 * @param {string} runner @param {string} version @param {number[]} majors
 */
function supports(runner, version, majors) {
  if (majors.includes(Number.parseInt(version, 10))) return true;
  const text = `${runner} ${version} runs without retries or quarantine; --tests supports versions ${majors.join(", ")}`;
  record({ event: "notice", text });
  return false;
}

module.exports = { failOnFlaky, hasFlag, isQuarantined, record, recordTest, retries, setFlag, supports, testName };
