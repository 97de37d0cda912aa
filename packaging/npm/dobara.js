#!/usr/bin/env node
// Runs the binary from this platform's package, and passes signals and the exit status through.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");

const isWindows = process.platform === "win32";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`dobara: ${message}`);
  process.exit(125);
}

/** @returns {string} */
function binary() {
  // Windows on ARM runs x64 programs.
  const name = `dobara-${process.platform}-${isWindows ? "x64" : process.arch}`;
  try {
    return require.resolve(`${name}/${isWindows ? "dobara.exe" : "dobara"}`);
  } catch {
    return fail(`the package ${name} is missing; install again without --omit=optional, or build with cargo install`);
  }
}

/** @returns {boolean} */
function hasTerminal() {
  try {
    fs.closeSync(fs.openSync("/dev/tty", fs.constants.O_RDONLY | fs.constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}

// A terminal sends these to the binary itself, and a second copy would end a command that had chosen to go on.
/** @type {NodeJS.Signals[]} */
const fromKeys = isWindows ? ["SIGINT", "SIGBREAK", "SIGHUP"] : hasTerminal() ? ["SIGINT", "SIGQUIT", "SIGWINCH"] : [];
/** @type {NodeJS.Signals[]} */
const handled = isWindows ? fromKeys : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH"];
for (const signal of handled) {
  process.on(signal, () => fromKeys.includes(signal) || child.kill(signal));
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start the binary: ${error.message}`));
child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    // Node.js ignores PIPE, so that one becomes the number that a shell would show.
    process.exit(128 + os.constants.signals[signal]);
  }
  process.exit(code);
});
