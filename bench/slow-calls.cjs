// Loaded by every Pions program of bench/slow-disk.js. Makes syncs and `ps` take their time, and notes each one.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { setTimeout: sleep } = require("node:timers/promises");
const { callbackify, promisify } = require("node:util");

/** As many syncs run at once as Node has threads for them. */
const THREADS = 4;
const LEAST_HOLD_MS = 5;
const isCaller = process.argv.includes("rpc");
let isInstalled = false;
/** The delays that have blocked this thread since its event loop last turned. Unlike a hold, it is free of noise. */
let blockedMs = 0;

const blockFor = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.max(0, ms));

/** Makes a blocking call last at least `ms`. */
function lasting(ms, call) {
  blockedMs += ms;
  const endMs = performance.now() + ms;
  const result = call();
  blockFor(endMs - performance.now());
  return result;
}

function slowSyncs(syncMs, note) {
  const freeAtMs = Array(THREADS).fill(0);
  async function inThread(sync) {
    note({ type: "sync" });
    const thread = freeAtMs.indexOf(Math.min(...freeAtMs));
    freeAtMs[thread] = Math.max(freeAtMs[thread], performance.now()) + syncMs;
    await Promise.all([sync(), syncMs > 0 && sleep(freeAtMs[thread] - performance.now())]);
  }
  for (const name of ["fsync", "fdatasync"]) {
    const blocking = fs[`${name}Sync`];
    const threaded = promisify(fs[name]);
    fs[name] = callbackify((descriptor) => inThread(() => threaded(descriptor)));
    fs[`${name}Sync`] = (descriptor) => {
      note({ type: "sync" });
      lasting(syncMs, () => blocking(descriptor));
    };
  }
  const { open } = fs.promises;
  fs.promises.open = async (...args) => {
    const file = await open(...args);
    for (const name of ["sync", "datasync"]) {
      const sync = file[name].bind(file);
      file[name] = () => inThread(sync);
    }
    return file;
  };
}

function slowProbes(psMs, note) {
  const { execFile, spawnSync } = childProcess;
  const isPs = (program) => program.endsWith("/ps");
  childProcess.spawnSync = (program, ...rest) => {
    if (!isPs(program)) return spawnSync(program, ...rest);
    note({ type: "probe" });
    return lasting(psMs, () => spawnSync(program, ...rest));
  };
  const slowExecFile = (program, args, options, done) => {
    note({ type: "probe" });
    const waited = sleep(psMs);
    return execFile(program, args, options, (...outcome) => waited.then(() => done(...outcome)));
  };
  childProcess.execFile = Object.assign((...args) => (isPs(args[0]) ? slowExecFile : execFile)(...args), {
    [promisify.custom]: execFile[promisify.custom],
  });
}

function watchEventLoop(note) {
  let tickMs = performance.now();
  setInterval(() => {
    const ms = performance.now() - tickMs;
    if (ms >= LEAST_HOLD_MS) note({ type: "hold", ms, blockedMs });
    blockedMs = 0;
    tickMs = performance.now();
  }, 1).unref();
}

module.exports = ({ notes, syncMs, psMs }) => {
  if (isInstalled) return;
  isInstalled = true;
  const note = (fields) => fs.appendFileSync(notes, `${JSON.stringify({ ...fields, isCaller })}\n`);
  slowSyncs(syncMs, note);
  slowProbes(psMs, note);
  if (isCaller) watchEventLoop(note);
  syncBuiltinESMExports();
};
