import { STEADY, useResource } from "../api/resource";
import type { Incident, Incidents } from "../api/types";
import { Badge } from "../parts/Cell";
import { NodeLink, SomeLinks } from "../parts/links";
import { Absent } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { type Column, Table } from "../parts/Table";
import { type Parameters, queryOf } from "../route";
import { moment } from "../text";

function endOf({ severity, ended, ended_by }: Incident) {
  if (severity !== "failed") return "";
  if (ended) return `${moment(ended)}, by ${ended_by ?? "an unknown cause"}`;
  return ended_by ?? <Badge state="failed" text="stands" />;
}

const COLUMNS: Column<Incident>[] = [
  { title: "Began", cell: ({ began, began_by }) => (began ? moment(began) : `by ${moment(began_by)}`) },
  { title: "Node", cell: ({ node }) => <NodeLink name={node} /> },
  { title: "Card", cell: ({ gpu, serial }) => gpu && [<code>{gpu}</code>, <small>{serial}</small>], isLong: true },
  { title: "Fault", cell: ({ summary }) => summary, isLong: true },
  { title: "Held by", cell: ({ pods }) => pods.length > 0 && <SomeLinks names={pods} /> },
  { title: "Perhaps by", cell: ({ possible_pods }) => possible_pods.length > 0 && <SomeLinks names={possible_pods} /> },
  { title: "Steps", cell: ({ steps }) => steps.map(({ step }) => step).join(", ") },
  { title: "Ended", cell: endOf },
];

/** With `isQuiet`, it shows nothing unless there is an incident. */
export function IncidentsPanel({ about, isQuiet }: { about: Parameters; isQuiet?: boolean }) {
  const answer = useResource<Incidents>(`incidents?${queryOf(about)}`, STEADY);
  const { value } = answer;
  if (isQuiet && !value?.incidents.length) return null;
  const since = value?.complete_since;
  return (
    <Panel title="Incidents">
      {value?.answer && <p class="notice warning">{value.answer}</p>}
      {value?.remarks && <p class="notice info">{value.remarks.join(" ")}</p>}
      {value && answer.failure && <p class="notice warning">This is out of date: {answer.failure.reason}</p>}
      {value ? (
        <Table
          name="Incidents"
          columns={COLUMNS}
          rows={value.incidents}
          empty={since ? `There has been none since ${moment(since)}.` : "No failure is known to stand."}
        />
      ) : (
        <Absent from={answer} />
      )}
    </Panel>
  );
}
