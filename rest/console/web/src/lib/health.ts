// The words and groups for the health that the API gives.
import type { Health, Overview, Summary } from "../api/types";

export const healthLabels: Record<Health, string> = {
  failed: "Failed",
  unknown: "Unknown",
  warning: "Needs a look",
  starting: "Starting",
  paused: "Paused",
  stopped: "Stopped",
  ok: "Running",
};

/** Worst first. */
export const troubles: Health[] = ["failed", "unknown", "warning"];

export const isTrouble = (connector: Summary) => troubles.includes(connector.health);

export const connectorsOf = (overview: Overview) => overview.pipelines.flatMap((p) => [...p.sources, ...p.sinks]);
