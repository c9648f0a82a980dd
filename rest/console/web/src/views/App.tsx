import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { toast, unsaved } from "../api/actions";
import { outOfDate, usePoll } from "../api/poll";
import { type Overview, OverviewPath, type Problem } from "../api/types";
import { address, link } from "../lib/address";
import { clock } from "../lib/format";
import { connectorsOf } from "../lib/health";
import { ActionDialog } from "../ui/ActionDialog";
import { Icon } from "../ui/Icon";
import { Empty, iconOf, Note, Pending, problemTimes } from "../ui/parts";
import { ConnectorView } from "./connector/ConnectorView";
import { EditConnector, NewConnector } from "./editor/Editor";
import { OverviewView } from "./overview/OverviewView";
import { NewPipeline } from "./setup/NewPipeline";
import { Workers } from "./Workers";

export function App() {
  const { path } = address.value;
  const polled = usePoll(OverviewPath, {}, path.length === 0 ? 2 : 4);
  const overview = polled.data;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    // The link that led here is gone, so the keyboard goes on from the new view.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [link(...path)]);

  return (
    <div class={outOfDate.value ? "app out-of-date" : "app"}>
      <TopBar overview={overview} section={path[0]} />
      <main ref={main} tabIndex={-1}>
        {overview?.warning && <Note health="warning">{overview.warning}</Note>}
        {overview ? <View path={path} overview={overview} /> : <Pending polled={polled} />}
      </main>
      <div class="floating">
        <Toast />
        <Alerts problems={overview && !polled.isOutOfDate ? overview.problems : []} />
      </div>
      <ActionDialog />
    </div>
  );
}

function View({ path: [section, name, ...below], overview }: { path: string[]; overview: Overview }) {
  // Without this, a view that cannot be drawn would go on showing its last figures.
  const [error, forget] = useErrorBoundary((error) => console.error(error));
  useEffect(() => void (error && forget()), [overview]);
  if (error)
    return (
      <Note health="failed">The console cannot show this view. If the workers have been upgraded, reload the page. {String(error)}</Note>
    );
  const changes = section === "new-pipeline" || section === "new-connector" || below[0] === "edit";
  if (changes && !overview.caller.may_change) return <Empty title="You may only read">Log in as an admin to make changes.</Empty>;
  if (section === undefined) return <OverviewView overview={overview} />;
  if (section === "workers") return <Workers overview={overview} />;
  if (section === "new-pipeline") return <NewPipeline taken={connectorsOf(overview).map((c) => c.name)} />;
  if (section === "new-connector") return <NewConnector />;
  if (section === "connectors" && name !== undefined) {
    return changes ? <EditConnector key={name} name={name} /> : <ConnectorView key={name} name={name} below={below} />;
  }
  return (
    <Empty title="There is no such page" icon="unknown">
      <a href={link()}>Go to the pipelines</a>
    </Empty>
  );
}

function TopBar({ overview, section }: { overview?: Overview; section?: string }) {
  const caller = overview?.caller;
  return (
    <header class="top">
      <div>
        <a class="brand" href={link()} aria-label="Millrace">
          <img src="page/icon.svg" alt="" />
          <span>Millrace</span>
        </a>
        <nav aria-label="Views">
          <a href={link()} aria-current={section === "workers" ? undefined : "page"}>
            Pipelines
          </a>
          <a href={link("workers")} aria-current={section === "workers" ? "page" : undefined}>
            Workers
          </a>
        </nav>
        {overview && (
          <p class="session">
            <span class="wide clip" title="The workers' group.id">
              {overview.group}
            </span>
            {caller?.user && <span class="wide clip">{caller.user}</span>}
            {!caller?.may_change && <span>read-only</span>}
            <span class="pulse">{outOfDate.value ? "Out of date" : "Live"}</span>
          </p>
        )}
      </div>
    </header>
  );
}

/** They float at the window's edge, where they are always in sight and move no row. */
function Alerts({ problems }: { problems: Problem[] }) {
  const lapse = outOfDate.value;

  return (
    <div id="alerts" role="alert">
      {unsaved.value && (
        <p class="alert failed">
          <Icon name="alert" />
          <span>
            {unsaved.value.text} <a href={unsaved.value.link}>Back to your changes</a>
          </span>
        </p>
      )}
      {lapse && (
        <p class="alert unknown">
          <Icon name="alert" />
          <span>
            <b>Out of date since {clock(lapse.since)}.</b> {lapse.reason}
          </span>
        </p>
      )}
      {problems.slice(0, 2).map((problem, i) => (
        <p class={`alert ${problem.health}`}>
          <Icon name={iconOf(problem.health)} />
          <span>
            {problem.text} <span class="when">{problemTimes(problem)}</span>{" "}
            {i === 1 && problems.length > 2 && <a href={link("workers")}>See all {problems.length} problems</a>}
          </span>
        </p>
      ))}
    </div>
  );
}

function Toast() {
  const shown = toast.value;
  useEffect(() => {
    const timer = setTimeout(() => (toast.value = undefined), 4000 + 40 * (shown?.text.length ?? 0));
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div id="toast" role="status">
      {shown && (
        <p class="alert">
          <Icon name="check" />
          <span>{shown.text}</span>
        </p>
      )}
    </div>
  );
}
