// What the user has typed lives here, not in the view, so it outlasts any navigation. It may hold secrets, so it is never stored.
import { signal } from "@preact/signals";
import { toast, unsaved } from "../../api/actions";
import { changeFailureText, failureOf, post } from "../../api/client";
import { refresh } from "../../api/poll";
import { type Change, SavePath } from "../../api/types";
import { connectorLink } from "../../lib/address";
import { changedKeys, type Config, fromJSON, rebase, toJSON } from "../../lib/config";

/** A stored config. That of a new connector is empty, and has no version. */
export interface Base {
  config: Config;
  version?: string;
  changes?: Change[];
}

export class Draft {
  readonly base;
  readonly config;
  /** The text, while the config is edited as JSON. `config` is the last that could be read from it. */
  readonly json = signal<{ text: string; error?: string } | undefined>(undefined);
  readonly saving = signal(false);
  readonly refusal = signal("");

  /** `existing` is the connector's name, unless it is new. */
  constructor(
    readonly existing: string | undefined,
    base: Base,
  ) {
    this.base = signal(base);
    this.config = signal(base.config);
  }

  get name() {
    return this.existing ?? this.config.value.name ?? "";
  }

  get isChanged() {
    return changedKeys(this.base.value.config, this.config.value).length > 0 || !!this.json.value?.error;
  }

  type(text: string) {
    try {
      this.config.value = fromJSON(text);
      this.json.value = { text };
    } catch (error) {
      this.json.value = { text, error: failureOf(error).message };
    }
  }

  /** Carries the user's changes over to what someone else has stored. */
  rebaseOn(stored: Base) {
    this.config.value = rebase(this.base.value.config, this.config.value, stored.config);
    this.base.value = stored;
    this.refusal.value = "";
    if (this.json.value) this.type(toJSON(this.config.value));
  }

  async save() {
    if (this.saving.value) return;
    const [name, from] = [this.name, location.hash];
    this.saving.value = true;
    this.refusal.value = "";
    try {
      await post(SavePath, { name, config: this.config.value, version: this.base.value.version });
      drafts.delete(this.existing);
      toast.value = { text: `Saved ${name}.` };
      if (location.hash === from) location.replace(connectorLink(name));
    } catch (error) {
      this.refusal.value = changeFailureText(failureOf(error));
      this.saving.value = false;
      if (location.hash !== from) unsaved.value = { text: `Saving ${name} has failed. ${this.refusal.value}`, link: from };
    }
    refresh();
  }
}

export const drafts = new Map<string | undefined, Draft>();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.isChanged)) event.preventDefault();
});
