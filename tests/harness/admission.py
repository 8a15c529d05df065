"""Admission policies and webhooks that refuse the controller's writes of some Nodes."""

import base64
import contextlib
import http.server
import json
import ssl
import threading
from typing import Any, Callable, Iterator

from .control_plane import ControlPlane
from .waiting import eventually

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
NODE_WRITES = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes", "nodes/status"],
               "operations": ["UPDATE"]}
BY_CONTROLLER = [{"name": "by-controller", "expression": 'request.userInfo.username.endsWith("gpumuster-controller")'}]


def _await_refusal(cluster: ControlPlane, node: str, patch: dict[str, Any]) -> None:
    token = cluster.account_token("gpumuster", "gpumuster-controller")
    eventually(lambda: cluster.send("PATCH", f"/api/v1/nodes/{node}?dryRun=All", patch, token)[0] != 200)


@contextlib.contextmanager
def refusing_policy(cluster: ControlPlane, allowed: str, node: str, patch: dict[str, Any]) -> Iterator[None]:
    """Admits only what the expression `allowed` does, from the moment that it refuses that patch of that node."""
    cluster.call("POST", f"{ADMISSION}/validatingadmissionpolicies", {"metadata": {"name": "refuse"}, "spec": {
        "matchConstraints": {"resourceRules": [NODE_WRITES]}, "matchConditions": BY_CONTROLLER,
        "validations": [{"expression": allowed, "message": "frozen"}]}})
    cluster.call("POST", f"{ADMISSION}/validatingadmissionpolicybindings", {
        "metadata": {"name": "refuse"}, "spec": {"policyName": "refuse", "validationActions": ["Deny"]}})
    try:
        _await_refusal(cluster, node, patch)
        yield
    finally:
        for kind in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
            cluster.call("DELETE", f"{ADMISSION}/{kind}/refuse")


@contextlib.contextmanager
def refusing_webhook(cluster: ControlPlane, status_for: Callable[[str], int], node: str) -> Iterator[None]:
    """Answers each write with the status for its node's name, which may take its time. `node` must be refused."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            code = 400 if request["dryRun"] else status_for(request["name"])
            review["response"] = {"uid": request["uid"], "allowed": code == 200, "status": {"code": code}}
            body = json.dumps(review).encode()
            with contextlib.suppress(OSError):
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.directory / "server.crt", cluster.directory / "server.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        cluster.call("POST", f"{ADMISSION}/validatingwebhookconfigurations", {
            "metadata": {"name": "refuse"}, "webhooks": [{
                "name": "refuse.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "timeoutSeconds": 30, "rules": [NODE_WRITES], "matchConditions": BY_CONTROLLER, "clientConfig": {
                    "url": f"https://127.0.0.1:{server.server_address[1]}/",
                    "caBundle": base64.b64encode(cluster.authority.read_bytes()).decode()}}]})
        try:
            _await_refusal(cluster, node, {})
            yield
        finally:
            cluster.call("DELETE", f"{ADMISSION}/validatingwebhookconfigurations/refuse")
            server.shutdown()
