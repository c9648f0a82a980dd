import { usePoll } from "../../api/poll";
import { type Connector, PlotsPath, type Task, type TaskError } from "../../api/types";
import { connectorLink } from "../../lib/address";
import { clock, count, duration, figure, plural } from "../../lib/format";
import { Badge, Card, Note, ProblemNote, SnapshotBar, Value } from "../../ui/parts";
import { Plot } from "../../ui/Plot";

export function Status({ connector: { summary, tasks, errors, related, now, caller } }: { connector: Connector }) {
  const plots = usePoll(PlotsPath, { connector: summary.name }, 5);
  return (
    <>
      {summary.problems.map((problem) => (
        <ProblemNote problem={problem} mayChange={caller.may_change} />
      ))}
      {summary.snapshot && (
        <div class="card">
          <SnapshotBar snapshot={summary.snapshot} />
        </div>
      )}
      {plots.failure && !plots.data && <Note health="unknown">{plots.failure.message}</Note>}
      <div class="pair">
        <Plot title="Records a second" plots={plots.data} of="rate" format={figure}>
          <Value of={summary.rate} now={now} format={figure} />
        </Plot>
        <Plot
          title={summary.kind === "source" ? "Behind its server" : "Oldest record not landed"}
          plots={plots.data}
          of="lag_seconds"
          format={duration}
        >
          <Value of={summary.lag_seconds} now={now} format={duration} />
          {summary.lag_records && (
            <small>
              {" "}
              · <Value of={summary.lag_records} now={now} format={figure} /> records to read
            </small>
          )}
        </Plot>
      </div>
      <Tasks tasks={tasks} now={now} />
      <Errors errors={errors} />
      {related.length > 0 && (
        <Card title={summary.kind === "source" ? "Read by" : "Reads from"}>
          <p class="body links">
            {related.map((name) => (
              <a key={name} href={connectorLink(name)}>
                {name}
              </a>
            ))}
          </p>
        </Card>
      )}
    </>
  );
}

const Tasks = ({ tasks, now }: { tasks: Task[]; now: string }) => (
  <Card title="Tasks">
    {tasks.length === 0 ? (
      <p class="body quiet">It has no tasks.</p>
    ) : (
      <table>
        <thead>
          <tr>
            <th>Task</th>
            <th>State</th>
            <th>Worker</th>
            <th class="number wide">Records/s</th>
            <th class="number wide">Behind</th>
          </tr>
        </thead>
        {tasks.map((task) => (
          <tbody key={task.id}>
            <tr>
              <th>{task.id}</th>
              <td title={`Last reported as ${task.state}`}>
                <Badge health={task.health} />
              </td>
              <td>{task.worker ?? <span class="quiet">none</span>}</td>
              <td class="number wide">
                <Value of={task.rate} now={now} format={figure} />
              </td>
              <td class="number wide">
                <Value of={task.lag_seconds} now={now} format={duration} />
              </td>
            </tr>
            {task.trace && (
              <tr class="continued">
                <td colSpan={5}>
                  <details>
                    <summary>Trace</summary>
                    <pre>{task.trace}</pre>
                  </details>
                </td>
              </tr>
            )}
          </tbody>
        ))}
      </table>
    )}
  </Card>
);

const Errors = ({ errors }: { errors: TaskError[] }) => (
  <Card title="Recent errors" aside={errors.length > 0 && <span class="quiet">{plural(errors.length, "error")}</span>}>
    {errors.length === 0 && <p class="body quiet">No recent errors.</p>}
    <ol class="events">
      {errors.map((error) => (
        <li>
          <time>{clock(error.at)}</time>
          <div>
            <p class="lines">{error.text}</p>
            <p class="quiet">
              Task {error.task}
              {error.count > 1 && `, ${count(error.count)} times in a row`}
            </p>
          </div>
        </li>
      ))}
    </ol>
  </Card>
);
