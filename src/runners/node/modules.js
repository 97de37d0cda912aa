// Finds a runner's own modules, wherever the package manager has put them.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

/** @param {string} file @returns {{ name: string, version: string }} */
function packageOf(file) {
  const folder = path.dirname(file);
  if (folder === file) return { name: "", version: "" };
  const manifest = path.join(folder, "package.json");
  const found = existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")) : {};
  return found.name ? found : packageOf(folder);
}

/**
 * Calls `adapt` on each CommonJS module whose path matches, before the module that requires it gets its exports.
 * @param {RegExp} pattern It is tried on a path with forward slashes.
 * @param {(module: NodeJS.Module) => void} adapt
 */
function afterLoading(pattern, adapt) {
  const prototype = /** @type {any} */ (Module.prototype);
  const load = prototype.load;
  /** @this {NodeJS.Module} @param {string} file @param {unknown[]} rest */
  prototype.load = function (file, ...rest) {
    const result = load.call(this, file, ...rest);
    if (pattern.test(file.replaceAll("\\", "/"))) adapt(this);
    return result;
  };
}

module.exports = { afterLoading, packageOf };
