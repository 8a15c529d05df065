import { amend, amended, type Route } from "../route";

interface ChoiceProps {
  label: string;
  /** The parameter of the route that holds the choice. */
  name: string;
  /** Titles by value. */
  options: Record<string, string>;
  value: string;
}

export function Choice({ label, name, options, value }: ChoiceProps) {
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      <span aria-hidden="true">{label}</span>
      <div>
        {Object.entries(options).map(([option, title]) => (
          <label key={option}>
            <input
              type="radio"
              name={name}
              value={option}
              checked={option === value}
              onChange={() => amend({ [name]: option })}
            />
            <span>{title}</span>
          </label>
        ))}
      </div>
    </div>
  );
}

/** Those of the named parameters that are set, each as a link that clears it. */
export function Chips({ route, names }: { route: Route; names: string[] }) {
  const chip = (name: string) => (
    <a key={name} class="chip" href={amended(route, { [name]: "" })} title="Clear this filter">
      {name}: {route.parameters[name]} <span aria-hidden="true">×</span>
    </a>
  );
  return <>{names.filter((name) => route.parameters[name]).map(chip)}</>;
}
