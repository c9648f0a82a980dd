import type { Health, SetupFinding, SetupPlan, SetupSeverity } from "../../api/types";
import { count, plural } from "../../lib/format";
import type { Answers, FieldName } from "../../lib/setup";
import { Button } from "../../ui/Button";
import { Note } from "../../ui/parts";
import { busy, create, created, failure, makePlan, secrets, setText } from "./state";

const healths: Record<SetupSeverity, Health> = { missing: "failed", problem: "failed", warning: "warning", note: "starting" };

const overrulings: Record<string, string> = { merge: "Merge", separate: "Keep apart", exclude: "Leave out", databases: "Capture" };

export function Review({ plan, from, given, taken }: { plan: SetupPlan; from: Answers; given: Answers; taken: string[] }) {
  const asked = plan.secrets.filter((secret) => secret.server === undefined);
  const clash = !busy.value && plan.connectors.find(({ name }) => taken.includes(name) && !created.value.has(name));
  const isCurrent = from === given && busy.value !== "planning";
  return (
    <div class={isCurrent ? "stack" : "stack superseded"} id="plan">
      {plan.findings.map((finding) => (
        <Finding finding={finding} given={given} />
      ))}
      {plan.servers.map(({ address, version, tables }) => (
        <Note health="stopped">
          <b>{address}</b> runs {version}, and has {plural(tables, "table")} to capture.
        </Note>
      ))}
      {plan.tables.length > 0 && (
        <details open={plan.table_count <= 12}>
          <summary>{plural(plan.table_count, "table")} in the warehouse</summary>
          <dl class="config framed">
            {plan.tables.map(({ name, shards, first, last }) => (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{shards > 1 ? `${count(shards)} shards, ${first} to ${last}` : first}</dd>
              </div>
            ))}
          </dl>
          {plan.table_count > plan.tables.length && <p class="quiet">These are the first {count(plan.tables.length)}.</p>}
        </details>
      )}
      {plan.connectors.map(({ name, sections }) => (
        <details key={name}>
          <summary>
            The settings of the connector <b>{name}</b> {created.value.has(name) && <span class="tag">created</span>}
          </summary>
          <dl class="config framed">
            {sections.flat().map(({ key, value }) => (
              <div key={key}>
                <dt>{key}</dt>
                <dd>{plan.secrets.some((secret) => secret.placeholder === value) ? "[hidden]" : value}</dd>
              </div>
            ))}
          </dl>
        </details>
      ))}
      {plan.connectors.length > 0 && asked.length > 0 && (
        <div class="fields" onKeyDown={(event) => event.key === "Enter" && event.stopPropagation()}>
          {asked.map(({ placeholder, label, variable }) => (
            <label key={placeholder} class="field">
              <span>{label}</span>
              <input
                type="password"
                name={variable}
                autocomplete="new-password"
                value={secrets.value[placeholder] ?? ""}
                onInput={(event) => (secrets.value = { ...secrets.value, [placeholder]: event.currentTarget.value })}
              />
            </label>
          ))}
        </div>
      )}
      {clash && <Note health="failed">A connector named {clash.name} exists. Remove it, or give the pipeline another name.</Note>}
      {plan.connectors.length > 0 && (
        <div class="buttons">
          <Button
            name="create"
            class="primary"
            busy={busy.value === "creating"}
            disabled={!isCurrent || !!clash || asked.some((secret) => !secrets.value[secret.placeholder])}
            onClick={() => create(plan, from)}
          >
            Create {plural(plan.connectors.length, "connector")}
          </Button>
        </div>
      )}
      {failure.value && <Note health="failed">{failure.value}</Note>}
    </div>
  );
}

function Finding({ finding: { severity, server, text, statements, field, value }, given }: { finding: SetupFinding; given: Answers }) {
  const name = field as FieldName;
  const overrule = () => makePlan(setText(given, name, [given.texts[name], value].filter(Boolean).join(", ")));
  return (
    <Note
      health={healths[severity]}
      action={
        field &&
        value && (
          <Button name={field} class="small remedy" disabled={!!busy.value} onClick={overrule}>
            <span class="clip">
              {overrulings[field] ?? "Add"} {value}
            </span>
          </Button>
        )
      }
    >
      {server && <b>{server}: </b>}
      {text}
      {statements && <pre>{statements.map((statement) => `${statement};`).join("\n")}</pre>}
    </Note>
  );
}
