export type Environment = Readonly<Record<string, string>>;

export function currentEnvironment(): Environment {
  const entries = Object.entries(process.env).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  return Object.fromEntries(entries);
}
