// Where each tile of the map lies, so that only those in sight need be drawn. Lengths are in CSS pixels.

import type { MapNode } from "../api/types";

export type Size = "large" | "small";

const CARDS_PER_LINE = 8;

// These agree with .tile in styles/fleet.css. `frame` is a tile's height without its lines of cells.
const METRICS = {
  large: { width: 216, gap: 10, frame: 62, line: 24 },
  small: { width: 100, gap: 4, frame: 4, line: 12 },
};

export interface Row {
  /** The index of its first node. */
  first: number;
  top: number;
  height: number;
}

export interface Layout {
  columns: number;
  rows: Row[];
  height: number;
}

export function layOut(nodes: MapNode[], width: number, size: Size): Layout {
  const { width: tileWidth, gap, frame, line } = METRICS[size];
  const columns = Math.max(1, Math.floor((width + gap) / (tileWidth + gap)));
  const rows: Row[] = [];
  let top = 0;
  for (let first = 0; first < nodes.length; first += columns) {
    const mostCards = Math.max(...nodes.slice(first, first + columns).map((node) => node.cards.length));
    const height = frame + line * Math.ceil(mostCards / CARDS_PER_LINE);
    rows.push({ first, top, height });
    top += height + gap;
  }
  return { columns, rows, height: Math.max(top - gap, 0) };
}

export const rowsBetween = (layout: Layout, top: number, bottom: number) =>
  layout.rows.filter((row) => row.top + row.height >= top && row.top <= bottom);
