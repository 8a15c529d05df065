import type { Route } from "../route";
import { Judgements } from "./Judgements";

export function FindingsPage({ route }: { route: Route }) {
  return (
    <>
      <h1>Findings</h1>
      <Judgements query={route.parameters.q} />
    </>
  );
}
