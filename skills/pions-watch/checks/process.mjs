// Usage: node process.mjs <pid>. Reports once the process has ended.
const pid = Number(process.argv[2]);

function check() {
  if (!Number.isInteger(pid) || pid < 1) return { state: "error", summary: "Give a process id." };
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (error.code === "ESRCH")
      return { state: "ok", events: [{ id: `ended-${pid}`, summary: `Process ${pid} has ended` }] };
  }
  return { state: "ok", events: [] };
}

console.log(JSON.stringify(check()));
