import { basename, dirname } from "node:path";
import { setImmediate as idle } from "node:timers/promises";

export const SIMULATED_ROOT = "/simulated";

export class PowerCut extends Error {}

const failure = (code, path) =>
  Object.assign(new Error(`${code}: simulated, '${path}'`), { code, syscall: "simulated" });
const EMPTY = Buffer.alloc(0);
const newFolder = () => ({ entries: new Map(), durable: new Map() });

/**
 * A disk under `/simulated` that keeps only what was synced. Every call that changes it is one step, and `fault`
 * says at which step it fails: with a power cut, after which nothing more happens, or with an error code.
 */
export class SimulatedDisk {
  steps = 0;
  /** `{ step, code }`, where no code means a power cut. */
  fault;
  /** Asked with its path, as each sync begins, whether it is to do nothing. */
  skipsSync;
  #root = newFolder();
  #open = new Map();
  #isOff = false;
  #syncsBegun = 0;
  /** For each sync that is under way in another thread, the function that ends it. */
  #underWay = [];

  /** Comes back up. Of unsynced bytes it will `drop`, `keep` or `scramble`; `keepsEntry` decides for unsynced names. */
  reboot(bytes, keepsEntry) {
    const settle = (node) => {
      if (!node.entries) {
        const common = node.data.subarray(0, node.durable.length).equals(node.durable) ? node.durable.length : 0;
        const scrambled = Buffer.from(node.data).fill("\0\n\u00ff?", common, Math.min(node.data.length, common + 40));
        node.data = { drop: node.durable, keep: node.data, scramble: scrambled }[bytes];
        node.durable = node.data;
        node.isPoisoned = false;
        return;
      }
      for (const name of new Set([...node.entries.keys(), ...node.durable.keys()])) {
        const survivor = keepsEntry(name) ? node.entries.get(name) : node.durable.get(name);
        if (survivor) node.entries.set(name, survivor);
        else node.entries.delete(name);
      }
      node.durable = new Map(node.entries);
      for (const child of node.entries.values()) settle(child);
    };
    settle(this.#root);
    [this.fault, this.#isOff] = [undefined, false];
  }

  #step(path, halfway) {
    if (this.#isOff) throw new PowerCut();
    if (++this.steps !== this.fault?.step) return;
    halfway?.();
    this.#isOff = this.fault.code === undefined;
    throw this.#isOff ? new PowerCut() : failure(this.fault.code, path);
  }

  #find(path) {
    return path === SIMULATED_ROOT ? this.#root : this.#find(dirname(path))?.entries?.get(basename(path));
  }

  #get(path) {
    const node = this.#find(path);
    if (!node) throw failure("ENOENT", path);
    return node;
  }

  /** A sync covers only what was there when it began. Gives the function that ends it. */
  #beginSync(descriptor) {
    const { node, path } = this.#open.get(descriptor);
    const covered = node.entries ? new Map(node.entries) : node.data;
    const number = ++this.#syncsBegun;
    const isSkipped = this.skipsSync?.(path);
    return () => {
      // As on Linux, a failed sync drops the bytes but leaves them readable, and the next sync says that all is well.
      this.#step(path, () => {
        node.isPoisoned = true;
      });
      const isOvertaken = node.lastSync > number;
      if (isSkipped || isOvertaken || (node.isPoisoned && !node.entries)) return;
      Object.assign(node, { durable: covered, lastSync: number });
    };
  }

  /**
   * Gives the outcome of `work`. A sync in another thread ends only once the program has done all that it can without
   * it, and the newest ends first, so that one that nobody waits for ends last.
   */
  async run(work) {
    const outcome = work();
    const settled = Promise.allSettled([outcome]);
    await idle();
    while (this.#underWay.length > 0) {
      this.#underWay.pop()();
      await idle();
    }
    await settled;
    return outcome;
  }

  /** The calls of `node:fs` that the store makes. */
  calls = {
    existsSync: (path) => this.#find(path) !== undefined,
    readdirSync: (path) => [...this.#get(path).entries.keys()],
    readFileSync: (path, encoding) => (encoding ? this.#get(path).data.toString(encoding) : this.#get(path).data),
    readSync: (descriptor, buffer, offset = 0, length = buffer.length, position = 0) =>
      this.#open.get(descriptor).node.data.copy(buffer, offset, position, position + length),
    mkdirSync: (path) => {
      if (this.#find(path)) return undefined;
      const outermost = this.calls.mkdirSync(dirname(path));
      this.#step(path);
      this.#get(dirname(path)).entries.set(basename(path), newFolder());
      return outermost ?? path;
    },
    openSync: (path, flags) => {
      if (flags !== "r") {
        this.#step(path);
        if (!this.#find(path)) this.#get(dirname(path)).entries.set(basename(path), { data: EMPTY, durable: EMPTY });
        if (flags === "w") Object.assign(this.#get(path), { data: EMPTY, isPoisoned: false });
      }
      const descriptor = -1 - this.#open.size;
      this.#open.set(descriptor, { node: this.#get(path), path });
      return descriptor;
    },
    closeSync: () => undefined,
    writeFileSync: (file, data, options) => {
      const { node, path } = this.#open.get(typeof file === "string" ? this.calls.openSync(file, options.flag) : file);
      const append = (bytes) => {
        node.data = Buffer.concat([node.data, bytes]);
      };
      const bytes = Buffer.from(data);
      this.#step(path, () => append(bytes.subarray(0, bytes.length >> 1)));
      append(bytes);
    },
    fsyncSync: (descriptor) => this.#beginSync(descriptor)(),
    fdatasyncSync: (descriptor) => this.#beginSync(descriptor)(),
    fsync: (descriptor, done) => {
      const end = this.#beginSync(descriptor);
      this.#underWay.push(() => {
        try {
          end();
        } catch (error) {
          return done(error);
        }
        done(null);
      });
    },
    truncateSync: (path) => {
      this.#step(path);
      this.#get(path).data = EMPTY;
    },
    linkSync: (from, to) => {
      this.#step(to);
      if (this.#find(to)) throw failure("EEXIST", to);
      this.#get(dirname(to)).entries.set(basename(to), this.#get(from));
    },
    renameSync: (from, to) => {
      this.#step(to);
      this.#get(dirname(to)).entries.set(basename(to), this.#get(from));
      this.#get(dirname(from)).entries.delete(basename(from));
    },
    rmSync: (path) => {
      this.#step(path);
      this.#find(dirname(path))?.entries.delete(basename(path));
    },
  };
}

/** `node:fs`, with the calls on simulated paths and descriptors going to `current()`. */
export function withSimulatedPaths(fs, current) {
  const isSimulated = (file) => (typeof file === "number" ? file < 0 : String(file).startsWith(SIMULATED_ROOT));
  const route = (name) => [name, (file, ...rest) => (isSimulated(file) ? current().calls : fs)[name](file, ...rest)];
  return { ...fs, ...Object.fromEntries(Object.keys(new SimulatedDisk().calls).map(route)) };
}
