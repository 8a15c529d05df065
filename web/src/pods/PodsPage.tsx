import { useMemo } from "preact/hooks";

import { useResource } from "../api/resource";
import type { Pod } from "../api/types";
import { Choice } from "../parts/filters";
import { NodeLink, PodLink } from "../parts/links";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { type Column, Table } from "../parts/Table";
import type { Route } from "../route";
import { amount, bytes, counted, joined, NOTHING, search } from "../text";
import { wantsOf } from "./wants";

const modelsOf = (pod: Pod) => joined([...new Set(pod.gpus.map((gpu) => gpu.model))], ", ");

const COLUMNS: Column<Pod>[] = [
  { title: "Pod", cell: ({ namespace, pod }) => <PodLink namespace={namespace} pod={pod} /> },
  { title: "Workload", cell: ({ workload }) => workload ?? NOTHING },
  { title: "Node", cell: ({ node }) => (node ? <NodeLink name={node} /> : NOTHING) },
  { title: "Status", cell: ({ phase }) => phase ?? NOTHING },
  { title: "Held", cell: ({ node, share }) => (node ? amount(share) : NOTHING), isNumber: true },
  { title: "Memory", cell: ({ memory_bytes }) => (memory_bytes > 0 ? bytes(memory_bytes) : NOTHING), isNumber: true },
  { title: "Cards", cell: (pod) => (pod.node ? modelsOf(pod) : `wants ${wantsOf(pod)}`) },
];

const keyOf = (pod: Pod) => `${pod.namespace}/${pod.pod}`;

const wordsOf = (pod: Pod) =>
  joined([keyOf(pod), pod.workload, pod.node, pod.phase, ...pod.gpus.flatMap((gpu) => [gpu.model, gpu.uuid])]);

export function PodsPage({ route }: { route: Route }) {
  const { q = "", state } = route.parameters;
  const isWaiting = state === "waiting";
  const pods = useResource<{ pods: Pod[] }>(isWaiting ? "pending" : "pods");
  const found = useMemo(() => search(pods.value?.pods ?? [], q, wordsOf), [pods.value, q]);
  const tools = (
    <>
      <span class="quiet" role="status">
        {pods.value && counted(found.length, "pod")}
      </span>
      <div class="choices">
        <Choice
          label="Show"
          name="state"
          value={isWaiting ? "waiting" : ""}
          options={{ "": "All", waiting: "Waiting" }}
        />
      </div>
    </>
  );
  return (
    <>
      <h1>Pods</h1>
      <Panel title={isWaiting ? "Waiting for GPUs" : "Holding or waiting for GPUs"} tools={tools}>
        <div data-results>
          <Loaded from={pods}>
            {() => (
              <Table columns={COLUMNS} rows={found} keyOf={keyOf} empty={q ? "No pod matches." : "There are none."} />
            )}
          </Loaded>
        </div>
      </Panel>
    </>
  );
}
