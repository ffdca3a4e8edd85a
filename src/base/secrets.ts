/** A shorter value would also match ordinary words and numbers. */
const MIN_SECRET_CHARS = 8;
const MASK = "[masked]";

const SECRET_WORD =
  /(?:^|[^a-z])(?:key|apikey|token|secret|pass|pat|auth|authorization|credentials?|cookie)(?:$|[^a-z])|passw|passphrase/;
/** `SSH_AUTH_SOCK` and `TOKEN_FILE` say where a secret is, and are none. */
const PLACE_WORD = /[^a-z](?:sock|file|path|dir|url|host|id|type|mode|method)$/;
const PASSWORD_IN_URL = /:\/\/[^\s/:@]*:([^\s/@]+)@/;

export function isSecretName(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
  return SECRET_WORD.test(words) && !PLACE_WORD.test(words);
}

export function secretsInEnvironment(environment: Readonly<Record<string, string | undefined>>): string[] {
  return Object.entries(environment).flatMap(([name, value = ""]) => {
    const password = PASSWORD_IN_URL.exec(value)?.[1];
    return [isSecretName(name) ? value : [], password ?? []].flat();
  });
}

export type Mask = (text: string) => string;

/** Finds a secret also where a screen has wrapped it. Mask a text before cutting it, or a part would stay. */
export function maskOf(secrets: readonly string[]): Mask {
  const patterns = [...new Set(secrets.map((secret) => secret.replace(/\s/g, "")))]
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .sort((a, b) => b.length - a.length)
    .map((secret) => [...secret].map((character) => character.replace(/[\\^$.*+?()[\]{}|]/, "\\$&")).join("\\s*"));
  if (patterns.length === 0) return (text) => text;
  const anySecret = new RegExp(patterns.join("|"), "g");
  return (text) => text.replace(anySecret, MASK);
}

/** The same JSON value with every string in it masked. */
export function maskWithin(value: unknown, mask: Mask): unknown {
  if (value === undefined) return undefined;
  return JSON.parse(JSON.stringify(value, (_key, inner) => (typeof inner === "string" ? mask(inner) : inner)));
}

const ASSIGNMENT = /([\w-]{1,80})(["']?(?:=|: ?)["']?(?:Bearer |Basic |token )?)([^\s"'$`(][^\s"'&;|]{7,})/g;
const FLAG = /(--[\w-]{1,80})( ["']?)([^\s"'$`(-][^\s"'&;|]{7,})/g;

/** Masks what a command gives under a secret's name, or as the password in a URL, although Pions does not know it. */
export function maskNamedSecrets(text: string): string {
  const maskValue = (whole: string, name: string, joint: string): string =>
    isSecretName(name) ? name + joint + MASK : whole;
  return text
    .replace(/(:\/\/[^\s/:@]*:)[^\s/@]+@/g, `$1${MASK}@`)
    .replace(ASSIGNMENT, maskValue)
    .replace(FLAG, maskValue);
}
