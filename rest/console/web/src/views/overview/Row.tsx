import type { Summary } from "../../api/types";
import { connectorLink } from "../../lib/address";
import { count, duration, figure } from "../../lib/format";
import type { RowLayout } from "../../lib/layout";
import { PauseButton, RemedyButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { Badge, iconOf, problemTimes, SnapshotBar, Unknown, Value } from "../../ui/parts";
import { Curve, sinceFirstKnown } from "../../ui/Plot";

interface Props {
  layout: RowLayout;
  /** Absent if it was removed while the list was held. */
  connector?: Summary;
  now: string;
  mayChange: boolean;
}

/** Each part has a fixed height, and only the layout says which parts there are. */
export function Row({ layout: { name, hasProblem, hasSnapshot }, connector: c, now, mayChange }: Props) {
  const problem = c?.problems[0];
  return (
    <div class="row" data-connector={name}>
      <div class="line">
        <div class="who">
          <span class={`kind ${c?.kind ?? ""}`} title={c?.kind}>
            <Icon name={c?.kind ?? "close"} />
          </span>
          <div>
            <a class="name clip" href={connectorLink(name)} title={name}>
              {name}
            </a>
            <p class="clip">{c?.address ?? c?.class.split(".").at(-1)}</p>
          </div>
        </div>
        <div class="state">{c ? <Badge health={c.health} /> : <Badge health="stopped" label="Removed" />}</div>
        <div class="rate" data-label="records/s">
          {c?.recent_rates && c.recent_rates.filter((rate) => rate !== null).length > 1 && (
            <Curve series={sinceFirstKnown(c.recent_rates, 6)} />
          )}
          <Value of={c?.rate} now={now} format={figure} />
        </div>
        <div class="lag" data-label="behind">
          <Value of={c?.lag_seconds} now={now} format={duration} />
        </div>
        <div class="tables">{c?.tables ? <a href={connectorLink(name, "tables")}>{count(c.tables.all)}</a> : <Unknown />}</div>
        <div class="control">{c && mayChange && <PauseButton connector={c} compact />}</div>
      </div>
      {hasProblem && (
        <div class={`note brief ${problem?.health ?? "stopped"}`}>
          <Icon name={problem ? iconOf(problem.health) : "check"} />
          <a class="text" href={connectorLink(name)} tabIndex={-1}>
            {problem ? problem.text : "The problem is gone."} <span class="when">{problem && problemTimes(problem)}</span>
          </a>
          {c && c.problems.length > 1 && (
            <a class="more" href={connectorLink(name)}>
              More problems
            </a>
          )}
          {mayChange && problem?.remedy && <RemedyButton remedy={problem.remedy} />}
        </div>
      )}
      {hasSnapshot && (c?.snapshot ? <SnapshotBar snapshot={c.snapshot} /> : <div class="snapshot">No snapshot is under way.</div>)}
    </div>
  );
}
