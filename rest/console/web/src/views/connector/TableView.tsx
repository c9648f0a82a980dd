import { usePoll } from "../../api/poll";
import { type Connector, MaxTables, type Origin, TablePath, TablesPath } from "../../api/types";
import { connectorLink } from "../../lib/address";
import { clock, duration, figure } from "../../lib/format";
import { ActionButton, Button } from "../../ui/Button";
import { Card, Note, Pending, ProblemNote, SnapshotBar, Value } from "../../ui/parts";
import { TableBadge } from "./Tables";

export function TableView({ connector: { summary, caller }, name }: { connector: Connector; name: string }) {
  const polled = usePoll(TablesPath, { connector: summary.name, q: name, limit: `${MaxTables}` }, 3);
  if (!polled.data) return <Pending polled={polled} />;
  const { tables, now, problem } = polled.data;
  const table = tables.find((t) => t.name === name);
  const isSource = summary.kind === "source";
  const figures = [
    ["Records a second", table?.rate, figure] as const,
    ...(isSource ? [["Kafka is behind by", table?.lag_seconds, duration] as const] : []),
    ["The warehouse is behind by", table?.freshness_seconds, duration] as const,
  ];
  return (
    <>
      <div class="toolbar" id="table">
        <div class="title">
          <h2 class="clip large" title={name}>
            {name}
          </h2>
          {table && <TableBadge table={table} />}
        </div>
        {table && isSource && caller.may_change && (
          <ActionButton
            icon="restart"
            request={{
              title: `Reload ${name}`,
              effect: "The source reads the whole table again, and sends every row to all who read its topic.",
              action: { kind: "reload", connector: summary.name, version: summary.version, tables: [name] },
            }}
          >
            Reload
          </ActionButton>
        )}
      </div>
      {(problem || !table) && <Note health="unknown">{problem ?? `${summary.name} reports no such table.`}</Note>}
      {table?.problem && <ProblemNote problem={table.problem} mayChange={caller.may_change} />}
      {table?.snapshot && (
        <div class="card">
          <SnapshotBar snapshot={table.snapshot} />
        </div>
      )}
      <dl class="card figures">
        {figures.map(([label, value, format]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <Value of={value} now={now} format={format} />
            </dd>
          </div>
        ))}
      </dl>
      {isSource ? <Columns connector={summary.name} table={name} /> : <Origins origins={table?.origins ?? []} />}
    </>
  );
}

const Origins = ({ origins }: { origins: Origin[] }) => (
  <Card title="Comes from">
    <p class="body links">
      {origins.length === 0 && <span class="quiet">The sink does not know which tables feed this one.</span>}
      {origins.map(({ connector, table }) => (
        <a href={connectorLink(connector, "tables", table)}>
          {table} <span class="quiet">in {connector}</span>
        </a>
      ))}
    </p>
  </Card>
);

function Columns({ connector, table }: Origin) {
  // The worker logs in to the source's server for this, so it is not asked again and again.
  const polled = usePoll(TablePath, { connector, table }, Infinity);
  if (!polled.data) return <Pending polled={polled} />;
  const { columns, history, now } = polled.data;
  const asOf = (
    <span class="title quiet">
      as of {clock(now)} <Button class="bare" icon="restart" label="Read the columns again" onClick={polled.askAgain} />
    </span>
  );
  return (
    <>
      {polled.failure && <Pending polled={polled} />}
      <div class="pair">
        <Card title="Columns" aside={asOf}>
          <table class="dense">
            <tbody>
              {columns.map((column) => (
                <tr key={column.name}>
                  <th>
                    {column.name} {column.in_key && <span class="tag">key</span>} {column.masked && <span class="tag">masked</span>}
                    {column.comment && <p class="quiet">{column.comment}</p>}
                  </th>
                  <td>
                    <code>{column.type}</code> {column.not_null && <span class="quiet">not null</span>}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </Card>
        <Card title="History">
          <ol class="events">
            {history.map(({ at, position, changes }, i) => (
              <li>
                <time>{at ? clock(at) : "—"}</time>
                <div>
                  {i === history.length - 1 && <p>First known definition</p>}
                  {changes.map((change) => (
                    <p>{change}</p>
                  ))}
                  <p class="quiet">{position}</p>
                </div>
              </li>
            ))}
          </ol>
        </Card>
      </div>
    </>
  );
}
