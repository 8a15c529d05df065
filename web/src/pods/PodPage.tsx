import { usePicture } from "../api/picture";
import type { Finding, Findings, PodGpu, Want, WhyPod } from "../api/types";
import { FindingsPanel } from "../findings/FindingsPanel";
import { WhyPanel } from "../jobs/WhyPanel";
import { NodeLink } from "../parts/links";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { Stats } from "../parts/Stats";
import { type Column, Table } from "../parts/Table";
import { IncidentsPanel } from "../repairs/Incidents";
import { href } from "../route";
import { amount, bytes, joined, NOTHING } from "../text";

const CARD_COLUMNS: Column<PodGpu>[] = [
  { title: "Container", cell: ({ container }) => container },
  { title: "Held", cell: ({ share }) => amount(share), isNumber: true },
  { title: "Memory", cell: ({ memory_bytes }) => !!memory_bytes && bytes(memory_bytes), isNumber: true },
  { title: "Model", cell: ({ model, mig_profile }) => joined([model ?? "unknown", mig_profile], " ") },
  { title: "Scheme", cell: ({ scheme }) => scheme },
  { title: "Card", cell: ({ uuid, pci_address }) => <code>{uuid ?? pci_address ?? "not known"}</code>, isLong: true },
];

const ROLES: Record<Want["role"], string> = {
  app: "",
  init: "an init container, which ends first",
  sidecar: "a sidecar",
};

const shareOf = ({ memory_bytes, memory_percent, cores_percent }: Want) =>
  joined(
    [
      !!memory_bytes && `${bytes(memory_bytes)} of memory`,
      !!memory_percent && `${amount(memory_percent)}% of the memory`,
      !!cores_percent && `${amount(cores_percent)}% of the compute`,
    ],
    ", ",
  );

const WANT_COLUMNS: Column<Want>[] = [
  { title: "Container", cell: ({ container, role }) => [container ?? NOTHING, <small>{ROLES[role]}</small>] },
  { title: "Count", cell: ({ count }) => amount(count), isNumber: true },
  { title: "Resource", cell: ({ resource }) => <code>{resource}</code> },
  { title: "Of each card", cell: shareOf },
  { title: "Scheme", cell: ({ scheme }) => scheme },
];

function distinct(findings: Finding[]) {
  const keyOf = ({ code, node, gpu, summary }: Finding) => JSON.stringify([code, node, gpu, summary]);
  return [...new Map(findings.map((finding) => [keyOf(finding), finding])).values()];
}

function statsOf({ phase, workload, node, share, wanted, job }: WhyPod) {
  const owner = job && job.kind !== "Pod" && (
    <a href={href(["jobs", job.namespace, job.kind, job.name])}>{`${job.kind}/${job.name}`}</a>
  );
  const status = { label: "Status", value: phase ?? NOTHING, detail: owner ? owner : workload };
  if (node) {
    const place = { label: "Node", value: <NodeLink name={node} />, isText: true };
    return [status, { label: "Cards held", value: share === null ? "not known" : amount(share) }, place];
  }
  return [status, { label: "Wants", value: wanted?.summary ?? "no GPU", isText: true }];
}

function Explanation({ pod, findings }: { pod: WhyPod; findings: Findings }) {
  const found = distinct([...pod.findings, ...findings.findings]);
  return (
    <>
      <Stats items={statsOf(pod)} />
      <WhyPanel why={pod} name={pod.pod} />
      {found.length > 0 && <FindingsPanel findings={found} unchecked={[]} />}
      {pod.node ? (
        <Panel title="Cards">
          <Table name="Cards" columns={CARD_COLUMNS} rows={pod.gpus} empty="It holds none." />
        </Panel>
      ) : (
        <Panel title="Requests">
          <Table name="Requests" columns={WANT_COLUMNS} rows={pod.wants} empty="It asks for no GPU." />
        </Panel>
      )}
    </>
  );
}

export function PodPage({ namespace, name }: { namespace: string; name: string }) {
  const selection = { namespace, pod: name };
  const picture = usePicture<{ "why-pod": WhyPod; findings: Findings }>(["why-pod", "findings"], selection);
  return (
    <>
      <h1>
        <a href={href(["pods"], { namespace })}>{namespace}</a>/{name}
      </h1>
      <Loaded from={picture}>{(value) => <Explanation pod={value["why-pod"]} findings={value.findings} />}</Loaded>
      <IncidentsPanel about={{ namespace, name }} isQuiet />
    </>
  );
}
