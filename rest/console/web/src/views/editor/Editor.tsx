import { useSignal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { failureOf, post } from "../../api/client";
import { usePoll } from "../../api/poll";
import { type Connector, ConnectorPath, type Settings, SettingsPath } from "../../api/types";
import { connectorLink, link } from "../../lib/address";
import { changedKeys, toJSON, valueOf } from "../../lib/config";
import { plural } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Choice, Note, Pending, useTitle } from "../../ui/parts";
import { Differences } from "../connector/Changes";
import { type Base, Draft, drafts } from "./draft";
import { Form } from "./Form";

const baseOf = ({ config, summary, changes }: Connector): Base => ({ config, version: summary.version, changes });

export const NewConnector = () => <Editor base={{ config: {} }} />;

export function EditConnector({ name }: { name: string }) {
  const polled = usePoll(ConnectorPath, { connector: name }, 3);
  const base = polled.data ? baseOf(polled.data) : drafts.get(name)?.base.value;
  if (!base) return <Pending polled={polled} />;
  return <Editor existing={name} base={base} isRemoved={polled.failure?.status === 404} />;
}

/** Has the worker describe and check the draft, whenever the typing pauses. */
function useCheck(draft: Draft) {
  const state = useSignal<{ settings?: Settings; error?: string; of?: object }>({});
  const attempts = useSignal(0);
  const config = draft.config.value;
  useEffect(() => {
    let isCurrent = true;
    async function check() {
      try {
        const settings = await post(SettingsPath, { name: draft.name, config });
        if (isCurrent) state.value = { settings, of: config };
      } catch (error) {
        if (!isCurrent) return;
        state.value = { settings: state.value.settings, error: failureOf(error).message, of: config };
        timer = setTimeout(() => attempts.value++, 3000);
      }
    }
    let timer = setTimeout(check, state.peek().of ? 300 : 0);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [config, attempts.value]);
  return { ...state.value, isCurrent: state.value.of === config };
}

/** `base` is what is stored at present. */
function Editor({ existing, base, isRemoved }: { existing?: string; base: Base; isRemoved?: boolean }) {
  const [draft] = useState(() => {
    const kept = drafts.get(existing);
    const opened = kept?.isChanged ? kept : new Draft(existing, base);
    drafts.set(existing, opened);
    return opened;
  });
  const title = existing === undefined ? "New connector" : `Edit ${existing}`;
  useTitle(title);
  const check = useCheck(draft);
  const asksToDiscard = useSignal(false);
  const [json, saving] = [draft.json.value, draft.saving.value];
  const problems = check.settings?.problems ?? [];

  function leave() {
    drafts.delete(existing);
    location.assign(existing === undefined ? link() : connectorLink(existing));
  }

  let status = draft.isChanged ? "Valid, and not saved yet" : "No changes";
  if (problems.length > 0) status = plural(problems.length, "problem");
  if (existing === undefined && !draft.isChanged) status = "Choose a class, or paste a config as JSON";
  if (check.error) status = `Not checked: ${check.error}`;
  if (!check.isCurrent) status = "Checking…";
  if (json?.error) status = "The JSON cannot be read";
  if (saving) status = "Saving… This cannot be taken back.";

  return (
    <div class="stack narrow" id="editor">
      <div class="bar">
        <div class="heading">
          <div>
            <h1 class="clip">{title}</h1>
            <p class="clip" role="status">
              {status}
            </p>
          </div>
          <div class="buttons">
            <Choice
              label="Edit as"
              value={json ? "json" : "form"}
              options={[
                ["form", "Form"],
                ["json", "JSON"],
              ]}
              onChange={(mode) => {
                if (mode === "json" && !json) draft.type(toJSON(draft.config.value));
                if (mode === "form" && !json?.error) draft.json.value = undefined;
              }}
            />
            <Button name="cancel" disabled={saving} onClick={() => (draft.isChanged ? (asksToDiscard.value = true) : leave())}>
              Cancel
            </Button>
            <Button name="save" class="primary" busy={saving} disabled={!!json?.error || !draft.isChanged} onClick={() => draft.save()}>
              {existing === undefined ? "Create" : "Save"}
            </Button>
          </div>
        </div>
        {asksToDiscard.value && !saving && (
          <Note
            health="warning"
            action={
              <div class="buttons">
                <Button class="small" onClick={() => (asksToDiscard.value = false)}>
                  Keep editing
                </Button>
                <Button name="discard" class="small danger" onClick={leave}>
                  Discard
                </Button>
              </div>
            }
          >
            Discard your changes?
          </Note>
        )}
        {json?.error && <Note health="failed">{json.error} Mend the JSON to save it, or to go back to the form.</Note>}
        {draft.refusal.value && <Note health="failed">{draft.refusal.value}</Note>}
        {isRemoved && <Note health="warning">Someone has removed this connector. To create it again, copy the JSON into a new one.</Note>}
        {base.version !== draft.base.value.version && !saving && <Conflict draft={draft} stored={base} />}
      </div>
      {json ? (
        <>
          <textarea
            id="json"
            aria-label="The settings as JSON"
            spellcheck={false}
            readOnly={saving}
            value={json.text}
            onInput={(event) => draft.type(event.currentTarget.value)}
          />
          {problems.map(({ key, reason }) => (
            <Note health="failed">
              <b>{key}</b>: {reason}
            </Note>
          ))}
        </>
      ) : (
        <Form draft={draft} settings={check.settings} />
      )}
    </div>
  );
}

function Conflict({ draft, stored }: { draft: Draft; stored: Base }) {
  const seen = draft.base.value.config;
  const edits = stored.changes?.filter((c) => c.differences && !draft.base.value.changes?.some((known) => known.at === c.at)) ?? [];
  // Only the record of an edit tells that a secret has changed.
  const theirs = [...new Set([...changedKeys(seen, stored.config), ...edits.flatMap((edit) => edit.differences?.map((d) => d.key) ?? [])])];
  const both = changedKeys(seen, draft.config.value).filter((key) => theirs.includes(key));
  return (
    <Note
      health="warning"
      action={
        <Button name="rebase" class="small" disabled={!!draft.json.value?.error} onClick={() => draft.rebaseOn(stored)}>
          Take in their changes
        </Button>
      }
    >
      Someone else has changed this connector since you opened it{edits[0]?.user && `, as ${edits[0].user}`}.
      <Differences differences={theirs.map((key) => ({ key, before: valueOf(seen, key), after: valueOf(stored.config, key) }))} />
      {both.length > 0 && `You have changed ${both.join(", ")} too. Your value stays in the editor.`}
    </Note>
  );
}
