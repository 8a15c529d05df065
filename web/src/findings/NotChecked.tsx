import type { Unchecked } from "../api/types";
import { SomeLinks } from "../parts/links";

/** A fit's have no nodes. */
type OpenCheck = Omit<Unchecked, "nodes"> & { nodes?: string[] };

/** Checks that were left out for one reason, on the same nodes, share a line. */
function grouped(checks: OpenCheck[]) {
  const lines = new Map<string, OpenCheck>();
  for (const one of checks) {
    const key = JSON.stringify([one.reason, one.nodes]);
    const same = lines.get(key);
    lines.set(key, same ? { ...same, check: `${same.check}, ${one.check}` } : one);
  }
  return [...lines.values()];
}

export function NotChecked({ checks }: { checks: OpenCheck[] }) {
  if (checks.length === 0) return null;
  return (
    <div class="unchecked">
      <h3>Not checked</h3>
      <ul>
        {grouped(checks).map(({ check, reason, nodes = [] }, index) => (
          <li key={index}>
            <b>{check}</b>
            {nodes.length > 0 && " on "}
            <SomeLinks names={nodes} />: {reason}
          </li>
        ))}
      </ul>
    </div>
  );
}
