import { useResource } from "../api/resource";
import type { FleetMap, Usage } from "../api/types";
import type { Route } from "../route";
import { Attention } from "./Attention";
import { MapPanel } from "./MapPanel";
import { Summary } from "./Summary";
import { ModelTotals, NamespaceTotals } from "./Totals";

export function FleetPage({ route, map }: { route: Route; map: FleetMap }) {
  const byModel = useResource<Usage>("usage?by=model");
  const byNamespace = useResource<Usage>("usage?by=namespace");
  return (
    <>
      <h1 class="unseen">Fleet</h1>
      <Summary nodes={map.nodes} total={byModel.value?.total} />
      <div class="with-side">
        <div class="stack">
          <MapPanel route={route} nodes={map.nodes} />
          <Attention />
        </div>
        <div class="stack">
          <ModelTotals route={route} usage={byModel} nodes={map.nodes} />
          <NamespaceTotals route={route} usage={byNamespace} />
        </div>
      </div>
    </>
  );
}
