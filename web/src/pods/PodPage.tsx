import { useResource } from "../api/resource";
import type { Pod, WhyPod } from "../api/types";
import { FindingList } from "../findings/FindingList";
import { NotChecked } from "../findings/NotChecked";
import { Reasons } from "../fit/FitAnswer";
import { NodeLink } from "../parts/links";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { Stats } from "../parts/Stats";
import { type Column, Table } from "../parts/Table";
import { amount, NOTHING } from "../text";
import { wantsOf } from "./wants";

const COLUMNS: Column<Pod["gpus"][number]>[] = [
  { title: "Container", cell: ({ container }) => container ?? NOTHING },
  { title: "Model", cell: ({ model }) => model ?? "unknown" },
  { title: "Card", cell: ({ uuid, pci_address }) => <code>{uuid ?? pci_address ?? "not known"}</code> },
  { title: "Scheme", cell: ({ scheme }) => scheme },
  { title: "Held", cell: ({ share }) => amount(share), isNumber: true },
];

function Explanation({ pod }: { pod: WhyPod }) {
  return (
    <>
      <Stats
        items={[
          { label: "Status", value: pod.phase ?? NOTHING, detail: pod.workload },
          { label: "Node", value: pod.node ? <NodeLink name={pod.node} /> : NOTHING },
          pod.node ? { label: "Cards held", value: amount(pod.share) } : { label: "Wants", value: wantsOf(pod) },
        ]}
      />
      <Panel title="Why">
        <div class="prose">
          <p class="summary">{pod.summary}</p>
          {pod.fit && <Reasons reasons={pod.fit.reasons} said={pod.summary} />}
          {pod.action && (
            <p>
              <b>Next:</b> {pod.action}
            </p>
          )}
          {pod.message && (
            <p>
              <b>The {pod.node ? "kubelet" : "scheduler"} says:</b> {pod.message}
            </p>
          )}
        </div>
        <FindingList findings={pod.findings} />
        <NotChecked checks={pod.fit?.unchecked ?? []} />
      </Panel>
      {pod.node && (
        <Panel title="Cards">
          <Table columns={COLUMNS} rows={pod.gpus} empty="It holds none." />
        </Panel>
      )}
    </>
  );
}

export function PodPage({ namespace, name }: { namespace: string; name: string }) {
  const pod = useResource<WhyPod>(`why/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`);
  return (
    <>
      <h1>
        {namespace}/{name}
      </h1>
      {pod.failure?.status === 404 ? (
        <p class="empty">{pod.failure.reason}</p>
      ) : (
        <Loaded from={pod}>{(value) => <Explanation pod={value} />}</Loaded>
      )}
    </>
  );
}
