// The small pieces that several views show.
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Polled } from "../api/poll";
import type { Figure, Health, Problem, Snapshot } from "../api/types";
import { clock, count, duration, figure } from "../lib/format";
import { healthLabels, troubles } from "../lib/health";
import { Button, RemedyButton } from "./Button";
import { Icon, type IconName } from "./Icon";

export const Badge = ({ health, label }: { health: Health; label?: string }) => (
  <span class={`badge ${health}`}>{label ?? healthLabels[health]}</span>
);

export const Unknown = () => (
  <span class="no-value" role="img" aria-label="unknown" title="Unknown">
    —
  </span>
);

const oldAfterMillis = 30_000;

/** `now` is the worker's time, so the browser's clock does not matter. */
export function Value({ of, now, format }: { of?: Figure; now: string; format: (value: number) => string }) {
  if (!of) return <Unknown />;
  const isOld = Date.parse(now) - Date.parse(of.at) > oldAfterMillis;
  return (
    <span class={isOld ? "value old" : "value"} title={`As of ${clock(of.at)}`}>
      {format(of.value)}
      {isOld && <small> at {clock(of.at)}</small>}
    </span>
  );
}

export const iconOf = (health: Health): IconName => (troubles.includes(health) ? "alert" : "info");

export const Note = ({ health, children, action }: { health: Health; children: ComponentChildren; action?: ComponentChildren }) => (
  <div class={`note ${health}`} role={health === "failed" ? "alert" : undefined}>
    <Icon name={iconOf(health)} />
    <div class="text">{children}</div>
    {action}
  </div>
);

export const problemTimes = ({ since, until }: Problem) =>
  [since && `since ${clock(since)}`, until && `until ${clock(until)}`].filter(Boolean).join(", ");

export const ProblemNote = ({ problem, mayChange }: { problem: Problem; mayChange: boolean }) => (
  // A problem that does no harm is still no success, so it is not green.
  <Note
    health={problem.health === "ok" ? "starting" : problem.health}
    action={mayChange && problem.remedy && <RemedyButton remedy={problem.remedy} />}
  >
    {problem.text} <span class="when">{problemTimes(problem)}</span>
  </Note>
);

export function snapshotText(s: Snapshot): string {
  return [
    s.paused ? "paused" : s.seconds_left !== undefined && `${duration(s.seconds_left)} left`,
    s.tables > 1 && `${count(s.tables_done)} of ${count(s.tables)} tables`,
    s.rows === undefined ? `${figure(s.rows_done)} rows` : `${figure(s.rows_done)} of about ${figure(s.rows)} rows`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export const SnapshotBar = ({ snapshot }: { snapshot: Snapshot }) => (
  <div class={snapshot.paused ? "snapshot halted" : "snapshot"}>
    <b>Snapshot</b>
    {!!snapshot.rows && <progress max={snapshot.rows} value={snapshot.rows_done} aria-label="Rows read" />}
    <span class="clip">{snapshotText(snapshot)}</span>
  </div>
);

export const Empty = ({ title, icon, children }: { title: string; icon?: IconName; children?: ComponentChildren }) => (
  <div class="empty">
    {icon && <Icon name={icon} />}
    <h2>{title}</h2>
    {children}
  </div>
);

export const Card = ({ title, aside, children }: { title: string; aside?: ComponentChildren; children: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

/** Stands in for an answer that has not come. */
export const Pending = ({ polled: { failure, askAgain } }: { polled: Polled<unknown> }) =>
  failure ? (
    <Note
      health="failed"
      action={
        <Button class="small" onClick={askAgain}>
          Ask again
        </Button>
      }
    >
      {failure.message}
    </Note>
  ) : (
    <p class="loading">Loading…</p>
  );

export function Search({ value, label, onInput }: { value: string; label: string; onInput: (value: string) => void }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input type="search" value={value} placeholder={label} aria-label={label} onInput={(event) => onInput(event.currentTarget.value)} />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}

export function Choice<T extends string>(props: {
  label: string;
  value: T;
  options: [T, ComponentChildren][];
  onChange: (value: T) => void;
}) {
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <button key={value} type="button" value={value} aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** Offers the layout that `useHeld` holds back. It floats, so it moves nothing. */
export const Behind = ({ held }: { held: { isBehind: boolean; release: () => void } }) =>
  held.isBehind ? (
    <div class="behind">
      <Button name="release" class="small primary" icon="restart" onClick={held.release}>
        The list has changed. Show it
      </Button>
    </div>
  ) : null;

export function useTitle(title: string) {
  useEffect(() => void (document.title = `${title} · Millrace`), [title]);
}

/** Lets the arrow keys move from the search box through the rows' links. */
export function moveByArrows(event: KeyboardEvent & { currentTarget: HTMLElement }) {
  const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
  const stops = step ? [...event.currentTarget.querySelectorAll<HTMLElement>("input[type=search], a.name")] : [];
  const at = stops.findIndex((stop) => stop === event.target);
  if (at < 0) return;
  event.preventDefault();
  stops[at + step]?.focus();
}
