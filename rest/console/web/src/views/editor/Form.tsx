import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import type { Settings } from "../../api/types";
import { valueOf, withValue } from "../../lib/config";
import { type Entry, entriesOf } from "../../lib/form";
import { count, matches } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Card, Choice, Search } from "../../ui/parts";
import type { Draft } from "./draft";

const mask = "[hidden]";

/** The worker describes no setting but the class until it knows that. */
const withName = (given: Settings): Settings => {
  const name = { key: "name", group: given.settings[0]?.group ?? "", type: "STRING", help: "The connector's name.", required: true };
  return given.settings.some((s) => s.key === "name") ? given : { ...given, settings: [name, ...given.settings] };
};

export function Form({ draft, settings }: { draft: Draft; settings?: Settings }) {
  const search = useSignal("");
  const scope = useSignal<"set" | "all" | "problems">("set");
  // A setting that has been shown stays, so that clearing or mending it does not take it from under the cursor.
  const shown = useRef({ set: new Set(draft.existing === undefined ? ["name"] : []), problems: new Set<string>() }).current;
  if (!settings) return <p class="loading">Loading…</p>;

  const config = draft.config.value;
  const entries = entriesOf(withName(settings), config, shown.set).filter(
    (e) => e.key !== "name" || draft.existing === undefined || e.problems.length > 0,
  );
  for (const { key, setting, problems } of entries) {
    if (valueOf(config, key) !== undefined || setting?.required || problems.length > 0) shown.set.add(key);
    if (problems.length > 0) shown.problems.add(key);
  }
  const wanted = search.value.trim();
  const visible = entries.filter((e) =>
    wanted
      ? matches(wanted, e.key, e.setting?.help, ...(e.setting?.aliases ?? []))
      : scope.value === "all" || shown[scope.value].has(e.key),
  );
  const label = (text: string, n: number) => (
    <>
      {text} <small>{count(n)}</small>
    </>
  );

  return (
    <>
      <div class="toolbar">
        <Search value={search.value} label="Find a setting to add" onInput={(text) => (search.value = text)} />
        <Choice
          label="Show"
          value={scope.value}
          options={[
            ["set", label("In use", Object.keys(config).length)],
            ["problems", label("Problems", settings.problems.length)],
            ["all", label("All", entries.length)],
          ]}
          onChange={(chosen) => {
            shown.problems.clear();
            [scope.value, search.value] = [chosen, ""];
          }}
        />
      </div>
      <fieldset class="stack" disabled={draft.saving.value}>
        {[...new Set(visible.map((entry) => entry.group))].map((group) => (
          <Card key={group} title={group}>
            {visible
              .filter((entry) => entry.group === group)
              .map((entry) => (
                <Field key={entry.key} entry={entry} draft={draft} />
              ))}
          </Card>
        ))}
        {visible.length === 0 && <p class="quiet">{wanted ? "The worker describes no such setting." : "No setting has a problem."}</p>}
        {/^\S+$/.test(wanted) && !entries.some((entry) => entry.key === wanted) && (
          <p>
            <Button name="add" icon="plus" onClick={() => (draft.config.value = withValue(config, wanted, ""))}>
              Add the key <code>{wanted}</code>
            </Button>
          </p>
        )}
      </fieldset>
    </>
  );
}

function Field({ entry: { key, setting, problems }, draft }: { entry: Entry; draft: Draft }) {
  const value = valueOf(draft.config.value, key);
  const set = (to?: string) => (draft.config.value = withValue(draft.config.value, key, to));
  const id = `setting-${encodeURIComponent(key)}`;
  const choices = setting?.type === "BOOLEAN" ? ["true", "false"] : (setting?.choices ?? []);
  // An empty form needs no red until the user tries to save it.
  const errors = value === undefined && setting?.required && draft.existing === undefined && !draft.refusal.value ? [] : problems;
  const blank = value === "" ? "Empty" : setting?.default ? `Default: ${setting.default}` : "";
  const shared = {
    id,
    value: value ?? "",
    "aria-invalid": errors.length > 0,
    "aria-describedby": `${id}-help ${id}-problems`,
    onInput: (event: { currentTarget: { value: string } }) => set(event.currentTarget.value || undefined),
  };
  return (
    <div class={value === valueOf(draft.base.value.config, key) ? "setting" : "setting changed"} data-setting={key}>
      <div>
        <label for={id}>{key}</label> {setting?.required && <span class="tag">required</span>}
        <p id={`${id}-help`}>{setting?.help}</p>
      </div>
      <div>
        <div class="entry">
          {setting?.type === "PASSWORD" ? (
            // Typing replaces the mask, and does not add to it.
            <input
              {...shared}
              type="password"
              autocomplete="new-password"
              onFocus={(event) => value === mask && event.currentTarget.select()}
            />
          ) : choices.length > 0 && setting?.type !== "LIST" ? (
            <select {...shared} onChange={shared.onInput}>
              <option value="">{blank || (setting?.required ? "Choose…" : "")}</option>
              {[...new Set([...choices, value])].map((choice) => choice && <option value={choice}>{choice}</option>)}
            </select>
          ) : (
            // Unlike an input, a text area keeps the lines of a pasted certificate.
            <textarea
              {...shared}
              rows={1}
              spellcheck={false}
              autocapitalize="off"
              placeholder={blank}
              onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && event.preventDefault()}
            />
          )}
          {value !== undefined && <Button class="bare" icon="close" label={`Unset ${key}`} onClick={() => set(undefined)} />}
        </div>
        {value?.includes(mask) && <p>The stored secret is kept.</p>}
        {setting?.type === "LIST" && choices.length > 0 && <p>Any of: {choices.join(", ")}</p>}
        <p id={`${id}-problems`} class="wrong" aria-live="polite">
          {errors.join("\n")}
        </p>
      </div>
    </div>
  );
}
