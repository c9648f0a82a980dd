// Which rows the overview shows, in which order.
import type { Overview, Summary } from "../api/types";
import { matches, plural } from "./format";
import { isTrouble, troubles } from "./health";

export const filters = {
  "": () => true,
  trouble: isTrouble,
  running: (c: Summary) => c.health === "ok" || c.health === "starting",
  idle: (c: Summary) => c.health === "paused" || c.health === "stopped",
} satisfies Record<string, (connector: Summary) => boolean>;

export type Filter = keyof typeof filters;

/** All that decides a row's place and height. */
export interface RowLayout {
  name: string;
  hasProblem: boolean;
  hasSnapshot: boolean;
}

/** A pipeline, or a run of connectors that each are a pipeline by themselves. */
export interface CardLayout {
  key: string;
  title: string;
  detail: string;
  rows: RowLayout[];
}

const rank = (c: Summary) => (isTrouble(c) ? troubles.indexOf(c.health) : troubles.length);

/** Pipelines keep the API's order. Within one, a sink in trouble comes before its sources, of which there may be hundreds. */
export function layOut(overview: Overview, search: string, filter: Filter): CardLayout[] {
  const cards: CardLayout[] = [];
  for (const { name, sources, sinks } of overview.pipelines) {
    const rows = [...sources, ...sinks]
      .filter((c) => filters[filter](c) && matches(search, name, c.name, c.address, c.kind, ...c.problems.map((p) => p.text)))
      .sort((a, b) => rank(a) - rank(b))
      .map((c) => ({ name: c.name, hasProblem: isTrouble(c) && c.problems.length > 0 && !overview.kafka_down, hasSnapshot: !!c.snapshot }));
    const last = cards.at(-1);
    if (rows.length === 0) continue;
    if (sources.length + sinks.length > 1) {
      cards.push({ key: name, title: name, detail: `${plural(sources.length, "source")} → ${plural(sinks.length, "sink")}`, rows });
    } else if (last?.detail === "") {
      last.rows.push(...rows);
    } else {
      cards.push({ key: name, title: "Single connectors", detail: "", rows });
    }
  }
  return cards;
}
