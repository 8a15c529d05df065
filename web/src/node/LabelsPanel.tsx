import { ONCE, useResource } from "../api/resource";
import type { Label, WhyNode } from "../api/types";
import { Loaded } from "../parts/Loaded";
import { Panel } from "../parts/Panel";
import { type Column, Table } from "../parts/Table";
import { amend } from "../route";
import { joined, moment, NOTHING, search } from "../text";

const STATES: Record<string, string> = {
  pending: "would be written",
  untrue: "would be removed",
  kept: "left as it is",
  foreign: "not gpumuster's",
};

const COLUMNS: Column<Label>[] = [
  {
    title: "Key",
    cell: ({ kind, key }) => (
      <>
        <code>{key}</code>
        {kind !== "label" && <small>{kind}</small>}
      </>
    ),
  },
  {
    title: "Value",
    cell: ({ state, value, computed }) => (
      <code>{state === "pending" ? joined([value, computed], " → ") : (value ?? NOTHING)}</code>
    ),
  },
  { title: "State", cell: ({ state }) => <span class="whole">{STATES[state] ?? state}</span> },
  { title: "Why", cell: ({ reasons }) => reasons.map((reason, index) => <div key={index}>{reason}</div>) },
];

const wordsOf = (label: Label) => joined([label.key, label.value, label.computed, STATES[label.state], label.state]);

/** Each answer makes the server read the cluster afresh, so it is asked for once, and again only by hand. */
export function LabelsPanel({ node, query }: { node: string; query: string }) {
  const labels = useResource<WhyNode>(`why/${encodeURIComponent(node)}`, ONCE);
  const tools = (
    <>
      <span class="quiet">{labels.confirmedAt && `as read on ${moment(labels.confirmedAt)}`}</span>
      <input
        class="last"
        type="search"
        aria-label="Filter the labels"
        placeholder="Filter the labels"
        value={query}
        onInput={(event) => amend({ label: event.currentTarget.value })}
      />
      <button onClick={labels.refresh}>Read again</button>
    </>
  );
  return (
    <Panel title="Labels" tools={tools}>
      <Loaded from={labels}>
        {({ entries, problems }) => (
          <>
            {problems.map(({ message }) => (
              <p key={message} class="notice warning">
                {message}
              </p>
            ))}
            <Table columns={COLUMNS} rows={search(entries, query, wordsOf)} empty="No label to show." />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
