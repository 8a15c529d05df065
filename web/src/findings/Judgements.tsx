import { useResource } from "../api/resource";
import type { Audit, Health } from "../api/types";
import { Badge } from "../parts/Cell";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { joined, search } from "../text";
import { type AnyFinding, FindingList } from "./FindingList";
import { NotChecked } from "./NotChecked";

const wordsOf = (one: AnyFinding) =>
  joined([
    one.severity,
    one.code,
    one.node,
    one.gpu,
    one.pci_address,
    one.namespace,
    one.pod,
    one.summary,
    ...one.evidence,
  ]);

function JudgementPanel(props: { title: string; question: string; route: string; query: string }) {
  const judgement = useResource<Health | Audit>(props.route);
  const tools = (
    <>
      <span class="quiet">{props.question}</span>
      <span class="last">{judgement.value && <Badge state={judgement.value.verdict} />}</span>
    </>
  );
  return (
    <Panel title={props.title} tools={tools}>
      <Loaded from={judgement}>
        {({ findings, unchecked }) => {
          const found = search(findings, props.query, wordsOf);
          return (
            <>
              {found.length === 0 && (
                <p class="empty">{findings.length > 0 ? "No finding matches." : "No findings."}</p>
              )}
              <FindingList findings={found} />
              <NotChecked checks={unchecked} />
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

/** Health and the audit side by side, of one node or of all. */
export function Judgements({ node, query = "" }: { node?: string; query?: string }) {
  const scope = node ? `?node=${encodeURIComponent(node)}` : "";
  return (
    <div class="halves">
      <JudgementPanel title="Health" question="Is the hardware well?" route={`health${scope}`} query={query} />
      <JudgementPanel title="Audit" question="Do the cluster's systems agree?" route={`audit${scope}`} query={query} />
    </div>
  );
}
