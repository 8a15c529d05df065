// A view's whole state is in the URL's fragment, so that it can be linked to under any path prefix.

import { useEffect, useState } from "preact/hooks";

type Parameters = Record<string, string>;

export interface Route {
  path: string[];
  parameters: Parameters;
}

function decode(segment: string) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function currentRoute(): Route {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return {
    path: path.split("/").filter(Boolean).map(decode),
    parameters: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

/** Empty parameters are left out. */
export function href(path: string[], parameters: Parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

/** The same view with some parameters changed. */
export const amended = (route: Route, changes: Parameters) => href(route.path, { ...route.parameters, ...changes });

/** Changes parameters without adding to the browser's history. */
export function amend(changes: Parameters) {
  history.replaceState(null, "", amended(currentRoute(), changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
