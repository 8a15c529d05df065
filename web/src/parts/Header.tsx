import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { credentials, keepCredentials } from "../api/credentials";
import { amend, href, type Route } from "../route";

const TABS = [
  { label: "Fleet", path: [] },
  { label: "Nodes", path: ["nodes"] },
  { label: "Pods", path: ["pods"] },
  { label: "Jobs", path: ["jobs"] },
  { label: "Usage", path: ["usage"] },
  { label: "Findings", path: ["findings"] },
  { label: "Repairs", path: ["repairs"] },
  { label: "Fit", path: ["fit"] },
];

const SEARCHES = new Map([
  ["", "Search nodes, models, card ids"],
  ["nodes", "Search nodes, models, card ids"],
  ["pods", "Search pods"],
  ["jobs", "Search jobs"],
  ["findings", "Search findings"],
]);

/** Narrows the list in sight. From any other view it leads to the fleet. */
function Search({ route }: { route: Route }) {
  const input = useRef<HTMLInputElement>(null);
  const own = SEARCHES.get(route.path.join("/"));
  const label = own ?? SEARCHES.get("");

  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
      if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);

  function onInput(q: string) {
    if (!own) history.pushState(null, "", href([]));
    amend({ q });
  }

  return (
    <form class="search" role="search" onSubmit={focusFirstResult}>
      <input
        ref={input}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        spellcheck={false}
        value={(own && route.parameters.q) ?? ""}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}

function focusFirstResult(event: Event) {
  event.preventDefault();
  document.querySelector<HTMLElement>("[data-results] a:not([tabindex='-1'])")?.focus();
}

function signOut() {
  keepCredentials({ token: "", namespace: "" });
  location.reload();
}

export function Header({ route, children }: { route: Route; children: ComponentChildren }) {
  return (
    <header class="top">
      <span class="brand">
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path d="M1 1h6v6H1zM9 1h6v6H9zM1 9h6v6H1z" />
          <path fill="none" d="M9 9h6v6H9z" />
        </svg>
        <span>gpumuster</span>
      </span>
      <nav aria-label="Views">
        {TABS.map(({ label, path }) => (
          <a key={label} href={href(path)} aria-current={path[0] === route.path[0] ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      <Search route={route} />
      {children}
      {credentials().token && <button onClick={signOut}>Sign out</button>}
    </header>
  );
}
