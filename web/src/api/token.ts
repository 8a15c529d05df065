// The caller's Kubernetes token, which lasts as long as the tab.

const KEY = "gpumuster-token";

// A browser that blocks storage throws on each use of it; the token then lasts until a reload.
function withStorage<T>(act: (storage: Storage) => T): T | null {
  try {
    return act(sessionStorage);
  } catch {
    return null;
  }
}

let token = withStorage((storage) => storage.getItem(KEY)) ?? "";

export const currentToken = () => token;

/** An empty token forgets the last. */
export function keepToken(value: string) {
  token = value;
  withStorage((storage) => (value ? storage.setItem(KEY, value) : storage.removeItem(KEY)));
}
