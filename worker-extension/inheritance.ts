import type { Extension, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { unlessMissing } from "../src/base/files.ts";
import { markedExtensions } from "../src/pi/arguments.ts";
import { takeInheritedValues } from "../src/pi/inherited-values.ts";
import { beforeQuit, onExtensionsLoaded } from "../src/pi/internals.ts";
import { findChange } from "../src/pi/pins.ts";
import { offlineOnlyAtStart } from "../src/pi/quiet-start.ts";
import type { PiSetup } from "../src/pi/setup.ts";
import type { Pins } from "../src/store/launch-files.ts";
import { noteStartingExtension } from "../src/store/launch-files.ts";
import type { Assignment } from "./assignment.ts";

/** Runs the caller's extensions in a worker: as the caller loaded them, and without their exit actions. */
export class Inheritance {
  readonly pins: Pins;
  readonly #assignment: Assignment;
  readonly #values = takeInheritedValues();
  readonly #restoreEnvironment = offlineOnlyAtStart(this.#values.offline);
  #inherited: readonly Extension[] = [];
  #noted = "";

  constructor(assignment: Assignment, pins: Pins) {
    this.#assignment = assignment;
    this.pins = pins;
    this.#exitIfChanged();
    beforeQuit(() => this.#dropExitActions());
  }

  /** What this worker hands on to its own children. */
  get setup(): PiSetup {
    const { extensions, piFlags } = this.#assignment.config;
    const { extensionFlags } = this.#values;
    return { extensions: extensions.map((path) => ({ path })), piFlags, extensionFlags, pins: this.pins };
  }

  installFirst(pi: ExtensionAPI): void {
    onExtensionsLoaded(pi, ({ extensions, runtime }, own) => {
      for (const [name, value] of Object.entries(this.#values.extensionFlags)) runtime.flagValues.set(name, value);
      const paths = this.#assignment.config.extensions;
      this.#inherited = extensions.filter(({ resolvedPath }) => paths.includes(resolvedPath));
      for (const extension of extensions)
        extension.hidden ||= extension !== own && !this.#inherited.includes(extension);
    });
    pi.on("session_start", ({ reason }) => {
      // A file may have changed while the extensions were loading. A reload is a person's own act.
      if (reason === "startup") this.#exitIfChanged();
      this.#restoreEnvironment();
    });
  }

  installMarker(pi: ExtensionAPI, index: number): void {
    this.#noteEachStep(pi, markedExtensions(this.#assignment.config)[index] ?? "");
  }

  installLast(pi: ExtensionAPI): void {
    this.#noteEachStep(pi, "");
  }

  /** Pi goes through the extensions in order at each of these steps, so the last note names the one that it is in. */
  #noteEachStep(pi: ExtensionAPI, path: string): void {
    const note = (): undefined => {
      const noted = this.#assignment.state.phase === "working" ? "" : path;
      if (noted !== this.#noted) unlessMissing(() => noteStartingExtension(this.#assignment.folder, noted));
      this.#noted = noted;
    };
    note();
    pi.on("session_start", note);
    pi.on("resources_discover", note);
    pi.on("input", note);
    pi.on("before_agent_start", note);
  }

  /** Before any inherited code can run, there is no connection yet. The owner reads this from the screen. */
  #exitIfChanged(): void {
    const change = findChange(this.pins, this.#assignment.config);
    if (!change) return;
    console.error(change);
    process.exit(1);
  }

  /** An exit action, such as a commit, is meant for the end of a person's session. */
  #dropExitActions(): void {
    const { config, state } = this.#assignment;
    const keeping = state.start ? (config.namedExtensions ?? []) : [];
    for (const { resolvedPath, handlers } of this.#inherited) {
      if (!keeping.includes(resolvedPath)) handlers.delete("session_shutdown");
    }
  }
}
