import { useState } from "preact/hooks";

import type { Failure } from "../api/client";
import { currentToken, keepToken } from "../api/token";

export function SignIn({ refusal, onToken }: { refusal: Failure; onToken: () => void }) {
  const [token, setToken] = useState("");

  function submit(event: Event) {
    event.preventDefault();
    keepToken(token.trim());
    setToken("");
    onToken();
  }

  return (
    <form class="panel sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <p>
        The fleet is shown to those who may list its nodes and pods. <code>kubectl create token ACCOUNT</code> makes a
        token; it is kept in this tab only.
      </p>
      <label>
        Kubernetes token
        <input
          type="password"
          autocomplete="off"
          required
          pattern="\s*[!-~]+\s*"
          title="One word of ASCII characters"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </label>
      <p role="alert" class={currentToken() ? "notice failed" : "quiet"}>
        The server says: {refusal.reason}
      </p>
      <button class="primary">Sign in</button>
    </form>
  );
}
