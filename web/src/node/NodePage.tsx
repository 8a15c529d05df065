import { usePicture, type Views } from "../api/picture";
import type { MapNode, NodeRow } from "../api/types";
import { FindingsPanel } from "../findings/FindingsPanel";
import { cellsOf, describe } from "../fleet/cells";
import { Badge, Cell } from "../parts/Cell";
import { Loaded } from "../parts/Loaded";
import { Stats } from "../parts/Stats";
import { IncidentsPanel } from "../repairs/Incidents";
import { href, type Route } from "../route";
import { amount, bytes, counted, moment } from "../text";
import { CardsPanel } from "./CardsPanel";
import { LabelsPanel } from "./LabelsPanel";
import { MigPanel } from "./MigPanel";

type Picture = Pick<Views, "map" | "nodes" | "gpus" | "findings">;

function NodeStats({ node, mapped }: { node: NodeRow; mapped?: MapNode }) {
  const { cpu_millicores: cpu, memory_bytes: memory, report } = node;
  return (
    <Stats
      items={[
        {
          label: "Held",
          value: amount(node.cards_held),
          detail: `of ${counted(node.cards, "card")}${node.cards_uncertain > 0 ? ", an uncertain count" : ""}`,
        },
        { label: "Free", value: amount(node.cards_free), detail: mapped?.closed },
        { label: "CPU requested", value: amount(cpu.requested / 1000), detail: `of ${amount(cpu.allocatable / 1000)}` },
        { label: "Memory requested", value: bytes(memory.requested), detail: `of ${bytes(memory.allocatable)}` },
        {
          label: "Daemon's report",
          value: report.status,
          detail: report.heartbeat && `heard ${moment(report.heartbeat)}`,
        },
      ]}
    />
  );
}

function Details({
  route,
  name,
  picture: { map, nodes, gpus, findings },
}: {
  route: Route;
  name: string;
  picture: Picture;
}) {
  const [node] = nodes.nodes;
  const [mapped] = map.nodes;
  return (
    <>
      {node && <NodeStats node={node} mapped={mapped} />}
      {node?.report.problems.map(({ section, reason, since }) => (
        <p key={section} class="notice warning">
          The daemon has not been able to read <b>{section}</b> since {moment(since)}: {reason}
        </p>
      ))}
      <FindingsPanel findings={findings.findings} unchecked={findings.unchecked} verdict={findings.verdict} />
      <CardsPanel node={name} answer={gpus} findings={findings.findings} />
      <IncidentsPanel about={{ name: `node/${name}` }} isQuiet />
      {mapped && <MigPanel node={mapped} />}
      {map.tenant_of === null && <LabelsPanel node={name} query={route.parameters.label ?? ""} />}
    </>
  );
}

export function NodePage({ route, name }: { route: Route; name: string }) {
  const picture = usePicture<Picture>(["map", "nodes", "gpus", "findings"], { node: name });
  const node = picture.value?.nodes.nodes[0];
  const mapped = picture.value?.map.nodes[0];
  return (
    <>
      <div class="title">
        <h1>{name}</h1>
        {mapped && (
          <span class="cells" role="img" aria-label={describe(mapped)}>
            {cellsOf(mapped, "use").map((cell, index) => (
              <Cell key={index} {...cell} />
            ))}
          </span>
        )}
        {node && !node.ready && <Badge state="failed" text="not ready" />}
        {node?.cordoned && <Badge state="warning" text="cordoned" />}
        {picture.value?.map.tenant_of === null && <a href={href(["plan", "drain"], { node: name })}>Plan a drain</a>}
      </div>
      {picture.failure?.status === 404 ? (
        <p class="empty">
          There is no such node. <a href="#/nodes">See the nodes.</a>
        </p>
      ) : (
        <Loaded from={picture}>{(value) => <Details route={route} name={name} picture={value} />}</Loaded>
      )}
    </>
  );
}
