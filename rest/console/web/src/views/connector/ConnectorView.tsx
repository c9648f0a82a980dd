import { usePoll } from "../../api/poll";
import { type ActionKind, type Connector, ConnectorPath, type Summary } from "../../api/types";
import { connectorLink, link } from "../../lib/address";
import { count } from "../../lib/format";
import { ActionButton, PauseButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { Badge, Empty, Pending, useTitle } from "../../ui/parts";
import { Changes } from "./Changes";
import { Offsets } from "./Offsets";
import { Settings } from "./Settings";
import { Status } from "./Status";
import { TableView } from "./TableView";
import { Tables } from "./Tables";

export function ConnectorView({ name, below: [tab = "", table] }: { name: string; below: string[] }) {
  const polled = usePoll(ConnectorPath, { connector: name }, 2);
  useTitle(table ?? name);
  if (polled.failure?.status === 404) {
    return (
      <Empty title={`There is no connector ${name}`} icon="unknown">
        <p>It may have been removed.</p>
        <a href={link()}>Go to the pipelines</a>
      </Empty>
    );
  }
  if (!polled.data) return <Pending polled={polled} />;

  const connector = polled.data;
  const { summary } = connector;
  const tabs = [
    ["", "Status"],
    ["tables", "Tables", summary.tables?.all],
    ["offsets", "Offsets"],
    ["settings", "Settings"],
    ["changes", "Changes"],
  ] as const;
  return (
    <div class="stack">
      <div class="heading live" id="connector">
        <span class={`emblem kind ${summary.kind}`}>
          <Icon name={summary.kind} />
        </span>
        <div>
          <div class="title">
            <h1 class="clip" title={name}>
              {name}
            </h1>
            <Badge health={summary.health} />
          </div>
          <p class="clip">
            {summary.kind === "source" ? "Source" : "Sink"} · {summary.address ?? summary.class}
          </p>
        </div>
        {connector.caller.may_change && <Controls connector={summary} />}
      </div>
      <nav class="tabs" aria-label="About this connector">
        {tabs.map(([path, label, total]) => (
          <a key={path} href={path ? connectorLink(name, path) : connectorLink(name)} aria-current={path === tab ? "page" : undefined}>
            {label} {total !== undefined && <small class="wide">{count(total)}</small>}
          </a>
        ))}
      </nav>
      <div class="stack live">
        <Tab tab={tab} table={table} connector={connector} />
      </div>
    </div>
  );
}

function Tab({ tab, table, connector }: { tab: string; table?: string; connector: Connector }) {
  switch (tab) {
    case "tables":
      return table === undefined ? <Tables connector={connector} /> : <TableView key={table} connector={connector} name={table} />;
    case "offsets":
      return <Offsets connector={connector} />;
    case "settings":
      return <Settings config={connector.config} />;
    case "changes":
      return <Changes changes={connector.changes} />;
    default:
      return <Status connector={connector} />;
  }
}

function Controls({ connector }: { connector: Summary }) {
  const { name, version, target, kind } = connector;
  const request = (verb: string, kind: ActionKind, effect?: string) => ({
    title: `${verb} ${name}`,
    effect,
    action: { kind, connector: name, version },
  });
  const meanwhile =
    kind === "source" ? "Its server may purge changes that it has not read." : "Kafka may delete records that it has not read.";
  return (
    <div class="buttons">
      <PauseButton connector={connector} />
      <ActionButton icon="restart" disabled={target === "stopped"} request={request("Restart", "restart")}>
        Restart
      </ActionButton>
      <a class="button" href={connectorLink(name, "edit")}>
        <Icon name="edit" />
        Edit
      </a>
      <ActionButton
        disabled={target === "stopped"}
        request={request("Stop", "stop", `Its tasks end, and nothing flows until you resume it. ${meanwhile}`)}
      >
        Stop
      </ActionButton>
      <ActionButton
        class="wary"
        request={request(
          "Remove",
          "remove",
          "Its settings are deleted, and its tasks end. Its offsets, and all that it has written, stay.",
        )}
      >
        Remove
      </ActionButton>
    </div>
  );
}
