import type { Health, Overview, WorkerState } from "../api/types";
import { count, mebibytes, plural } from "../lib/format";
import { Badge, ProblemNote, useTitle, Value } from "../ui/parts";

const states: Record<WorkerState, [Health, string]> = {
  answered: ["ok", "Answers"],
  no_figures: ["stopped", "Gives no figures"],
  silent: ["unknown", "Does not answer"],
};

export function Workers({ overview: { workers, problems, now, group, kafka_down, rebalancing } }: { overview: Overview }) {
  useTitle("Workers");
  return (
    <div class="stack live">
      <div class="heading">
        <div>
          <h1>Workers</h1>
          <p>
            {plural(workers.length, "worker")} in the group {group}
            {(kafka_down || rebalancing) && ", as last known"}
          </p>
        </div>
      </div>
      {problems.map((problem) => (
        <ProblemNote problem={problem} mayChange={false} />
      ))}
      <div class="card">
        <table>
          <thead>
            <tr>
              <th>Worker</th>
              <th>State</th>
              <th class="number wide">Tasks</th>
              <th class="number">Memory</th>
            </tr>
          </thead>
          <tbody>
            {workers.map((worker) => (
              <tr key={worker.id} data-worker={worker.id}>
                <th>
                  {worker.id} {worker.is_leader && <span class="tag">leader</span>}
                </th>
                <td>
                  <Badge health={states[worker.state][0]} label={states[worker.state][1]} />
                </td>
                <td class="number wide">{count(worker.tasks)}</td>
                <td class="number">
                  <Value of={worker.memory_bytes} now={now} format={mebibytes} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}
