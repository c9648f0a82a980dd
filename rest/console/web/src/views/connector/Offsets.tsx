import { usePoll } from "../../api/poll";
import { type Connector, OffsetsPath } from "../../api/types";
import { ActionButton } from "../../ui/Button";
import { Card, Pending } from "../../ui/parts";

const Pairs = ({ values }: { values: Record<string, string> }) => (
  <dl class="pairs">
    {Object.entries(values).map(([key, value]) => (
      <div key={key}>
        <dt>{key}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export function Offsets({ connector: { summary, caller } }: { connector: Connector }) {
  const { name, version } = summary;
  const polled = usePoll(OffsetsPath, { connector: name }, 5);
  if (!polled.data) return <Pending polled={polled} />;
  const { offsets } = polled.data;
  const rewind = caller.may_change && offsets.length > 0 && (
    <ActionButton
      class="small"
      request={{
        title: `Rewind ${name}`,
        effect: "It delivers everything since that time again.",
        action: { kind: "rewind", connector: name, version },
      }}
    >
      Rewind…
    </ActionButton>
  );
  return (
    <Card title="Committed offsets" aside={rewind}>
      {offsets.length === 0 ? (
        <p class="body quiet">It has committed nothing yet.</p>
      ) : (
        <table>
          <thead>
            <tr>
              <th>Partition</th>
              <th>Offset</th>
            </tr>
          </thead>
          <tbody>
            {offsets.map(({ partition, offset }) => (
              <tr class="tall">
                <td>
                  <Pairs values={partition} />
                </td>
                <td>
                  <Pairs values={offset} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}
