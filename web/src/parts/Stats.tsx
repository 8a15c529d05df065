import type { ComponentChildren } from "preact";

interface Stat {
  label: string;
  value: ComponentChildren;
  detail?: ComponentChildren;
}

export function Stats({ items }: { items: Stat[] }) {
  return (
    <dl class="panel stats">
      {items.map(({ label, value, detail }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class="figure">{value}</dd>
          <dd class="quiet">{detail}</dd>
        </div>
      ))}
    </dl>
  );
}
