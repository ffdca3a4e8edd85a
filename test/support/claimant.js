// Takes the claim of each operation folder that it is sent, at the moment that it is told, and says whether it won.
import { ownIdentity } from "../../src/process/identity.ts";
import { takeClaim } from "../../src/store/claims.ts";
import { OperationFolder } from "../../src/store/layout.ts";

process.on("message", ({ path, atMs }) => {
  while (Date.now() < atMs);
  process.send(takeClaim(OperationFolder.at(path), ownIdentity()) !== undefined);
});
process.send("ready");
