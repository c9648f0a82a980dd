export type Series = (number | null)[];

/** The least of 1, 2, 4, 6, 8 or 10 times a power of ten that no point is above. */
export function ceiling(series: Series): number {
  const most = Math.max(0, ...series.map((value) => value ?? 0)) || 1;
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([1, 2, 4, 6, 8].find((factor) => factor * power >= most) ?? 10);
}

/** SVG paths in a box of 100 by 100. Nothing is drawn across a gap. */
export function outline(series: Series, top: number): { line: string; area: string } {
  const x = (i: number) => ((100 * i) / Math.max(1, series.length - 1)).toFixed(2);
  let [line, area] = ["", ""];
  series.forEach((value, i) => {
    if (value === null) return;
    const point = `${x(i)} ${(100 - (100 * value) / top).toFixed(2)}`;
    const [isFirst, isLast] = [series[i - 1] == null, series[i + 1] == null];
    line += isFirst ? `M${point}h0` : `L${point}`;
    area += `${isFirst ? `M${x(i)} 100` : ""}L${point}${isLast ? "V100Z" : ""}`;
  });
  return { line, area };
}
