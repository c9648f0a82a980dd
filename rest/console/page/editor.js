// @ts-check
// Creates or edits a connector as JSON, which the worker validates as it is typed.
import { call, connectorPath, messageOf } from "./api.js";
import { byId, h } from "./dom.js";

/**
 * @typedef {{name: string, required: boolean}} Definition
 * @typedef {{configs: {value: {errors: string[]} | null}[]}} Validation
 */

const typingPauseMillis = 300;
const dialog = byId("editor", HTMLDialogElement);
const text = byId("editor-text", HTMLTextAreaElement);
const classes = byId("editor-class", HTMLSelectElement);
const save = byId("editor-save", HTMLButtonElement);

/** @type {string | undefined} the connector that is being edited, if it exists */
let existing;
let timer = 0;

/** @param {string} [name] */
export async function openEditor(name) {
  existing = name;
  byId("editor-title", HTMLElement).textContent = name === undefined ? "New connector" : `Edit ${name}`;
  byId("editor-start", HTMLElement).hidden = name !== undefined;
  if (name === undefined) {
    /** @type {{class: string}[]} */
    const plugins = await call("GET", "connector-plugins");
    classes.replaceChildren(...plugins.map((p) => h("option", {}, p.class)));
    await startFromClass();
  } else {
    fill(await call("GET", `${connectorPath(name)}/config`));
  }
  dialog.showModal();
}

async function startFromClass() {
  /** @type {Definition[]} */
  const definitions = await call("GET", `connector-plugins/${encodeURIComponent(classes.value)}/config`);
  fill({ ...Object.fromEntries(definitions.filter((d) => d.required).map((d) => [d.name, ""])), "connector.class": classes.value });
}

/** @param {Record<string, string>} config */
function fill(config) {
  text.value = JSON.stringify(config, null, 2);
  validate();
}

/**
 * Takes a flat config, or the body of a POST as people keep it in files.
 * @returns {{name: string, config: Record<string, unknown>, initial_state?: string}}
 */
function read() {
  // An unquoted number keeps its digits.
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const asWritten = (_, value, context) => (typeof value === "number" ? context?.source ?? value : value);
  const parsed = JSON.parse(text.value, asWritten);
  const body = parsed?.config ? parsed : { config: parsed };
  const name = body.name ?? body.config?.name ?? existing ?? "";
  if (existing !== undefined && name !== existing) throw new Error(`A connector cannot be renamed; its name is ${existing}.`);
  return { ...body, name, config: { name, ...body.config } };
}

async function validate() {
  const checked = text.value;
  /** @type {string[]} */
  let problems;
  try {
    const { config } = read();
    /** @type {Validation} */
    const result = await call("PUT", `connector-plugins/${encodeURIComponent(String(config["connector.class"]))}/config/validate`, config);
    problems = result.configs.flatMap((c) => c.value?.errors ?? []);
  } catch (error) {
    problems = [messageOf(error)];
  }
  if (checked === text.value) show(problems);
}

/** @param {string[]} problems */
function show(problems) {
  save.disabled = problems.length > 0;
  const items = problems.map((problem) => h("li", { class: "problem" }, problem));
  byId("editor-validation", HTMLElement).replaceChildren(...(items.length ? items : [h("li", { class: "good" }, "The config is valid.")]));
}

save.onclick = async () => {
  try {
    const body = read();
    await (existing === undefined ? call("POST", "connectors", body) : call("PUT", `${connectorPath(existing)}/config`, body.config));
    dialog.close();
  } catch (error) {
    show([messageOf(error)]);
    save.disabled = false; // The error may be transient.
  }
};
text.oninput = () => {
  save.disabled = true;
  clearTimeout(timer);
  timer = setTimeout(validate, typingPauseMillis);
};
classes.onchange = () => startFromClass().catch((error) => show([messageOf(error)]));
byId("editor-cancel", HTMLElement).onclick = () => dialog.close();
