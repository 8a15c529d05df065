import { useEffect, useRef } from "preact/hooks";

import { needsToken } from "./api/client";
import { LIVE, useResource } from "./api/resource";
import type { FleetMap } from "./api/types";
import { FindingsPage } from "./findings/FindingsPage";
import { FitPage } from "./fit/FitPage";
import { FleetPage } from "./fleet/FleetPage";
import { NodePage } from "./node/NodePage";
import { Freshness, OldDataNotice } from "./parts/Freshness";
import { Header } from "./parts/Header";
import { Outage } from "./parts/Loaded";
import { SignIn } from "./parts/SignIn";
import { PodPage } from "./pods/PodPage";
import { PodsPage } from "./pods/PodsPage";
import { type Route, useRoute } from "./route";

function View({ route, map }: { route: Route; map: FleetMap }) {
  const [view, first, second] = route.path;
  if (view === undefined) return <FleetPage route={route} map={map} />;
  if (view === "nodes" && first) return <NodePage route={route} name={first} map={map} />;
  if (view === "pods" && first && second) return <PodPage namespace={first} name={second} />;
  if (view === "pods") return <PodsPage route={route} />;
  if (view === "findings") return <FindingsPage route={route} />;
  if (view === "fit") return <FitPage />;
  return (
    <p class="empty">
      There is no such view. <a href="#/">See the fleet.</a>
    </p>
  );
}

export function App() {
  const route = useRoute();
  const map = useResource<FleetMap>("map", LIVE);
  const main = useRef<HTMLElement>(null);
  const place = route.path.join("/");
  const refusal = map.failure && needsToken(map.failure) ? map.failure : undefined;

  useEffect(() => {
    document.title = `${place || "fleet"} · gpumuster`;
    scrollTo(0, 0);
    // The link that led here is gone, and has taken the focus with it.
    if (main.current?.hasChildNodes() && document.activeElement === document.body)
      main.current.focus({ preventScroll: true });
  }, [place]);

  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Header route={route}>{!refusal && <Freshness map={map} />}</Header>
      {!refusal && <OldDataNotice map={map} />}
      <main ref={main} tabIndex={-1}>
        <Outage.Provider value={map.failure !== undefined}>
          {refusal ? (
            <SignIn refusal={refusal} onToken={map.refresh} />
          ) : (
            map.value && <View key={place} route={route} map={map.value} />
          )}
        </Outage.Provider>
      </main>
    </>
  );
}
