// @ts-check
// What the page knows of the cluster.
import { call, connectorPath } from "./api.js";

/**
 * @import {Config, Expansion, Overview, Sample, State} from "./api.js"
 * @typedef {{time: number, total: number, rate: number, lag: number}} Point
 * @typedef {{table: string, cause: string, first_missed: {file: string, pos: number}}} SetAside
 * @typedef {{name: string, isSink: boolean, config: Config, own?: State, tasks: State[], topics: string[],
 *   samples: Sample[], points: Point[], setAside: SetAside[]}} Connector
 * @typedef {{connectors: Connector[], topics: string[]}} Pipeline
 * @typedef {Overview & {connectors: Connector[]}} Cluster
 */

const plotMillis = 5 * 60 * 1000;

/**
 * @param {Cluster | undefined} last
 * @returns {Promise<Cluster>}
 */
export async function readCluster(last) {
  /** @type {[Overview, Record<string, Expansion>, Record<string, Expansion>]} */
  const [overview, infos, statuses] = await Promise.all([
    call("GET", "millrace/overview"),
    call("GET", "connectors?expand=info"),
    call("GET", "connectors?expand=status"), // It leaves out connectors that have none yet.
  ]);
  const samples = Map.groupBy(overview.workers.flatMap((w) => w.samples), (s) => s.labels.connector);
  const points = new Map(last?.connectors.map((c) => [c.name, c.points]));
  const topics = new Map(Object.entries(overview.topics));
  const connectors = Object.entries(infos).map(async ([name, { info }]) => {
    const status = statuses[name]?.status;
    /** @type {Connector} */
    const connector = {
      name, isSink: info.type === "sink", config: info.config, own: status?.connector, tasks: status?.tasks ?? [],
      topics: topics.get(name) ?? [], samples: samples.get(name) ?? [], points: points.get(name) ?? [], setAside: [],
    };
    addPoint(connector);
    if (valuesOf(connector, "millrace_mysql_table_set_aside").some(Boolean)) {
      connector.setAside = await call("GET", `millrace/${connectorPath(name)}/tasks/0/set-aside`).catch(() => []);
    }
    return connector;
  });
  return { ...overview, connectors: await Promise.all(connectors) };
}

/**
 * @param {{samples: Sample[]}} owner
 * @param {string} name
 */
export const valuesOf = (owner, name) => owner.samples.filter((s) => s.name === name).map((s) => s.value);

/** @param {Connector} connector */
function addPoint(connector) {
  const [counter, gauge] = connector.isSink
    ? ["kafka_connect_sink_task_sink_record_read_total", "millrace_sink_oldest_unlanded_seconds"]
    : ["kafka_connect_source_task_source_record_write_total", "millrace_mysql_lag_seconds"];
  const time = Date.now();
  const total = valuesOf(connector, counter).reduce((a, b) => a + b, 0);
  const last = connector.points.at(-1);
  // A task that has moved counts from 0 again.
  const rate = last && time > last.time ? (Math.max(total - last.total, 0) * 1000) / (time - last.time) : 0;
  if (last && connector.points.length === 1) last.rate = rate; // The first point had nothing to compare with.
  const point = { time, total, rate, lag: Math.max(0, ...valuesOf(connector, gauge)) };
  connector.points = [...connector.points.filter((p) => time - p.time < plotMillis), point];
}

/**
 * Joins the connectors that share topics.
 * @param {Connector[]} connectors
 * @returns {Pipeline[]}
 */
export function pipelinesOf(connectors) {
  /** @type {Pipeline[]} */
  let pipelines = [];
  for (const connector of connectors) {
    const own = new Set(connector.topics);
    const { joined = [], apart = [] } = Object.groupBy(pipelines, (p) => (p.topics.some((t) => own.has(t)) ? "joined" : "apart"));
    pipelines = [...apart, {
      connectors: [...joined.flatMap((p) => p.connectors), connector],
      topics: [...new Set([...joined.flatMap((p) => p.topics), ...own])].sort(),
    }];
  }
  return pipelines;
}
