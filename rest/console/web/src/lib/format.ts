const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n: number) => whole.format(n);

export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A short figure. One that is above zero never reads as zero. */
export const figure = (n: number) => (n < 10 ? significant : n < 10_000 ? whole : compact).format(n);

export function duration(seconds: number): string {
  if (seconds > 0 && seconds < 0.1) return "< 0.1 s";
  if (seconds < 9.95) return `${Number(Math.max(0, seconds).toFixed(1))} s`;
  const s = Math.round(seconds);
  const both = (large: number, largeUnit: string, small: number, smallUnit: string) =>
    `${Math.floor(large)} ${largeUnit}` + (small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : "");
  if (s < 60) return `${s} s`;
  if (s < 600) return both(s / 60, "min", s % 60, "s");
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  if (s < 86_400) return both(s / 3600, "h", (s % 3600) / 60, "min");
  return both(s / 86_400, "d", (s % 86_400) / 3600, "h");
}

export const mebibytes = (bytes: number) => `${count(bytes / 2 ** 20)} MiB`;

/** The time of day in the browser's zone, with the date unless it is today's. */
export function clock(time: string | number, now = new Date()): string {
  const date = new Date(time);
  const ofDay = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === now.toDateString()) return ofDay;
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" })}, ${ofDay}`;
}

/** Whether the texts together hold every word of a search. */
export function matches(search: string, ...texts: (string | undefined)[]): boolean {
  const all = texts.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
