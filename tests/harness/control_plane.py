"""A real kube-apiserver and etcd on loopback."""

import http.client
import json
import secrets
import shutil
import signal
import ssl
import urllib.request
from pathlib import Path
from typing import Any, Iterator, Optional

from .program import ROOT, Program, output_of
from .waiting import eventually, free_port

REPORTS = "/apis/gpumuster.dev/v1alpha1/nodereports"
HISTORIES = "/apis/gpumuster.dev/v1alpha1/cardhistories"
BUDGETS = "/apis/gpumuster.dev/v1alpha1/repairbudgets"
CRD_DIRECTORY = ROOT / "deploy/chart/crds"
MERGE_PATCH = "application/merge-patch+json"

# The audit log shows exactly which requests the programs made.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}],
}


class ControlPlane:
    server_names = "IP:127.0.0.1,DNS:api.test"

    def __init__(self, directory: Path):
        self.directory = directory
        self.port = free_port()
        self.token = secrets.token_hex(16)
        self.authority = directory / "ca.crt"
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._etcd_peer = f"http://127.0.0.1:{free_port()}"
        self._etcd: Optional[Program] = None
        self._api: Optional[Program] = None

    def __enter__(self) -> "ControlPlane":
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for program in (self._api, self._etcd):
            if program:
                program.kill()

    def _start(self) -> None:
        self.issue_certificate("ca", "/CN=test authority")
        self.issue_certificate("server", "/CN=kube-apiserver", f"subjectAltName={self.server_names}")
        output_of("openssl", "genrsa", "-out", self.directory / "accounts.key", "2048")
        (self.directory / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (self.directory / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        self.tls = ssl.create_default_context(cafile=self.authority)
        self.tls.verify_flags = ssl.VERIFY_DEFAULT

        self._start_etcd()
        self.start_api()
        self.kubeconfig = self.write_kubeconfig(self.directory / "kubeconfig")
        self.install_crd()

    def _start_etcd(self) -> None:
        peer = self._etcd_peer
        self._etcd = Program(
            ["etcd", "--data-dir", self.directory / "etcd", "--listen-client-urls", self._etcd_url,
             "--advertise-client-urls", self._etcd_url, "--listen-peer-urls", peer,
             "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}",
             "--quota-backend-bytes", 8 << 30], self.directory / "etcd")

    def back_up(self) -> None:
        assert self._etcd
        self._etcd.process.send_signal(signal.SIGSTOP)
        try:
            shutil.copytree(self.directory / "etcd", self.directory / "backup")
        finally:
            self._etcd.process.send_signal(signal.SIGCONT)

    def restore(self) -> None:
        """Puts the backup in place. By the time that the API server answers, other writes have used up the versions
        that were lost, and no more."""
        def put() -> int:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"{self._etcd_url}/v3/kv/put", b'{"key": "b3RoZXI=", "value": ""}') as reply:
                return int(json.load(reply)["header"]["revision"])

        assert self._etcd
        self.kill_api()
        reached = put() - 1
        self._etcd.kill()
        shutil.rmtree(self.directory / "etcd")
        (self.directory / "backup").rename(self.directory / "etcd")
        self._start_etcd()
        while eventually(put) < reached:
            pass
        self.start_api()

    def issue_certificate(self, name: str, subject: str, extension: str = "keyUsage=digitalSignature") -> Path:
        """Writes NAME.crt and NAME.key, signed by the authority that the API server trusts for clients too."""
        stem = self.directory / name
        signing = ["-CA", self.authority, "-CAkey", self.directory / "ca.key", "-addext", extension,
                   "-addext", "basicConstraints=CA:FALSE"]
        output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                  "-days", "2", "-subj", subject, "-keyout", f"{stem}.key", "-out", f"{stem}.crt",
                  *([] if name == "ca" else signing))
        return stem

    def further_api_flags(self) -> list[object]:
        # These wait for a controller manager, and none runs.
        return ["--disable-admission-plugins", "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"]

    def start_api(self) -> None:
        at = self.directory
        self._api = Program(
            ["kube-apiserver", "--etcd-servers", self._etcd_url, "--bind-address", "127.0.0.1",
             "--advertise-address", "127.0.0.1", "--secure-port", self.port, "--endpoint-reconciler-type", "none",
             "--service-cluster-ip-range", "10.0.0.0/24", "--authorization-mode", "RBAC", "--allow-privileged",
             "--tls-cert-file", at / "server.crt", "--tls-private-key-file", at / "server.key",
             "--client-ca-file", self.authority, "--token-auth-file", at / "tokens.csv",
             "--service-account-issuer", "https://api.test", "--service-account-key-file", at / "accounts.key",
             "--service-account-signing-key-file", at / "accounts.key",
             "--audit-policy-file", at / "audit.json", "--audit-log-path", at / "audit.log",
             "--audit-log-maxsize", 10_000, *self.further_api_flags()],
            at / "api")
        eventually(lambda: self.send("GET", "/readyz")[0] == 200, timeout=120)

    def kill_api(self) -> None:
        assert self._api
        self._api.kill()

    def cpu_seconds(self) -> float:
        """Of the API server and etcd together."""
        assert self._api and self._etcd
        return self._api.cpu_seconds() + self._etcd.cpu_seconds()

    def install_crd(self) -> None:
        self.kubectl("apply", "-f", CRD_DIRECTORY)
        eventually(lambda: all(self.send("GET", path)[0] == 200 for path in (REPORTS, HISTORIES, BUDGETS)))

    def write_kubeconfig(self, path: Path, user: Optional[dict[str, Any]] = None,
                         cluster: Optional[dict[str, Any]] = None, namespace: Optional[str] = None) -> Path:
        """By default for the administrator. A None in `cluster` takes that key out."""
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.authority)}
        path.write_text(json.dumps({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server | (cluster or {})}],
            "users": [{"name": "tester", "user": {"token": self.token} if user is None else user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "tester", "namespace": namespace}}],
        }))
        return path

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=300)

    def send(self, method: str, path: str, body: object = None, token: str = "") -> tuple[int, bytes]:
        """By default as the administrator."""
        connection = self.connect()
        try:
            connection.request(method, path, None if body is None else json.dumps(body), {
                "Authorization": f"Bearer {token or self.token}",
                "Content-Type": MERGE_PATCH if method == "PATCH" else "application/json",
            })
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def call(self, method: str, path: str, body: object = None) -> Any:
        status, reply = self.send(method, path, body)
        assert status < 300, f"{method} {path}: {status} {reply.decode()}"
        return json.loads(reply)

    def kubectl(self, *arguments: object) -> str:
        return output_of("kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.directory / "kubectl",
                         *arguments)

    def labels(self, node: str) -> dict[str, str]:
        return dict(self.call("GET", f"/api/v1/nodes/{node}")["metadata"].get("labels", {}))

    def set_labels(self, node: str, labels: dict[str, Optional[str]]) -> None:
        self.call("PATCH", f"/api/v1/nodes/{node}", {"metadata": {"labels": labels}})

    def account_token(self, namespace: str, name: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.call("POST", path, {"spec": {}})["status"]["token"])

    def _audited(self, word: str) -> list[dict[str, Any]]:
        """The answered requests of gpumuster's programs whose record has that word."""
        with (self.directory / "audit.log").open() as log:
            return [json.loads(line) for line in log
                    if '"userAgent":"gpumuster/' in line and word in line and line.endswith("\n")]

    def requests_by_gpumuster(self, resource: str, *verbs: str) -> int:
        """How many have been answered, whether or not they changed anything. A dry run counts as a get."""
        return sum(("get" if "dryRun=" in event["requestURI"] else event["verb"]) in verbs
                   and event["objectRef"]["resource"] == resource
                   for event in self._audited(resource))

    def requests_naming(self, node: str) -> int:
        return sum(node in event["requestURI"] for event in self._audited(node))

    def label_patches_of(self, node: str) -> int:
        return sum(event["verb"] == "patch" and event["requestURI"].split("?")[0] == f"/api/v1/nodes/{node}"
                   for event in self._audited(node))

    def writes_by_gpumuster(self, resource: str) -> int:
        return self.requests_by_gpumuster(resource, "create", "update", "patch", "delete")


class Session:
    """One connection that is kept open, for many requests."""

    def __init__(self, cluster: ControlPlane):
        self._connection = cluster.connect()
        self._authorization = {"Authorization": f"Bearer {cluster.token}"}

    def open(self, method: str, path: str, body: object = None,
             accept: str = "application/json") -> http.client.HTTPResponse:
        """The reply, which must be a success, before its body is read."""
        self._connection.request(method, path, None if body is None else json.dumps(body), self._authorization | {
            "Content-Type": MERGE_PATCH if method == "PATCH" else "application/json", "Accept": accept})
        reply = self._connection.getresponse()
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.read().decode()}"
        return reply

    def send(self, method: str, path: str, body: object = None) -> bytes:
        return self.open(method, path, body).read()

    def watch(self, path: str, query: str = "", accept: str = "application/json",
              version: str = "") -> Iterator[dict[str, Any]]:
        """The events after a version, or from the time of this call on."""
        version = version or json.loads(self.send("GET", f"{path}?limit=1"))["metadata"]["resourceVersion"]
        events = self.open("GET", f"{path}?watch=true&resourceVersion={version}&{query}", accept=accept)
        return map(json.loads, events)

    def close(self) -> None:
        self._connection.close()
