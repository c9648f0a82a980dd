import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { Plots } from "../api/types";
import { clock } from "../lib/format";
import { ceiling, outline, type Series } from "../lib/plot";

export function Curve({ series, top = ceiling(series) }: { series: Series; top?: number }) {
  const { line, area } = outline(series, top);
  return (
    <svg class="curve" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="area" d={area} />
      <path class="stroke" d={line} />
    </svg>
  );
}

/** A connector that is younger than an hour gets a shorter axis, of at least this many points. */
export const sinceFirstKnown = (series: Series, fewest: number, known = series.findIndex((value) => value !== null)) =>
  series.slice(Math.max(0, Math.min(known, series.length - fewest)));

interface Props {
  title: string;
  /** The present value. */
  children: ComponentChildren;
  plots?: Plots;
  of: "rate" | "lag_seconds";
  format: (value: number) => string;
}

export function Plot({ title, children, plots, of, format }: Props) {
  const pointer = useSignal<number | undefined>(undefined);
  const all = plots?.[of] ?? [];
  // Both plots of a connector begin at the same time.
  const series = sinceFirstKnown(
    all,
    6,
    all.findIndex((_, i) => plots?.rate[i] != null || plots?.lag_seconds[i] != null),
  );
  const timeOf = (i: number) =>
    plots ? clock(Date.parse(plots.start) + (all.length - series.length + i) * plots.step_seconds * 1000) : "";
  const [top, last] = [ceiling(series), series.length - 1];
  const at = pointer.value === undefined ? undefined : Math.round(pointer.value * last);
  const pointed = at === undefined ? undefined : series[at];
  return (
    <figure class="card plot" data-plot={of}>
      <figcaption>
        <h2>{title}</h2>
        <b>{children}</b>
        {at !== undefined && (
          <span class="quiet">
            {pointed == null ? "unknown" : format(pointed)} at {timeOf(at)}
          </span>
        )}
      </figcaption>
      {series.some((value) => value !== null) ? (
        <div class="axes">
          <div class="y">
            {[top, top / 2, 0].map((value) => (
              <span>{format(value)}</span>
            ))}
          </div>
          <div
            class="canvas"
            onPointerMove={({ clientX, currentTarget }) => {
              const box = currentTarget.getBoundingClientRect();
              pointer.value = Math.min(1, Math.max(0, (clientX - box.left) / box.width));
            }}
            onPointerLeave={() => (pointer.value = undefined)}
          >
            <Curve series={series} top={top} />
            {at !== undefined && <i style={{ left: `${(100 * at) / last}%` }} />}
          </div>
          <div class="x">
            <span>{timeOf(0)}</span>
            <span>{timeOf(last)}</span>
          </div>
        </div>
      ) : (
        <p class="blank">{plots ? "Nothing is known of the last hour." : "Loading…"}</p>
      )}
    </figure>
  );
}
