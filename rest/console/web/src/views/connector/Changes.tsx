import type { ActionKind, Change, Difference } from "../../api/types";
import { clock } from "../../lib/format";
import { Card } from "../../ui/parts";

const deeds: Record<string, string> = {
  create: "created it",
  edit: "edited it",
  set_offsets: "set its offsets",
  signal: "sent a signal",
  pause: "paused it",
  resume: "resumed it",
  restart: "restarted it",
  stop: "stopped it",
  remove: "removed it",
  reload: "asked for a reload",
  acknowledge: "acknowledged missed records",
  rewind: "rewound it",
  reset: "deleted its offsets",
} satisfies Record<ActionKind | "create" | "edit" | "set_offsets" | "signal", string>;

export const Differences = ({ differences }: { differences: Difference[] }) => (
  <ul class="differences">
    {differences.map(({ key, before, after }) => (
      <li key={key}>
        <b>{key}</b> {before !== undefined && <del>{before}</del>} {after !== undefined && <ins>{after}</ins>}
      </li>
    ))}
  </ul>
);

export const Changes = ({ changes }: { changes: Change[] }) => (
  <Card title="Who changed what">
    {changes.length === 0 && <p class="body quiet">No change is on record.</p>}
    <ol class="events">
      {changes.map((change) => (
        <li>
          <time>{clock(change.at)}</time>
          <div>
            <p>
              <b>{change.user ?? "Someone"}</b> {deeds[change.action] ?? change.action}
              {change.detail && `: ${change.detail}`} <span class="quiet">from {change.address}</span>
            </p>
            {change.differences && <Differences differences={change.differences} />}
          </div>
        </li>
      ))}
    </ol>
  </Card>
);
