// @ts-check
// Keeps the page up to date, and carries out its buttons.
import { call, connectorPath, messageOf } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { openEditor } from "./editor.js";
import { pipelinesOf, readCluster } from "./model.js";
import { drawPipeline, drawWorker, worstState } from "./view.js";

/** @import {Cluster, Connector} from "./model.js" */

const refreshMillis = 2000;
const filter = byId("filter", HTMLInputElement);

/** @type {Cluster | undefined} */
let cluster;

/** @type {Record<string, (name: string) => Promise<unknown>>} */
const actions = {
  pause: (name) => call("PUT", `${connectorPath(name)}/pause`),
  resume: (name) => call("PUT", `${connectorPath(name)}/resume`),
  restart: (name) => call("POST", `${connectorPath(name)}/restart?includeTasks=true`),
  edit: openEditor,
};

/**
 * @param {string} id
 * @param {string} text
 */
function showProblem(id, text) {
  Object.assign(byId(id, HTMLElement), { textContent: text, hidden: !text });
}

/** @param {Promise<unknown>} action */
const report = (action) => action.then(() => "", messageOf).then((text) => showProblem("refusal", text));

/** @param {Connector} connector */
const isInTrouble = (connector) => ["FAILED", "RESTARTING", "UNASSIGNED"].includes(worstState(connector)) || connector.setAside.length > 0;

/** @param {Cluster} cluster */
function draw(cluster) {
  const { connectors, workers } = cluster;
  const wanted = filter.value.trim().toLowerCase();
  const pipelines = pipelinesOf(connectors)
    .filter((p) => [...p.topics, ...p.connectors.map((c) => c.name)].some((name) => name.toLowerCase().includes(wanted)))
    .map((p) => drawPipeline(p, cluster.may_change));
  const nothing = h("p", { class: "none" }, connectors.length ? "Nothing matches the filter." : "There are no connectors yet.");
  patch(byId("pipelines", HTMLElement), pipelines.length ? pipelines : [nothing]);
  patch(byId("workers", HTMLElement), workers.toSorted((a, b) => a.id.localeCompare(b.id)).map((w) => drawWorker(w, cluster)));
  const troubled = connectors.filter(isInTrouble).length;
  patch(byId("summary", HTMLElement), [
    h("span", {}, `${cluster.group} · workers: ${workers.length} · connectors: ${connectors.length}${cluster.may_change ? "" : " · read-only"}`),
    h("b", { class: "bad" }, troubled > 0 && ` · in trouble: ${troubled}`),
  ]);
  byId("create", HTMLElement).hidden = !cluster.may_change;
}

async function refresh() {
  try {
    cluster = await readCluster(cluster);
    showProblem("outage", cluster.problem ?? "");
    showProblem("warning", cluster.warning ?? "");
    draw(cluster);
  } catch (error) {
    showProblem("outage", `What is shown may be out of date, since the worker does not answer: ${messageOf(error)}`);
  }
  setTimeout(refresh, refreshMillis);
}

byId("pipelines", HTMLElement).onclick = ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.action) return;
  report(actions[target.dataset.action](target.closest("article")?.dataset.connector ?? ""));
};
byId("create", HTMLElement).onclick = () => report(openEditor());
filter.oninput = () => cluster && draw(cluster);
refresh();
