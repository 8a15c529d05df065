import type { Diagnostic, Severity } from "../api/types";
import { Badge } from "../parts/Cell";

interface Props {
  diagnostics?: Diagnostic[];
  severity: Severity;
  onLine: (line: number) => void;
}

export function Diagnostics({ diagnostics = [], severity, onLine }: Props) {
  return (
    <ul>
      {diagnostics.map(({ line, column, message, text, suggestion }, index) => (
        <li key={index} class="finding">
          <div class="about">
            <Badge state={severity} text={severity === "failed" ? "error" : severity} />
            <button onClick={() => onLine(line)}>
              Line {line}, column {column}
            </button>
          </div>
          <p class="summary">{message}</p>
          {text && <pre class="evidence">{text}</pre>}
          <p>
            <b>Next:</b> {suggestion}
          </p>
        </li>
      ))}
    </ul>
  );
}
