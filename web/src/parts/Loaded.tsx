import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";

import type { Resource } from "../api/resource";
import { moment } from "../text";

/** Whether the whole page is already marked as old. */
export const Outage = createContext(false);

/** Shows a resource's value, or why there is none. A value that could not be renewed is marked as old. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (value: T) => ComponentChildren }) {
  const isOutage = useContext(Outage);
  const { value, failure, confirmedAt = 0 } = from;
  if (value === undefined) return <p class="empty">{failure ? `Not available: ${failure.reason}` : "Loading…"}</p>;
  return (
    <>
      {failure && !isOutage && (
        <p class="notice warning">
          As of {moment(confirmedAt)}, and not renewed since: {failure.reason}
        </p>
      )}
      {children(value)}
    </>
  );
}
