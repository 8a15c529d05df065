import type { Verdict, Severity } from "../api/types";

/** Each has a shape or sign of its own, in styles/cells.css. */
export type Look = Verdict | Severity | "held" | "unplaced" | "idle" | "closed";

/** `fill` is the part of a held card that is drawn as taken. */
export function Cell({ look, fill = 1 }: { look: Look; fill?: number }) {
  // However small or large a share is, it must not look like none or all.
  const style = fill < 1 ? { "--fill": `${Math.round(Math.min(Math.max(fill, 0.15), 0.85) * 100)}%` } : undefined;
  return <i class={`cell ${look}`} style={style} />;
}

export const Mark = ({ state }: { state: Verdict | Severity }) => <i class={`cell mark ${state}`} aria-hidden="true" />;

export function Badge({ state, text }: { state: Verdict | Severity; text?: string }) {
  return (
    <span class="badge">
      <Mark state={state} />
      {text ?? state}
    </span>
  );
}
