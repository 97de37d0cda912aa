// Every Node program of the command loads this file first. It loads an adapter only in a test runner or its workers.
"use strict";

/** Names the runner that this process descends from, and so tells a worker from a runner that a test has started. */
const OWNER_VARIABLE = "DOBARA_NODE_RUNNER";
const RUNNER_PROGRAM = /(?:^|[\\/])(?:jest|vitest|_?mocha|playwright|cli)(?:\.[cm]?js)?$/;

/** @typedef {{ name: string, majors: number[], subcommand?: string }} Runner */
/** @typedef {{ session: string, runner?: string, pid?: number, root?: string }} Owner */

/** @type {Map<string, Runner>} By the name of the package that holds the program. */
const RUNNERS = new Map([
  ["jest", { name: "jest", majors: [29, 30] }],
  ["jest-cli", { name: "jest", majors: [29, 30] }],
  ["vitest", { name: "vitest", majors: [3, 4, 5] }],
  ["mocha", { name: "mocha", majors: [10, 11, 12] }],
  ["playwright", { name: "playwright", majors: [1], subcommand: "test" }],
  ["@playwright/test", { name: "playwright", majors: [1], subcommand: "test" }],
]);

/** @param {string} session */
function start(session) {
  /** @type {Owner} */
  const inherited = JSON.parse(process.env[OWNER_VARIABLE] ?? "{}");
  const owner = inherited.session === session ? inherited : undefined;
  const isThread = owner?.pid === process.pid;
  const found = !isThread && RUNNER_PROGRAM.test(process.argv[1] ?? "") ? runnerOf(process.argv[1]) : undefined;
  /** @param {Omit<Owner, "session">} fields */
  const passOn = (fields) => {
    process.env[OWNER_VARIABLE] = JSON.stringify({ session, ...fields });
  };

  // When it is given options for Node, mocha starts itself again, by a file that nobody else starts.
  const isRestart = owner?.runner === "mocha" && owner.pid === process.ppid && /cli[\\/]cli\.js$/.test(process.argv[1]);

  if (found && (!owner || isRestart)) {
    const { runner, version } = found;
    const { failOnFlaky, record, supports } = require("./session.js");
    record({ event: "runner", runner: runner.name });
    if (!supports(runner.name, version, runner.majors)) return passOn({});
    failOnFlaky();
    passOn({ runner: runner.name, pid: process.pid, root: process.cwd() });
    require(`./${runner.name}.js`).install({ root: process.cwd(), isWorker: false });
  } else if (found) {
    passOn({});
  } else if (owner?.runner && (isThread || (owner.pid === process.ppid && process.send))) {
    passOn({});
    require(`./${owner.runner}.js`).install({ root: owner.root, isWorker: true });
  } else if (!owner) {
    setInterval(forgetEndedSessions, 1000).unref();
  }
}

/** A daemon, such as that of Nx, outlives the session. Node would refuse to start its children without this file. */
function forgetEndedSessions() {
  const { existsSync } = require("node:fs");
  const options = process.env.NODE_OPTIONS;
  if (!options || existsSync(__filename)) return;
  process.env.NODE_OPTIONS = options.replace(/ ?--require "((?:[^"\\]|\\.)*preload\.js)"/g, (option, file) =>
    existsSync(file.replace(/\\(.)/g, "$1")) ? option : "",
  );
}

/** @param {string} program */
function runnerOf(program) {
  const { name, version } = require("./modules.js").packageOf(require.resolve(program));
  const runner = RUNNERS.get(name);
  return runner && (!runner.subcommand || runner.subcommand === process.argv[2]) ? { runner, version } : undefined;
}

// Each dobara in a chain adds a copy of this file.
const LOADED = Symbol.for("dobara.preload");
const session = process.env.DOBARA_TEST_SESSION;
if (session && !(LOADED in process)) {
  Object.defineProperty(process, LOADED, { value: true });
  try {
    start(session);
  } catch {
    // The session has ended, or the program is no file. The program runs as it would without dobara.
  }
}
