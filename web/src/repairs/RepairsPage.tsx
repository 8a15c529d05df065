import { usePicture } from "../api/picture";
import type { NodeRepair, Repairs } from "../api/types";
import { Badge } from "../parts/Cell";
import { NodeLink } from "../parts/links";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { type Column, Table } from "../parts/Table";
import { counted, shortMoment } from "../text";
import { IncidentsPanel } from "./Incidents";

const COLUMNS: Column<NodeRepair>[] = [
  { title: "Node", cell: ({ node }) => <NodeLink name={node} /> },
  { title: "State", cell: ({ state }) => <Badge state={state === "active" ? "warning" : "failed"} text={state} /> },
  { title: "Step", cell: ({ step }) => step },
  { title: "Since", cell: ({ since }) => since && shortMoment(since) },
  { title: "Deadline", cell: ({ deadline }) => deadline && shortMoment(deadline) },
  { title: "Fault", cell: ({ fault }) => fault, isLong: true },
  { title: "Reason", cell: ({ reason }) => reason, isLong: true },
];

function policyOf({ level, at_once, in_total }: Repairs) {
  const bounds = at_once === null ? "" : `: ${counted(at_once, "node")} at once, and ${in_total ?? 0} in total`;
  return `The level of repair is ${level}${bounds}.`;
}

function RepairsPanel() {
  const picture = usePicture<{ repairs: Repairs }>(["repairs"], {});
  return (
    <Loaded from={picture}>
      {({ repairs }) => (
        <>
          {repairs.stopped && <p class="notice warning">Now {repairs.stopped}.</p>}
          <Panel title="Repairs" tools={<small>{policyOf(repairs)}</small>}>
            <Table
              name="Repairs"
              columns={COLUMNS}
              rows={repairs.repairs}
              keyOf={({ node }) => node}
              empty="No node is in repair, or is known to need one."
            />
          </Panel>
        </>
      )}
    </Loaded>
  );
}

/** A tenant sees only the incidents that hit their own pods. */
export function RepairsPage({ isOfOperator }: { isOfOperator: boolean }) {
  return (
    <>
      <h1>Repairs and incidents</h1>
      {isOfOperator && <RepairsPanel />}
      <IncidentsPanel about={{}} />
    </>
  );
}
