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
/** The versions that have been stored, by name, so that another attempt edits those connectors and creates the rest. */
export const created = signal(new Map<string, string>());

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
    try {
      const { version } = await post(SavePath, { ...edit, version: created.value.get(edit.name) });
      created.value = new Map(created.value).set(edit.name, version);
    } catch (error) {
      // After a conflict, the connector is someone else's, or gone.
      if (failureOf(error).status === 409) created.value = new Map([...created.value].filter(([name]) => name !== edit.name));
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
