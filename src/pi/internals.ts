// The three things that Pions needs and Pi's extension API lacks. Each wraps one public method of an exported class,
// and e2e/inheritance.test.js fails if Pi changes one. docs/adr/0006-inheritance.md has the reasons.
import {
  DefaultResourceLoader,
  type Extension,
  type ExtensionAPI,
  ExtensionRunner,
  InteractiveMode,
  type LoadExtensionsResult,
} from "@earendil-works/pi-coding-agent";

type LoadListener = (loaded: LoadExtensionsResult, own: Extension) => void;

const IDENTITY_TYPE = "pions-identity";
/** By the renderer that each load of Pions registers. One process may hold several Pi sessions. */
const loadListeners = new WeakMap<object, LoadListener>();
let isWatchingLoads = false;

/** Calls `listener` once, before `session_start`, with every extension that was loaded together with this one. */
export function onExtensionsLoaded(pi: ExtensionAPI, listener: LoadListener): void {
  const identity = (): undefined => undefined;
  pi.registerMessageRenderer(IDENTITY_TYPE, identity);
  loadListeners.set(identity, listener);
  if (isWatchingLoads) return;
  isWatchingLoads = true;

  const { getExtensions } = DefaultResourceLoader.prototype;
  DefaultResourceLoader.prototype.getExtensions = function () {
    const loaded = getExtensions.call(this);
    for (const extension of loaded.extensions) {
      const renderer = extension.messageRenderers.get(IDENTITY_TYPE);
      if (!renderer) continue;
      const waiting = loadListeners.get(renderer);
      loadListeners.delete(renderer);
      waiting?.(loaded, extension);
    }
    return loaded;
  };
}

/** Calls `listener` when Pi is about to quit, before it looks for the handlers of `session_shutdown`. */
export function beforeQuit(listener: () => void): void {
  const { emit } = ExtensionRunner.prototype;
  ExtensionRunner.prototype.emit = function (event) {
    if (event.type === "session_shutdown" && event.reason === "quit") listener();
    return Reflect.apply(emit, this, [event]);
  };
}

/** Calls `listener` once the TUI is up. Pi makes its start-up requests right after that, in the same tick. */
export function afterTerminalStart(listener: () => void): void {
  const { init } = InteractiveMode.prototype;
  InteractiveMode.prototype.init = async function () {
    await init.call(this);
    listener();
  };
}
