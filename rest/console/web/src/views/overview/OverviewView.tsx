import { outOfDate } from "../../api/poll";
import type { Health, Overview, Summary } from "../../api/types";
import { link, param, setParams } from "../../lib/address";
import { clock, count, plural } from "../../lib/format";
import { connectorsOf, isTrouble } from "../../lib/health";
import { useHeld } from "../../lib/held";
import { type Filter, filters, layOut } from "../../lib/layout";
import { Icon } from "../../ui/Icon";
import { Behind, Choice, Empty, moveByArrows, Search, useTitle } from "../../ui/parts";
import { Row } from "./Row";

const filterLabels: [Filter, string][] = [
  ["", "All"],
  ["trouble", "Trouble"],
  ["running", "Running"],
  ["idle", "Idle"],
];

function headline(overview: Overview, connectors: Summary[]): [Health, string] {
  const troubled = connectors.filter(isTrouble);
  const worst = overview.pipelines[0]?.health ?? "ok";
  if (outOfDate.value) return ["unknown", `Out of date since ${clock(outOfDate.value.since)}`];
  if (overview.kafka_down) return ["failed", "Kafka is down"];
  if (troubled.length > 0) return [worst, `${plural(troubled.length, "connector")} ${troubled.length === 1 ? "needs" : "need"} attention`];
  if (connectors.length === 0) return ["stopped", "Welcome to Millrace"];
  return ["ok", connectors.every((c) => c.health === "ok") ? "Everything is running" : "Nothing needs attention"];
}

export function OverviewView({ overview }: { overview: Overview }) {
  const connectors = connectorsOf(overview);
  const byName = new Map(connectors.map((c) => [c.name, c]));
  const [health, title] = headline(overview, connectors);
  useTitle(title);
  const search = param("q");
  const filter = filterLabels.find(([value]) => value === param("show"))?.[0] ?? "";
  const held = useHeld(layOut(overview, search, filter), `${filter} ${search}`);
  const mayChange = overview.caller.may_change;

  return (
    <div class="stack" onKeyDown={moveByArrows}>
      <div class="heading">
        <span class={`emblem ${health}`}>
          <Icon name={health === "ok" ? "check" : health === "unknown" ? "unknown" : health === "stopped" ? "source" : "alert"} />
        </span>
        <div>
          <h1 class="clip">{title}</h1>
          <p class="clip">
            {plural(overview.pipelines.length, "pipeline")} · {plural(connectors.length, "connector")} ·{" "}
            {plural(overview.workers.length, "worker")}
          </p>
        </div>
        {mayChange && (
          <div class="buttons">
            <a class="button" href={link("new-connector")}>
              New connector
            </a>
            <a class="button primary" href={link("new-pipeline")}>
              <Icon name="plus" />
              New pipeline
            </a>
          </div>
        )}
      </div>
      {connectors.length === 0 && held.layout.length === 0 ? (
        <FirstSteps mayChange={mayChange} />
      ) : (
        <>
          <div class="toolbar">
            <Search value={search} label="Search connectors" onInput={(q) => setParams({ q })} />
            <Choice
              label="Show"
              value={filter}
              onChange={(show) => setParams({ show })}
              options={filterLabels.map(([value, label]) => [
                value,
                <>
                  {label} <small>{count(connectors.filter(filters[value]).length)}</small>
                </>,
              ])}
            />
          </div>
          <Behind held={held} />
          <div id="pipelines" class="live" ref={held.list}>
            {held.layout.map(({ key, title, detail, rows }) => (
              <section key={key} class="card pipeline">
                <header class="line">
                  <h2 class="clip">
                    {title} <small>{detail}</small>
                  </h2>
                  <span class="state">State</span>
                  <span class="rate">Records/s</span>
                  <span class="lag">Behind</span>
                  <span class="tables">Tables</span>
                </header>
                {rows.map((row) => (
                  <Row key={row.name} layout={row} connector={byName.get(row.name)} now={overview.now} mayChange={mayChange} />
                ))}
              </section>
            ))}
            {held.layout.length === 0 && (
              <Empty title="No connector matches" icon="search">
                <a href={link()}>Show all connectors</a>
              </Empty>
            )}
          </div>
        </>
      )}
    </div>
  );
}

const FirstSteps = ({ mayChange }: { mayChange: boolean }) => (
  <div class="card">
    <Empty title="No pipeline yet" icon="sink">
      <p>A pipeline keeps a copy of your MySQL tables in a bucket or an Iceberg catalog.</p>
      {mayChange && (
        <>
          <a class="button primary" href={link("new-pipeline")}>
            Set up the first one
          </a>
          <p>
            Or, in a terminal, run <code>millrace init</code> and then <code>millrace apply</code>.
          </p>
        </>
      )}
    </Empty>
  </div>
);
