import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseWithComments } from "jsonc-parser";
import { readIfPresent } from "../base/files.ts";
import { isSecretName, secretsInEnvironment } from "../base/secrets.ts";

type Variables = Readonly<Record<string, string | undefined>>;

/** For programs that run outside Pi, and so cannot ask it. */
export function agentFolderIn(environment: Variables): string {
  const home = environment.HOME ?? homedir();
  return environment.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, home) || join(home, ".pi", "agent");
}

function secretsIn(value: unknown, key: string): string[] {
  if (typeof value === "object" && value !== null) {
    // A local server's key is often just its provider's name, and is no secret.
    return Object.entries(value).flatMap(([name, inner]) => secretsIn(inner, name).filter((secret) => secret !== name));
  }
  const isSecret = key === "access" || key === "refresh" || isSecretName(key);
  // These begin a command and a variable's name.
  return typeof value === "string" && isSecret && !/^[!$]/.test(value) ? [value.replace(/^Bearer /i, "")] : [];
}

/** Pi's stored keys and logins, and the values of variables that look secret. */
export function knownSecrets(environment: Variables = process.env): string[] {
  const stored = ["auth.json", "models.json", "mcp.json", "mcp-auth.json"].flatMap((name) => {
    const text = new TextDecoder().decode(readIfPresent(join(agentFolderIn(environment), name)));
    return secretsIn(parseWithComments(text), "");
  });
  return [...stored, ...secretsInEnvironment(environment)];
}
