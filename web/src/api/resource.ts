import { useEffect, useState } from "preact/hooks";

import { ask, type Failure, needsToken } from "./client";

export interface Resource<T> {
  /** The last good answer, which outlasts a failure. */
  value?: T;
  /** When the server last vouched for the value. */
  confirmedAt?: number;
  failure?: Failure;
  refresh: () => void;
}

/** The pause before the next request, given how long the last took, or null for none. Both are in milliseconds. */
export type Pace = (tookMs: number) => number | null;

// An answer takes longer on a larger fleet or a busier server, so pausing in proportion bounds the load of a tab.
export const LIVE: Pace = (tookMs) => Math.min(Math.max(1000, 5 * tookMs), 5000);
export const STEADY: Pace = (tookMs) => Math.min(Math.max(2000, 30 * tookMs), 30_000);
export const ONCE: Pace = () => null;

/** Each try with a bad token costs the API server a review. */
const REFUSED_PAUSE_MS = 30_000;

/** Follows a route while the component is mounted and the tab is visible. */
export function useResource<T>(route: string, pace: Pace = STEADY): Resource<T> {
  const [state, setState] = useState<Omit<Resource<T>, "refresh"> & { route: string }>({ route });
  const [round, setRound] = useState(0);

  useEffect(() => {
    const life = new AbortController();
    const { signal } = life;
    let tag: string | null = null;
    let timer: number | undefined;

    async function poll() {
      if (document.hidden) {
        document.addEventListener("visibilitychange", () => void poll(), { once: true, signal });
        return;
      }
      const started = performance.now();
      const answer = await ask<T>(route, { signal, tag });
      if (signal.aborted) return;
      if (answer.kind === "value") tag = answer.tag;
      setState((last) => {
        const kept = last.route === route ? last : { route };
        if (answer.kind === "failure") return { ...kept, failure: answer.failure };
        return { route, value: answer.kind === "value" ? answer.value : last.value, confirmedAt: Date.now() };
      });
      const pause = pace(performance.now() - started);
      const isRefused = answer.kind === "failure" && needsToken(answer.failure);
      if (pause !== null) timer = setTimeout(() => void poll(), isRefused ? REFUSED_PAUSE_MS : pause);
    }

    void poll();
    return () => {
      life.abort();
      clearTimeout(timer);
    };
  }, [route, pace, round]);

  return { ...(state.route === route ? state : {}), refresh: () => setRound((last) => last + 1) };
}
