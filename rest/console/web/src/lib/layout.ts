// Which rows the overview shows, in which order.
import type { Overview, Summary } from "../api/types";
import { matches } from "./format";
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

export interface PipelineLayout {
  name: string;
  sources: number;
  sinks: number;
  rows: RowLayout[];
}

const rank = (c: Summary) => (isTrouble(c) ? troubles.indexOf(c.health) : troubles.length);

/** Pipelines keep the API's order. Within one, a sink in trouble comes before its sources, of which there may be hundreds. */
export function layOut(overview: Overview, search: string, filter: Filter): PipelineLayout[] {
  return overview.pipelines
    .map(({ name, sources, sinks }) => ({
      name,
      sources: sources.length,
      sinks: sinks.length,
      rows: [...sources, ...sinks]
        .filter((c) => filters[filter](c) && matches(search, name, c.name, c.address, c.kind, ...c.problems.map((p) => p.text)))
        .sort((a, b) => rank(a) - rank(b))
        .map((c) => ({ name: c.name, hasProblem: c.problems.length > 0 && !overview.kafka_down, hasSnapshot: !!c.snapshot })),
    }))
    .filter((pipeline) => pipeline.rows.length > 0);
}
