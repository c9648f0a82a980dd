// Which settings the editor's form shows, with which help and errors.
import type { Setting, Settings } from "../api/types";
import type { Config } from "./config";

export interface Entry {
  /** As the config spells it, which may be an older name or another letter case. */
  key: string;
  group: string;
  /** Absent for a key that the worker does not describe. */
  setting?: Setting;
  problems: string[];
}

/** The worker lists what every connector has before a connector's own settings, which matter more. */
const comesLate = /^(transforms|predicates|errors|topic\.creation|(key|value|header)\.converter)\b/;

const normal = (key: string) => key.trim().toLowerCase();

/** Lists every described setting and every other key, group by group. Each problem is at exactly one setting. */
export function entriesOf({ settings, problems }: Settings, config: Config, otherKeys: Iterable<string>): Entry[] {
  const described = new Map(settings.flatMap((s) => [s.key, ...(s.aliases ?? [])].map((key) => [normal(key), s])));
  const identity = (key: string) => described.get(normal(key))?.key ?? normal(key);
  const keys = [...new Set([...Object.keys(config), ...otherKeys])];
  for (const { key } of [...settings, ...problems]) {
    if (!keys.some((other) => identity(other) === identity(key))) keys.push(key);
  }
  const entries = keys.map((key) => {
    const setting = described.get(normal(key));
    const own = problems.filter((problem) => identity(problem.key) === identity(key));
    return { key, setting, group: setting ? setting.group || "General" : "Other", problems: own.map((problem) => problem.reason) };
  });
  const place = ({ setting }: Entry) =>
    setting ? settings.indexOf(setting) + (comesLate.test(setting.key) ? settings.length : 0) : 2 * settings.length;
  entries.sort((a, b) => place(a) - place(b) || a.key.localeCompare(b.key));
  const groups = entries.map((entry) => entry.group);
  return entries.sort((a, b) => groups.indexOf(a.group) - groups.indexOf(b.group));
}
