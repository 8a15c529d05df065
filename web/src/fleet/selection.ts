// Which nodes the map shows, and in what order.

import type { MapNode } from "../api/types";
import { search } from "../text";
import { heldOn, remarkOn, WORST_FIRST } from "./cells";

export type Order = "name" | "worst" | "idlest";

const byName = new Intl.Collator("en", { numeric: true });

export function sorted(nodes: MapNode[], order: Order) {
  const rankOf = (node: MapNode) => {
    if (order === "idlest") return heldOn(node) - node.cards.length;
    if (order === "name") return 0;
    return WORST_FIRST.findIndex(
      (health) => node.health === health || node.cards.some((card) => card.health === health),
    );
  };
  return nodes
    .map((node) => ({ node, rank: rankOf(node) }))
    .sort((a, b) => a.rank - b.rank || byName.compare(a.node.name, b.node.name))
    .map(({ node }) => node);
}

function wordsOf(node: MapNode) {
  const words = new Set([node.name, node.health, remarkOn(node), ...node.namespaces]);
  for (const card of node.cards) words.add(card.model).add(card.health);
  return [...words].join(" ");
}

/** An empty model or namespace stands for any. */
export function narrowed(nodes: MapNode[], query: string, model: string, namespace: string) {
  const isWanted = (node: MapNode) =>
    (!model || node.cards.some((card) => card.model === model)) && (!namespace || node.namespaces.includes(namespace));
  return search(nodes.filter(isWanted), query, wordsOf);
}
