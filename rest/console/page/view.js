// @ts-check
// Draws pipelines and workers. A button only names its action; main.js carries it out.
import { h } from "./dom.js";
import { valuesOf } from "./model.js";

/**
 * @import {Member, State} from "./api.js"
 * @import {Cluster, Connector, Pipeline, Point} from "./model.js"
 */

const listedItems = 12;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 120) return `${compact(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${compact(seconds / 3600)} h`;
}

/** @param {string} state */
const badge = (state) => h("span", { class: `state ${state}` }, state);

/** @param {Element[]} items */
const shortList = (items) =>
  h("ul", {}, items.slice(0, listedItems), items.length > listedItems && h("li", { class: "quiet" }, `and ${items.length - listedItems} more`));

/**
 * @param {Pipeline} pipeline
 * @param {boolean} mayChange
 */
export function drawPipeline({ connectors, topics }, mayChange) {
  /** @type {(isSink: boolean, absent: string) => Element} */
  const side = (isSink, absent) => {
    const cards = connectors.filter((c) => c.isSink === isSink).map((c) => drawConnector(c, mayChange));
    return cards.length ? h("div", { class: "stack" }, cards) : h("div", { class: "none" }, absent);
  };
  const arrow = () => h("div", { class: "arrow", "aria-hidden": "true" }, "→");
  const middle = topics.length
    ? h("div", { class: "card" }, h("h3", {}, "Topics"), shortList(topics.map((t) => h("li", {}, h("code", {}, t)))))
    : h("div", { class: "none" }, "No topic used yet");
  return h("section", { class: "pipeline" }, side(false, "No source here"), arrow(), middle, arrow(), side(true, "No sink here"));
}

/** @param {Connector} connector */
function placeOf({ config }) {
  const bucket = config["s3.bucket.name"] ?? config["oss.bucket"];
  if (bucket) return `${config["oss.bucket"] ? "oss" : "s3"}://${bucket}/${config["topics.dir"] ?? "topics"}`;
  if (config["database.hostname"]) return `mysql://${config["database.hostname"]}:${config["database.port"] ?? 3306}`;
  return config["connector.class"];
}

/**
 * The state that most needs attention. Connect shows a connector as RUNNING even when its tasks have failed.
 * @param {Connector} connector
 */
export function worstState({ own, tasks }) {
  const states = [own, ...tasks].map((s) => s?.state ?? "UNASSIGNED");
  return ["FAILED", "RESTARTING", "UNASSIGNED", "STOPPED", "PAUSED"].find((s) => states.includes(s)) ?? "RUNNING";
}

/**
 * @param {Connector} connector
 * @param {boolean} mayChange
 */
function drawConnector(connector, mayChange) {
  const { name, own, tasks, points } = connector;
  const traces = new Set([own, ...tasks].flatMap((s) => s?.trace ?? []));
  const halted = own?.state === "PAUSED" || own?.state === "STOPPED";
  return h("article", { class: "card", "data-connector": name },
    h("div", { class: "title" }, h("h3", {}, name), badge(worstState(connector))),
    h("code", { class: "quiet" }, placeOf(connector)),
    h("div", { class: "plots" },
      drawPlot(points, (p) => p.rate, compact, "records/s"),
      drawPlot(points, (p) => p.lag, duration, connector.isSink ? "oldest unlanded" : "behind")),
    h("div", { class: "stack" },
      drawSnapshot(connector),
      [...traces].map((trace) => h("pre", { class: "problem" }, trace)),
      connector.setAside.map(({ table, cause, first_missed: at }) =>
        h("p", { class: "problem" }, h("b", {}, `${table} is set aside`), ` at ${at.file}:${at.pos}: ${cause}`)),
      shortList(tasks.map((t) => h("li", { class: "quiet" }, `Task ${t.id}: `, h("span", { class: t.state }, t.state.toLowerCase()), ` on ${t.worker_id}`)))),
    mayChange && h("div", { class: "actions" },
      [halted ? "Resume" : "Pause", "Restart", "Edit"].map((action) => h("button", { "data-action": action.toLowerCase() }, action))));
}

/**
 * @param {Point[]} points
 * @param {(point: Point) => number} pick
 * @param {(value: number) => string} format
 * @param {string} label
 */
function drawPlot(points, pick, format, label) {
  const values = points.map(pick);
  const peak = Math.max(...values);
  const [start, end] = [points[0].time, points[points.length - 1].time];
  const line = points.map((p, i) => `${(100 * (p.time - start)) / (end - start || 1)},${100 - (95 * values[i]) / (peak || 1)}`).join(" ");
  return h("figure", { title: `Peak ${format(peak)} in the last ${duration((end - start) / 1000)}` },
    h("figcaption", {}, h("b", {}, format(values[values.length - 1])), h("span", { class: "quiet" }, ` ${label}`)),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      h("polygon", { points: `0,100 ${line} ${end > start ? 100 : 0},100` }), h("polyline", { points: line })));
}

/** @param {Connector} connector */
function drawSnapshot(connector) {
  const tables = Map.groupBy(connector.samples.filter((s) => s.labels.table), (s) => s.labels.table);
  const bars = [...tables].flatMap(([table, samples]) => {
    const [[done = 1], [rows = 0], [left]] = ["progress_ratio", "rows", "seconds_left"].map((n) => valuesOf({ samples }, `millrace_mysql_snapshot_${n}`));
    if (done >= 1) return [];
    const text = `${table}: ${compact(rows)} rows, ${Math.floor(100 * done)}%${left > 0 ? `, ${duration(left)} left` : ""}`;
    return h("li", {}, h("label", {}, text, h("progress", { value: done })));
  });
  const running = bars.length > 0 || valuesOf(connector, "millrace_mysql_snapshot_running").some(Boolean);
  return running && h("div", { class: "snapshot" }, h("b", {}, "Taking a snapshot"), shortList(bars));
}

/**
 * @param {Member} worker
 * @param {Cluster} cluster
 */
export function drawWorker(worker, { connectors }) {
  const tasks = connectors.flatMap(({ name, tasks }) => tasks
    .filter((t) => t.worker_id === worker.id && t.state !== "UNASSIGNED")
    .map((t) => h("li", {}, h("span", { class: t.state, title: t.state }, "● "), `${name}-${t.id}`)));
  const [bytes] = valuesOf(worker, "process_resident_memory_bytes");
  const facts = [worker.leader && "leader", `${tasks.length} ${tasks.length === 1 ? "task" : "tasks"}`, bytes && `${Math.round(bytes / 2 ** 20)} MiB`];
  return h("article", { class: "card" },
    h("h3", {}, worker.id),
    h("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    worker.problem && h("p", { class: "problem" }, worker.problem),
    shortList(tasks));
}
