import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { readExport, writeExport } from "../audit/export.ts";
import { filesOf, type Verification, verify, verifyInStore } from "../audit/verify.ts";
import { count } from "../base/figures.ts";
import { FILE_MODE } from "../base/files.ts";
import { plain } from "../base/plain.ts";
import { codeOf, Refusal } from "../base/refusal.ts";
import { storeRoot } from "../base/store-root.ts";
import type { OperationFolder } from "../store/layout.ts";
import { decodeLog, FORMAT_VERSION } from "../store/log-format.ts";
import { allStores, listIds } from "../store/read.ts";
import { locate } from "./find.ts";
import { EXIT_CODES, type Options, paint, print } from "./output.ts";

const PROGRESS_EVERY = 250;

interface VerifyOptions extends Options {
  readonly all?: boolean;
  readonly head?: string;
  readonly key?: string;
}

function verdictLine({ operationId, fault, state, records = 0, head }: Verification): string {
  return fault
    ? `${paint("red", "FAULT")} ${plain(fault)}`
    : `${paint("green", "ok")} ${plain(operationId)} ${state}, ${count(records, "record")}, head ${head}`;
}

function parseHash(flag: string, given: string | undefined): string | undefined {
  const hash = given?.trim().toLowerCase();
  if (hash === undefined || /^[0-9a-f]{64}$/.test(hash)) return hash;
  throw new Refusal("invalid_input", `${flag} takes 64 hexadecimal digits.`);
}

export function verifyCommand(target: string | undefined, options: VerifyOptions): void {
  const [head, key] = [parseHash("--head", options.head), parseHash("--key", options.key)];
  if (options.all && target === undefined && !head && !key) return verifyAll(options);
  if (options.all || target === undefined)
    throw new Refusal("invalid_input", "Give an id or an export file, or else --all by itself.");
  const isFile = statSync(target, { throwIfNoEntry: false })?.isDirectory() === false;
  if (!isFile && /[./]/.test(target)) throw new Refusal("not_found", `There is no file ${target}.`);
  if (key && !isFile)
    throw new Refusal("invalid_input", "--key is for an export file. The store's own records are not signed.");

  const { files, fingerprint } = isFile ? readExport(readFileSync(target)) : {};
  const checked = files ? verify(files, head) : verifyStored(locate(target), head);
  const fault = key && key !== fingerprint ? `The export is signed by another key than ${key}.` : checked.fault;
  const verification = { ...checked, fault };
  print(
    options,
    () => ({ ok: !fault, ...verification, fingerprint }),
    () => [verdictLine(verification), ...(fingerprint ? [`signed by key ${fingerprint}`] : [])],
  );
  if (fault) process.exitCode = EXIT_CODES.fault;
}

function verifyAll(options: Options): void {
  const folders = allStores(storeRoot()).flatMap((store) => listIds(store.operations).map((id) => store.folder(id)));
  const isDraft = (folder: OperationFolder): boolean =>
    !existsSync(folder.file("log.jsonl")) &&
    (existsSync(`${folder.store.unfinished}/${folder.id}`) ||
      !(existsSync(folder.file("task")) || existsSync(folder.file("result"))));
  const progress = (text: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r${text}\x1b[K`);
  };
  const faults: Verification[] = [];
  let verified = 0;
  for (const [index, folder] of folders.entries()) {
    if (index % PROGRESS_EVERY === 0) progress(`verifying ${index}/${folders.length}`);
    const verification = verifyStored(folder);
    if (verification.fault && isDraft(folder)) continue;
    verified++;
    if (verification.fault) faults.push(verification);
  }
  progress("");
  print(
    options,
    () => ({ ok: faults.length === 0, verified, faults }),
    () => [...faults.map(verdictLine), `${count(verified, "operation")} checked, ${count(faults.length, "fault")}`],
  );
  if (faults.length > 0) process.exitCode = EXIT_CODES.fault;
}

/** One operation that cannot be read hides no other. */
function verifyStored(folder: OperationFolder, head?: string): Verification {
  try {
    return verifyInStore(folder, head);
  } catch (error) {
    return { operationId: folder.id, fault: `Operation ${folder.id} cannot be read (${codeOf(error)}).` };
  }
}

export function exportCommand(id: string, options: Options & { output?: string }): void {
  const folder = locate(id);
  const files = filesOf(folder);
  const { fault } = verify(files);
  if (fault) throw new Refusal("corrupt", fault);
  // A result that was written but never accepted is no part of the record.
  const { operation, records } = decodeLog(files.log, folder.id);
  const result = operation?.acceptance && files.result;
  const diff = operation?.end?.work && files.diff;
  const calls = operation?.end?.calls && files.calls;
  const version = records[0]?.version ?? FORMAT_VERSION;
  const { text, fingerprint } = writeExport(folder.store.root, { ...files, result, diff, calls }, version);
  if (options.output === undefined) {
    process.stdout.write(text);
    process.stderr.write(`signed by key ${fingerprint}\n`);
    return;
  }
  const file = options.output;
  if (existsSync(file)) throw new Refusal("invalid_input", `${file} exists already. Choose another name.`);
  writeFileSync(file, text, { mode: FILE_MODE, flag: "wx" });
  print(
    options,
    () => ({ operationId: folder.id, file, fingerprint }),
    () => [`wrote ${plain(file)}`, `signed by key ${fingerprint}`],
  );
}
