// Keeps what a view shows up to date, and tells when that has failed.
import { computed, signal, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { type Failure, failureOf, get, type Replies } from "./client";

/** How long an answer may take before what is shown counts as out of date. A worker waits a few seconds for a silent peer. */
const patienceMillis = 6000;

export interface Polled<T> {
  /** The latest answer. It stays when a later request fails, unless the thing is gone. */
  data?: T;
  failure?: Failure;
  isOutOfDate: boolean;
  askAgain: () => void;
  /** Whether the answer is still that to an earlier query. */
  loading: boolean;
}

interface Lapse {
  since: number;
  reason: string;
}

const lapses = signal(new Map<object, Lapse>());

/** The oldest of the answers on the page that could not be renewed. */
export const outOfDate = computed(() => [...lapses.value.values()].sort((a, b) => a.since - b.since)[0]);

function setLapse(poll: object, lapse?: Lapse) {
  const next = new Map(lapses.peek());
  if (lapse) next.set(poll, lapse);
  else if (!next.delete(poll)) return;
  lapses.value = next;
}

const wake = new EventTarget();

/** Has every poll that repeats ask at once. */
export const refresh = () => wake.dispatchEvent(new Event("wake"));
document.addEventListener("visibilitychange", refresh);

/** Asks again that many seconds after each answer. With Infinity, it asks again only on `askAgain`. */
export function usePoll<P extends keyof Replies>(path: P, query: Record<string, string>, seconds: number): Polled<Replies[P]> {
  const key = JSON.stringify(query);
  const state = useSignal<{ data?: Replies[P]; failure?: Failure; key?: string; answeredAt?: number }>({});

  const requests = useSignal(0);

  useEffect(() => () => setLapse(state), []);
  useEffect(() => {
    let request = new AbortController();
    let timer = 0;
    const cancel = () => {
      request.abort();
      clearTimeout(timer);
    };
    const lapse = (reason: string) => {
      const since = state.peek().answeredAt;
      if (since && seconds < Infinity) setLapse(state, { since, reason });
    };
    async function ask() {
      cancel();
      const { signal: cancelled } = (request = new AbortController());
      const age = Date.now() - (state.peek().answeredAt ?? Infinity);
      if (age > seconds * 1000 + patienceMillis && !document.hidden && !lapses.peek().has(state)) lapse("Asking the worker again.");
      timer = window.setTimeout(lapse, patienceMillis, "The worker does not answer.");
      try {
        const data = await get(path, query, cancelled);
        if (cancelled.aborted) return;
        state.value = { data, key, answeredAt: Date.now() };
        setLapse(state);
      } catch (error) {
        if (cancelled.aborted) return;
        const failure = failureOf(error);
        const isGone = failure.status === 404 && "connector" in query;
        state.value = isGone ? { failure, key } : { ...state.peek(), failure };
        if (isGone) setLapse(state);
        else lapse(failure.message);
      }
      clearTimeout(timer);
      // A tab that is hidden asks seldom, and only to keep its title true.
      if (seconds < Infinity) timer = window.setTimeout(ask, document.hidden ? 30_000 : seconds * 1000);
    }
    void ask();
    if (seconds < Infinity) wake.addEventListener("wake", ask);
    return () => {
      cancel();
      wake.removeEventListener("wake", ask);
    };
  }, [key, seconds, requests.value]);

  return {
    data: state.value.data,
    failure: state.value.failure,
    loading: state.value.key !== key,
    isOutOfDate: lapses.value.has(state),
    askAgain: () => requests.value++,
  };
}
