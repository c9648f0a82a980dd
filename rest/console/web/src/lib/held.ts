import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";

/** A touch screen does not tell where the finger is about to land. */
const isInUse = (list: HTMLElement) =>
  list.matches(":hover") ||
  list.querySelector(":focus-visible") !== null ||
  matchMedia("(any-hover: none) and (any-pointer: coarse)").matches;

/**
 * Holds a list's layout while the pointer or the keyboard is in it, so that a click meets the row that it was aimed at.
 * The rows still show current figures. A new `choice`, such as another filter, takes effect at once.
 */
export function useHeld<T extends unknown[]>(layout: T, choice: string) {
  const list = useRef<HTMLDivElement>(null);
  const held = useRef({ layout, choice });
  const releases = useSignal(0);
  const key = `${releases.value} ${choice}`;
  if (held.current.choice !== key || held.current.layout.length === 0 || !list.current || !isInUse(list.current)) {
    held.current = { layout, choice: key };
  }
  return {
    list,
    layout: held.current.layout,
    isBehind: JSON.stringify(layout) !== JSON.stringify(held.current.layout),
    release: () => releases.value++,
  };
}
