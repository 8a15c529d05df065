import { useMemo } from "preact/hooks";

import type { MapNode } from "../api/types";
import { Cell, type Look } from "../parts/Cell";
import { Chips, Choice } from "../parts/filters";
import { Panel } from "../parts/Panel";
import { href, type Route } from "../route";
import { amount, counted } from "../text";
import type { Colouring } from "./cells";
import { Grid } from "./Grid";
import { narrowed, sorted } from "./selection";

/** With more nodes than this, tiles are small unless the viewer chooses otherwise. */
const MOST_LARGE_TILES = 120;

const LEGENDS: Record<Colouring, [title: string, look: Look, fill?: number][]> = {
  use: [
    ["Held", "held"],
    ["Held in part", "held", 0.5],
    ["Held, card not known", "unplaced"],
    ["Not held", "idle"],
    ["Node takes no pods", "closed"],
    ["Failed", "failed"],
  ],
  health: [
    ["Ok", "ok"],
    ["Warning", "warning"],
    ["Failed", "failed"],
    ["Unknown: no fresh evidence", "unknown"],
  ],
};

export function MapPanel({ route, nodes }: { route: Route; nodes: MapNode[] }) {
  const { q = "", model = "", namespace = "", ...chosen } = route.parameters;
  const colouring = chosen.colour === "health" ? "health" : "use";
  const order = chosen.order === "worst" || chosen.order === "idlest" ? chosen.order : "name";
  const ordered = useMemo(() => sorted(nodes, order), [nodes, order]);
  const shown = useMemo(() => narrowed(ordered, q, model, namespace), [ordered, q, model, namespace]);
  const fittingSize = shown.length > MOST_LARGE_TILES ? "small" : "large";
  const size = chosen.size === "large" || chosen.size === "small" ? chosen.size : fittingSize;

  const tools = (
    <>
      <span class="quiet" role="status">
        {shown.length < nodes.length && `${amount(shown.length)} of `}
        {counted(nodes.length, "node")}
      </span>
      <Chips route={route} names={["model", "namespace"]} />
      <div class="choices">
        <Choice label="Colour" name="colour" value={colouring} options={{ use: "Use", health: "Health" }} />
        <Choice label="Order" name="order" value={order} options={{ name: "Name", worst: "Worst", idlest: "Idlest" }} />
        <Choice label="Size" name="size" value={size} options={{ large: "Large", small: "Small" }} />
      </div>
    </>
  );
  return (
    <Panel title="Map" tools={tools}>
      {shown.length > 0 ? (
        <Grid nodes={shown} selection={[q, model, namespace, order].join("\n")} colouring={colouring} size={size} />
      ) : (
        <p class="empty" data-results>
          {nodes.length === 0 ? "No node has a GPU." : "No node matches."}{" "}
          {q && <a href={href(["pods"], { q })}>Search the pods instead.</a>}
        </p>
      )}
      <ul class="legend" aria-label="Legend">
        {LEGENDS[colouring].map(([title, look, fill]) => (
          <li key={title}>
            <Cell look={look} fill={fill} />
            {title}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
