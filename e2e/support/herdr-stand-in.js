// Stands in for a Herdr server: the part of its socket protocol that Pions and the tests use, over real ptys.
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { processTable } from "../../src/process/table.ts";
import { Terminal } from "./terminal.js";

const { HERDR_SOCKET_PATH, STAND_IN_VERSION = "0.8.2", STAND_IN_FAILS } = process.env;
const workspaces = new Map();
let focused;
let [workspaceCount, paneCount] = [0, 0];

class Refused extends Error {}

function openPane(workspace, { cwd, env, command = [process.env.SHELL ?? "/bin/sh"] }) {
  const { workspace_id } = workspace;
  const ids = { workspace_id, tab_id: `${workspace_id}:t${++paneCount}`, pane_id: `${workspace_id}:p${paneCount}` };
  const own = {
    HERDR_ENV: "1",
    HERDR_WORKSPACE_ID: workspace_id,
    HERDR_TAB_ID: ids.tab_id,
    HERDR_PANE_ID: ids.pane_id,
  };
  const place = { cwd: cwd && existsSync(cwd) ? cwd : process.env.HOME, env: { ...process.env, ...env, ...own } };
  const terminal = new Terminal(command[0], command.slice(1), place);
  const pane = { info: { ...ids, terminal_id: `term_${paneCount}`, agent_status: "unknown" }, terminal };
  workspace.pane = pane;
  void terminal.exited.then(() => workspace.pane === pane && workspaces.delete(workspace_id));
  return pane.info;
}

async function closePane({ terminal }) {
  for (const name of ["SIGHUP", "SIGTERM", "SIGKILL"]) {
    if (!processTable.entries().some(({ groupId, state }) => groupId === terminal.pty.pid && state !== "Z")) return;
    process.kill(-terminal.pty.pid, name);
    await Promise.race([terminal.exited, sleep(250)]);
  }
}

function find(key, value) {
  const workspace = [...workspaces.values()].find(({ pane }) => pane.info[key] === value);
  if (!workspace) throw new Refused(key.replace("_id", "_not_found"));
  return workspace;
}

const describe = ({ workspace_id, label }) => ({ workspace_id, label, focused: workspace_id === focused });

async function close(workspace) {
  workspaces.delete(workspace.workspace_id);
  await closePane(workspace.pane);
}

const METHODS = {
  ping: () => ({ version: STAND_IN_VERSION, protocol: 99 }),
  "server.stop": async () => {
    await Promise.all([...workspaces.values()].map(close));
    setImmediate(() => process.exit(0));
  },
  "workspace.create": ({ label, focus, ...pane }) => {
    const workspace = { workspace_id: `w${++workspaceCount}`, label };
    workspaces.set(workspace.workspace_id, workspace);
    if (focus || !focused) focused = workspace.workspace_id;
    const root_pane = openPane(workspace, pane);
    return { workspace: describe(workspace), tab: { tab_id: root_pane.tab_id }, root_pane };
  },
  "workspace.list": () => ({ workspaces: [...workspaces.values()].map(describe) }),
  "workspace.focus": ({ workspace_id }) => {
    focused = find("workspace_id", workspace_id).workspace_id;
  },
  "workspace.close": ({ workspace_id }) => close(find("workspace_id", workspace_id)),
  "layout.apply": async ({ tab_id, focus, root }) => {
    // A real shell gets far enough to read its rc files before it is replaced.
    if (process.env.STAND_IN_SHELL_MS) await sleep(Number(process.env.STAND_IN_SHELL_MS));
    const workspace = tab_id ? find("tab_id", tab_id) : workspaces.get(focused);
    workspace.pane.terminal.pty.kill("SIGKILL");
    if (focus) focused = workspace.workspace_id;
    return { layout: { root: { pane_id: openPane(workspace, root).pane_id } } };
  },
  "pane.list": () => ({ panes: [...workspaces.values()].map(({ pane }) => pane.info) }),
  "pane.get": ({ pane_id }) => ({ pane: find("pane_id", pane_id).pane.info }),
  "pane.close": ({ pane_id }) => close(find("pane_id", pane_id)),
  "pane.process_info": ({ pane_id }) => ({
    process_info: { shell_pid: find("pane_id", pane_id).pane.terminal.pty.pid },
  }),
  "pane.read": ({ pane_id }) => ({ read: { text: find("pane_id", pane_id).pane.terminal.screen } }),
  "pane.send_text": ({ pane_id, text }) => find("pane_id", pane_id).pane.terminal.type(text),
  "pane.report_agent": ({ pane_id, agent, state }) =>
    void Object.assign(find("pane_id", pane_id).pane.info, { agent, agent_status: state }),
  "pane.report_metadata": ({ pane_id, title }) => void Object.assign(find("pane_id", pane_id).pane.info, { title }),
};

async function answer({ id, method, params }) {
  try {
    if (method === STAND_IN_FAILS || !METHODS[method]) throw new Refused("invalid_request");
    return { id, result: { type: "ok", field_from_a_later_version: true, ...(await METHODS[method](params)) } };
  } catch (error) {
    return {
      id,
      error: { code: error instanceof Refused ? error.message : "internal", message: `${method}: ${error.message}` },
    };
  }
}

rmSync(HERDR_SOCKET_PATH, { force: true });
createServer((socket) => {
  let line = "";
  socket.setEncoding("utf8").on("error", () => socket.destroy());
  socket.on("data", async (text) => {
    line += text;
    if (line.endsWith("\n")) socket.end(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
  });
}).listen(HERDR_SOCKET_PATH);
