// What the editor does to a connector's settings.

export type Config = Record<string, string>;

export const toJSON = (config: Config) => JSON.stringify(config, null, 2);

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null && !Array.isArray(value);

/** Reads a flat config, or the body of a POST as people keep it in files. */
export function fromJSON(text: string): Config {
  // A number keeps its digits, which a double would round. Not every browser tells them.
  function asWritten(key: string, value: unknown, context?: { source?: string }) {
    if (typeof value !== "number") return value;
    if (!context?.source && !Number.isSafeInteger(value)) throw new Error(`Put the value of "${key}" in quotes.`);
    return context?.source ?? value;
  }
  const body: unknown = JSON.parse(text.replace(/^\uFEFF/, ""), asWritten);
  if (!isObject(body)) throw new Error("The JSON must be an object of settings.");
  let settings = body;
  if (isObject(body.config)) {
    const other = Object.keys(body).find((key) => !["name", "config", "tasks", "type"].includes(key));
    if (other) throw new Error(`Remove "${other}", or move it into "config".`);
    settings = { ...body.config, ...("name" in body && { name: body.name }) };
  }
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => {
      if (typeof value === "object") throw new Error(`The value of "${key}" must be a text, a number or a boolean.`);
      return [key, String(value)];
    }),
  );
}

/** A setting's value. A key such as "constructor" is no different from the others. */
export const valueOf = (config: Config, key: string) => (Object.hasOwn(config, key) ? config[key] : undefined);

export function withValue(config: Config, key: string, value: string | undefined): Config {
  if (value !== undefined) return { ...config, [key]: value };
  return Object.fromEntries(Object.entries(config).filter(([name]) => name !== key));
}

export const changedKeys = (before: Config, after: Config) =>
  Object.keys({ ...before, ...after }).filter((key) => valueOf(before, key) !== valueOf(after, key));

/** Makes in `theirs` the changes that led from `base` to `mine`. */
export const rebase = (base: Config, mine: Config, theirs: Config) =>
  changedKeys(base, mine).reduce((config, key) => withValue(config, key, valueOf(mine, key)), theirs);
