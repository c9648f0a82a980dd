// The guided set-up's answers and plan. They outlast navigation. They hold passwords, so they are never stored.
import { signal } from "@preact/signals";
import { toast, unsaved } from "../../api/actions";
import { changeFailureText, failureOf, post } from "../../api/client";
import { refresh } from "../../api/poll";
import { SavePath, type SetupPlan, SetupPlanPath } from "../../api/types";
import { link } from "../../lib/address";
import { type Answers, editsOf, type FieldName, requestOf, serversOf } from "../../lib/setup";

/** Absent until the user has given one. */
export const answers = signal<Answers | undefined>(undefined);
/** With the answers that it was made from. */
export const planned = signal<{ plan: SetupPlan; from: Answers } | undefined>(undefined);
/** By placeholder. */
export const secrets = signal<Record<string, string>>({});
export const busy = signal<"planning" | "creating" | undefined>(undefined);
export const failure = signal("");
/** The configs that have been stored, by name, so that another attempt creates only the rest. */
export const created = signal(new Map<string, { config: string; version: string }>());

export const setText = (given: Answers, field: FieldName, text: string) =>
  (answers.value = { ...given, texts: { ...given.texts, [field]: text } });

export function clear() {
  [answers.value, planned.value, secrets.value, created.value, failure.value] = [undefined, undefined, {}, new Map(), ""];
}

export async function makePlan(from: Answers) {
  if (busy.value) return;
  [answers.value, busy.value, failure.value] = [from, "planning", ""];
  try {
    planned.value = { plan: await post(SetupPlanPath, requestOf(from)), from };
  } catch (error) {
    planned.value = undefined;
    failure.value = failureOf(error).message;
  }
  busy.value = undefined;
}

export async function create(plan: SetupPlan, from: Answers) {
  if (busy.value) return;
  [busy.value, failure.value] = ["creating", ""];
  const here = location.hash;
  const servers = serversOf(from);
  const edits = editsOf(plan, (s) => (s.server === undefined ? secrets.value[s.placeholder] : servers[s.server]?.password) ?? "");
  for (const edit of edits) {
    const [config, before] = [JSON.stringify(edit.config), created.value.get(edit.name)];
    if (before?.config === config) continue;
    try {
      const { version } = await post(SavePath, { ...edit, version: before?.version });
      created.value = new Map(created.value).set(edit.name, { config, version });
    } catch (error) {
      failure.value = `Creating ${edit.name} has failed. ${changeFailureText(failureOf(error))}`;
      if (created.value.size > 0)
        failure.value += `\nAlready created: ${[...created.value.keys()].join(", ")}. Another attempt creates the rest.`;
      if (location.hash !== here) unsaved.value = { text: failure.value, link: here };
      break;
    }
  }
  if (!failure.value) {
    toast.value = { text: `Created ${edits.map((edit) => edit.name).join(", ")}.` };
    clear();
    if (location.hash === here) location.replace(link());
  }
  busy.value = undefined;
  refresh();
}

addEventListener("beforeunload", (event) => answers.value && event.preventDefault());
