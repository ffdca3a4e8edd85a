import { expect, test } from "vitest";
import { maskOf, secretsInEnvironment } from "../../src/base/secrets.ts";

test.each(["OPENAI_API_KEY", "GH_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "npm_config__authToken"])(
  "%s holds a secret",
  (name) => expect(secretsInEnvironment({ [name]: "value" })).toEqual(["value"]),
);

test.each(["SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "PWD", "PATH", "KEYBOARD", "TOKEN_FILE", "MAX_TOKENS"])(
  "%s holds none",
  (name) => expect(secretsInEnvironment({ [name]: "value" })).toEqual([]),
);

test("the password in a URL is a secret under any name", () => {
  expect(secretsInEnvironment({ DATABASE_URL: "postgres://app:hunter2hunter2@db/app" })).toEqual(["hunter2hunter2"]);
});

test("a secret is masked where a screen has wrapped it", () => {
  expect(maskOf(["a+b(c)d.e$fg"])("key a+b(c)\n  d.e$fg end")).toBe("key [masked] end");
});

test("a short value is left alone, since it may be an ordinary word", () => {
  expect(maskOf(["true", ""])("it is true")).toBe("it is true");
});
