import { useMemo } from "preact/hooks";

import { useResource } from "../api/resource";
import type { Audit, Health } from "../api/types";
import { Place, worstFirst } from "../findings/FindingList";
import { Badge } from "../parts/Cell";
import { Panel } from "../parts/Panel";
import { href } from "../route";
import { counted, joined } from "../text";

const MOST_SHOWN = 5;

/** The worst findings of health and the audit, with a word on what they could not see. */
export function Attention() {
  const health = useResource<Health>("health");
  const audit = useResource<Audit>("audit");
  const findings = useMemo(
    () => worstFirst([health.value, audit.value].flatMap((one) => one?.findings ?? [])),
    [health.value, audit.value],
  );
  const grave = findings.filter((finding) => finding.severity !== "info");
  const unchecked = (health.value?.unchecked.length ?? 0) + (audit.value?.unchecked.length ?? 0);
  const isComplete = health.value && audit.value;

  const tools = (
    <>
      <span class="quiet">
        {joined([
          isComplete && counted(findings.length, "finding"),
          unchecked > 0 && `${counted(unchecked, "check")} not made`,
          health.failure && "health could not be read",
          audit.failure && "the audit could not be read",
        ])}
      </span>
      <a class="last" href={href(["findings"])}>
        All findings
      </a>
    </>
  );
  return (
    <Panel title="Needs attention" tools={tools}>
      {grave.length === 0 && (
        <p class="empty">{isComplete ? "The checks that were made found nothing." : "Not known yet."}</p>
      )}
      <ul class="attention">
        {grave.slice(0, MOST_SHOWN).map((finding, index) => (
          <li key={index}>
            <Badge state={finding.severity} />
            <span>
              <Place finding={finding} />
            </span>
            <span>{finding.summary}</span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
