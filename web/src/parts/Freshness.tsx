import { useEffect, useState } from "preact/hooks";

import type { Resource } from "../api/resource";
import type { FleetMap } from "../api/types";
import { duration, moment } from "../text";
import { Mark } from "./Cell";

/** Longer than the longest pause between two polls of the map. */
const OLD_AFTER_MS = 10_000;

function useNow() {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** Undefined while the picture is current, or the first is still on its way. */
function whyOld({ failure, confirmedAt }: Resource<FleetMap>, now: number) {
  return failure?.reason ?? (now - (confirmedAt ?? now) > OLD_AFTER_MS ? "gpumuster has not answered yet" : undefined);
}

export function Freshness({ map }: { map: Resource<FleetMap> }) {
  const isOld = whyOld(map, useNow()) !== undefined;
  if (!map.value) return <span class="freshness">Connecting…</span>;
  return (
    <span class="freshness" title={map.value.source}>
      <Mark state={isOld ? "warning" : map.value.taken_at ? "info" : "ok"} />
      <span>
        {isOld ? "Out of date with" : map.value.taken_at ? "Snapshot from" : "In step with"} <b>{map.value.source}</b>
      </span>
    </span>
  );
}

export function OldDataNotice({ map }: { map: Resource<FleetMap> }) {
  const now = useNow();
  const reason = whyOld(map, now);
  const takenAt = map.value?.taken_at;
  // The ages tick, and would be read out every second.
  const ago = (time: number) => <span aria-hidden="true">, {duration(now - time)} ago</span>;
  return (
    <div class="notices" role="status">
      {reason !== undefined && (
        <p class="notice warning">
          {map.confirmedAt ? (
            <>
              <b>This picture is old.</b> It was last confirmed on {moment(map.confirmedAt)}
              {ago(map.confirmedAt)}
            </>
          ) : (
            <b>There is no picture yet</b>
          )}
          : {reason}. The page keeps trying.
        </p>
      )}
      {takenAt && (
        <p class="notice info">
          <b>This is a snapshot.</b> It was taken on {moment(takenAt)}
          {ago(Date.parse(takenAt))}.
        </p>
      )}
    </div>
  );
}
