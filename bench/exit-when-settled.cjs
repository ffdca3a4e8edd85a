// Makes a bare Pi exit after one run. The connection closes when the process does, which tells the benchmark.
const { connect } = require("node:net");

module.exports = (pi) => {
  pi.on("session_start", () => void connect(process.env.EXIT_SOCKET));
  pi.on("agent_settled", (_event, ctx) => ctx.shutdown());
};
