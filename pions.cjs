#!/usr/bin/env node
// The `pions` command.
const { ensureBuilt } = require("./scripts/ensure-built.cjs");

const UNAVAILABLE = 6;

const failure = ensureBuilt();
if (failure) {
  console.error(`pions: ${failure}`);
  process.exitCode = UNAVAILABLE;
} else {
  require("./dist/bundles/cli.cjs");
}
