import { usePoll } from "../../api/poll";
import { type Connector, type Health, type Table, TablesPath, type TableState } from "../../api/types";
import { connectorLink, param, setParams } from "../../lib/address";
import { count, duration, figure } from "../../lib/format";
import { useHeld } from "../../lib/held";
import { Button, RemedyButton } from "../../ui/Button";
import { Badge, Behind, Empty, moveByArrows, Note, Pending, Search, snapshotText, Value } from "../../ui/parts";

const pageSize = 100;

const states: Record<TableState, [Health, string]> = {
  set_aside: ["failed", "Set aside"],
  suspect: ["warning", "Suspect"],
  stale: ["warning", "Stale"],
  loading: ["starting", "Loading"],
  queued: ["paused", "Queued"],
  ok: ["ok", "OK"],
};

export const TableBadge = ({ table }: { table: Table }) => <Badge health={states[table.state][0]} label={states[table.state][1]} />;

export function Tables({ connector: { summary, caller } }: { connector: Connector }) {
  const search = param("q");
  const from = Math.max(0, parseInt(param("from")) || 0);
  const polled = usePoll(TablesPath, { connector: summary.name, q: search, offset: `${from}`, limit: `${pageSize}` }, 3);
  const { tables = [], total = 0, now = "", problem } = polled.data ?? {};
  const byName = new Map(tables.map((table) => [table.name, table]));
  const held = useHeld([...byName.keys()], `${polled.loading} ${from} ${search}`);
  const turnTo = (first: number) => setParams({ from: first > 0 ? `${first}` : "" });
  const isSource = summary.kind === "source";

  return (
    <div class="stack" onKeyDown={moveByArrows}>
      <div class="toolbar">
        <Search value={search} label="Search tables" onInput={(q) => setParams({ q, from: "" })} />
        {(total > pageSize || from > 0) && (
          <div class="buttons" id="pages">
            <span class="quiet">
              {count(Math.min(total, from + 1))}–{count(Math.min(total, from + pageSize))} of {count(total)}
            </span>
            <Button name="previous" repeats disabled={from === 0} onClick={() => turnTo(from - pageSize)}>
              Previous
            </Button>
            <Button name="next" repeats disabled={from + pageSize >= total} onClick={() => turnTo(from + pageSize)}>
              Next
            </Button>
          </div>
        )}
      </div>
      <Behind held={held} />
      {!polled.data && <Pending polled={polled} />}
      <div class="card" id="tables" ref={held.list} hidden={!polled.data}>
        {held.layout.length === 0 ? (
          <Empty title={search ? "No table matches" : "No tables to show"} icon={search ? "search" : summary.kind}>
            {!search && <p>{problem ?? "This connector reports no tables at present."}</p>}
          </Empty>
        ) : (
          <table class="fixed">
            <thead>
              <tr>
                <th>Table</th>
                <th class="state">State</th>
                {caller.may_change && <th class="mend wide" aria-label="Remedy" />}
                <th class="number wide">Records/s</th>
                {isSource && <th class="number wide">Kafka behind</th>}
                <th class="number wide">Warehouse behind</th>
              </tr>
            </thead>
            <tbody>
              {held.layout.map((name) => {
                const table = byName.get(name);
                return (
                  <tr key={name} data-table={name}>
                    <th>
                      <a class="name clip" href={connectorLink(summary.name, "tables", name)} title={name}>
                        {name}
                      </a>
                      <p class="clip quiet">{table?.problem?.text ?? (table?.snapshot && snapshotText(table.snapshot))}</p>
                    </th>
                    <td>{table ? <TableBadge table={table} /> : <span class="quiet">Moved</span>}</td>
                    {caller.may_change && (
                      <td class="mend wide">{table?.problem?.remedy && <RemedyButton remedy={table.problem.remedy} />}</td>
                    )}
                    <td class="number wide">
                      <Value of={table?.rate} now={now} format={figure} />
                    </td>
                    {isSource && (
                      <td class="number wide">
                        <Value of={table?.lag_seconds} now={now} format={duration} />
                      </td>
                    )}
                    <td class="number wide">
                      <Value of={table?.freshness_seconds} now={now} format={duration} />
                    </td>
                  </tr>
                );
              })}
            </tbody>
          </table>
        )}
      </div>
      {problem && held.layout.length > 0 && (
        <div class="sticky">
          <Note health="unknown">{problem}</Note>
        </div>
      )}
    </div>
  );
}
