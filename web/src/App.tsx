import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { type Age, ageOf, older } from "./api/age";
import { isRefusal } from "./api/client";
import { ReportAge } from "./api/picture";
import { EACH_SECOND, useResource } from "./api/resource";
import type { FleetMap } from "./api/types";
import { FindingsPage } from "./findings/FindingsPage";
import { FitPage } from "./fit/FitPage";
import { FleetPage } from "./fleet/FleetPage";
import { NodesPage } from "./fleet/NodesPage";
import { JobPage } from "./jobs/JobPage";
import { JobsPage } from "./jobs/JobsPage";
import { NodePage } from "./node/NodePage";
import { Freshness, Notices } from "./parts/Freshness";
import { Header } from "./parts/Header";
import { SignIn } from "./parts/SignIn";
import { DrainPage, RoomPage } from "./plan/PlanPage";
import { PodPage } from "./pods/PodPage";
import { PodsPage } from "./pods/PodsPage";
import { RepairsPage } from "./repairs/RepairsPage";
import { queryOf, type Route, useRoute } from "./route";
import { UsagePage } from "./usage/UsagePage";
import { restoreScroll } from "./visit";

/** A map of no node. It gives the source, its age and whose view this is, and is quick on a fleet of any size. */
const SOURCE = `map?${queryOf({ selector: "a,!a" })}`;

function View({ route, isOfOperator }: { route: Route; isOfOperator: boolean }) {
  const [view, first, second, third] = route.path;
  if (view === undefined) return <FleetPage route={route} />;
  if (view === "nodes") return first ? <NodePage route={route} name={first} /> : <NodesPage route={route} />;
  if (view === "pods" && first && second) return <PodPage namespace={first} name={second} />;
  if (view === "pods") return <PodsPage route={route} />;
  if (view === "jobs" && first && second && third) return <JobPage namespace={first} name={`${second}/${third}`} />;
  if (view === "jobs") return <JobsPage route={route} />;
  if (view === "plan" && first === "drain") return <DrainPage route={route} />;
  if (view === "plan" && first === "room" && third) return <RoomPage path={route.path.slice(2)} />;
  if (view === "usage") return <UsagePage route={route} />;
  if (view === "findings") return <FindingsPage route={route} />;
  if (view === "repairs") return <RepairsPage isOfOperator={isOfOperator} />;
  if (view === "fit") return <FitPage />;
  return (
    <p class="empty">
      There is no such view. <a href="#/">See the fleet.</a>
    </p>
  );
}

export function App() {
  const { route, visit } = useRoute();
  const source = useResource<FleetMap>(SOURCE, EACH_SECOND);
  const [pictureAge, setPictureAge] = useState<Age>({});
  const main = useRef<HTMLElement>(null);
  const isFirstView = useRef(true);
  const place = route.path.join("/");
  const refusal = source.failure && isRefusal(source.failure) ? source.failure : undefined;
  const age = older(ageOf(source, source.value?.stale), pictureAge);
  const isOfOperator = source.value?.tenant_of === null;
  // Preact skips a tree that it has seen before, so the view is not drawn again each time that the source answers.
  const view = useMemo(
    () => <View key={`${visit} ${route.path.join("/")}`} route={route} isOfOperator={isOfOperator} />,
    [route, visit, isOfOperator],
  );

  useLayoutEffect(() => {
    document.title = `${place || "fleet"} · gpumuster`;
    // The link that led here is gone, and has taken the focus with it.
    if (!isFirstView.current && document.activeElement === document.body) main.current?.focus({ preventScroll: true });
    isFirstView.current = false;
    return restoreScroll();
  }, [place, visit]);

  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Header route={route}>{!refusal && <Freshness source={source.value} age={age} />}</Header>
      {!refusal && <Notices source={source.value} age={age} />}
      <main ref={main} tabIndex={-1}>
        <ReportAge.Provider value={setPictureAge}>
          {refusal ? <SignIn refusal={refusal} onToken={source.refresh} /> : view}
        </ReportAge.Provider>
      </main>
    </>
  );
}
