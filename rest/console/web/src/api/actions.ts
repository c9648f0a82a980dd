// Carries out actions, and keeps the questions and failures that the dialog shows.
import { signal } from "@preact/signals";
import { address, link } from "../lib/address";
import { type Failure, failureOf, post } from "./client";
import { refresh } from "./poll";
import { type Action, ActionPath } from "./types";

/** An action with the words for it. It holds the connector and version that the user saw, whatever changes afterwards. */
export interface Request {
  title: string;
  /** What it will do. A request that has this is confirmed first. */
  effect?: string;
  action: Action;
  failure?: Failure;
}

/** The dialog shows the first. */
export const waiting = signal<Request[]>([]);
// A question belongs to the view that asked it. A failure is told wherever the user is.
addEventListener("hashchange", () => (waiting.value = waiting.value.filter((request) => request.failure)));

export const inFlight = signal<Action[]>([]);
export const toast = signal<{ text: string } | undefined>(undefined);

/** A save that failed after the user had left its view. It is shown until they go back there. */
export const unsaved = signal<{ text: string; link: string } | undefined>(undefined);
addEventListener("hashchange", () => unsaved.value?.link === location.hash && (unsaved.value = undefined));

export const isInFlight = (action: Action) =>
  inFlight.value.some((a) => a.connector === action.connector && a.kind === action.kind && `${a.tables}` === `${action.tables}`);

export function begin(request: Request) {
  if (request.effect) waiting.value = [...waiting.value, request];
  else void carryOut(request);
}

export const dismiss = (request: Request) => (waiting.value = waiting.value.filter((r) => r !== request));

export async function carryOut(request: Request, action = request.action) {
  if (isInFlight(action)) return;
  inFlight.value = [...inFlight.value, action];
  try {
    toast.value = await post(ActionPath, action);
    dismiss(request);
    const [view, name] = address.value.path;
    if (action.kind === "remove" && view === "connectors" && name === action.connector) location.replace(link());
  } catch (error) {
    const failed = { ...request, action, failure: failureOf(error) };
    const isOpen = waiting.value.includes(request);
    waiting.value = isOpen ? waiting.value.map((r) => (r === request ? failed : r)) : [...waiting.value, failed];
  }
  inFlight.value = inFlight.value.filter((a) => a !== action);
  refresh();
}
