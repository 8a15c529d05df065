"""/openapi.json against what the routes really answer."""

import contextlib
import http.client
import json
from urllib.parse import urlencode

import jsonschema
import pytest

from harness.demo import CARDS, start_demo
from harness.jobs import batch_job, template
from harness.objects import add_node, add_pod, add_storage_class
from harness.program import ANY_PORTS, GPUMUSTER, ROOT
from harness.relays import refusal
from harness.waiting import eventually

OF_HISTORY = ("/history", "/idle")
CHAT = (ROOT / "examples/sdl/chat.yaml").read_text()


def closed(schema):
    """The description lets later releases add fields. This one must have none that it leaves out."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "properties" in schema else {})


class Api:
    """Calls a server, and holds each answer against the description that it serves."""

    def __init__(self, server):
        self.address = server.http_address
        self.document = closed(server.get_json("/openapi.json"))
        self.resolver = jsonschema.RefResolver.from_schema(self.document)
        self.answered = set()
        self.tag = None

    def resolve(self, item):
        return self.resolver.resolve(item["$ref"])[1] if "$ref" in item else item

    def parameters(self, path):
        (operation,) = self.document["paths"][path].values()
        return {one["name"]: one for one in map(self.resolve, operation["parameters"]) if one["in"] == "query"}

    def call(self, path, query=None, status=200, body=None, headers=None, **segments):
        method = "get" if body is None else "post"
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            url = f"/{self.document['servers'][0]['url']}{path.format(**segments)}?{urlencode(query or {})}"
            connection.request(method.upper(), url.rstrip("?"), body, headers or {})
            reply = connection.getresponse()
            text = reply.read().decode()
        assert reply.status == status, f"{url}: {text}"
        described = self.resolve(self.document["paths"][path][method]["responses"][str(status)])
        assert all(reply.headers[name] for name in described.get("headers", {}))
        self.tag = reply.headers["ETag"]
        self.answered.add(path)
        if "content" not in described:
            assert text == ""
            return None
        kind = reply.headers.get_content_type()
        answer = json.loads(text) if kind == "application/json" else text
        jsonschema.Draft202012Validator(described["content"][kind]["schema"], resolver=self.resolver).validate(answer)
        return answer

    def views(self):
        return [path for path, item in self.document["paths"].items() if "get" in item and "{" not in path
                and path not in ("/together", "/plan/drain", *OF_HISTORY)]

    def read_everything(self):
        nodes = [node["name"] for node in self.call("/nodes")["nodes"]]
        pods = self.call("/pods")["pods"]
        pod = f"{pods[0]['namespace']}/{pods[0]['pod']}"
        examples = {"node": nodes, "name": [nodes[0], pod], "namespace": [pods[0]["namespace"]], "pod": [pod],
                    "gpu": [card["uuid"] for card in self.call("/gpus")["gpus"] if card["uuid"]][:1],
                    "model": ["h100", "none-such"], "selector": ["!none-such"], "sort_by": [],
                    "by": ["model", "namespace", "node"], "since": [], "until": [], "workload": [], "label": []}
        for path in self.views():
            self.call(path)
            for name, parameter in self.parameters(path).items():
                if name == "focus":
                    continue
                schema = parameter["schema"]
                for value in ["true"] if schema["type"] == "boolean" else schema.get("enum") or examples[name]:
                    self.call(path, {name: value})
        self.call("/together", {"views": "map,pods,findings"})
        for node in nodes:
            self.call("/why/{node}", node=node)
            self.call("/plan/drain", {"node": node})
            self.call("/repair/{node}", node=node)
        for card in self.call("/gpus")["gpus"]:
            status = 200 if card["uuid"] or card["pci_address"] else 404
            self.call("/evidence/{node}/{gpu}", status=status, node=card["node"],
                      gpu=card["uuid"] or card["pci_address"] or "none")
        for pod in pods:
            self.call("/why/{namespace}/{pod}", namespace=pod["namespace"], pod=pod["pod"])
            self.call("/plan/room/{namespace}/{job}", status=404 if pod["node"] else 200, namespace=pod["namespace"],
                      job=pod["pod"])
        for job in self.call("/jobs")["jobs"]:
            self.call("/why/{namespace}/{pod}", namespace=job["namespace"], pod=f"{job['kind']}/{job['name']}")
        self.call("/fit", body=CHAT)
        self.call("/plan/room", body=json.dumps(batch_job("default/trial", 1, template(8))))
        for path in OF_HISTORY:
            assert "--prometheus" in self.call(path, status=503)["error"]
        assert self.answered == set(self.document["paths"])


@pytest.fixture
def saved(start):
    def serve(*examples):
        sources = [f"--from={ROOT / 'examples' / example}" for example in examples]
        return Api(start(GPUMUSTER, "serve", *ANY_PORTS, *sources).wait_until_ready())

    return serve


def test_the_schemas_are_valid_and_every_reference_resolves(saved):
    api = saved("fleet")
    assert api.document["openapi"] == "3.1.0"
    for schema in api.document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    json.loads(json.dumps(api.document), object_hook=api.resolve)


@pytest.mark.parametrize("examples", ["fleet", "shared-gpus.yaml", "fleet health", "jobs.yaml"])
def test_every_route_answers_as_described_for_saved_files(saved, examples):
    saved(*examples.split()).read_everything()


def test_every_route_answers_as_described_for_a_cluster(cluster, controller):
    add_node(cluster, "no-daemon")
    add_storage_class(cluster, "beta3")
    add_pod(cluster, "holds", "gpu-1", {"nvidia.com/gpu": "2", "cpu": "16"})
    add_pod(cluster, "waits", "", {"nvidia.com/gpu": "9"})
    api = Api(controller)
    eventually(lambda: len(api.call("/pods")["pods"]) == 2)
    api.read_everything()
    api.call("/status", status=401, headers={"Authorization": "Bearer not-a-token"})
    api.call("/status", status=403, headers={"Authorization": f"Bearer {cluster.users['node']['token']}"})


def test_history_answers_as_described(tmp_path):
    with contextlib.ExitStack() as stack:
        api = Api(start_demo(tmp_path, 5, "127.0.0.1:0", stack)[1])
        assert api.call("/history", {"gpu": CARDS[0].uuid})["holders"] and api.call("/idle")["pods"]
        for by in ("model", "namespace", "node", "workload", "label:team"):
            assert api.call("/usage", {"since": "7d", "by": by})["gaps"]
        api.call("/history", {"since": "2099-01-01"}, status=400)


def test_a_view_takes_no_parameter_that_is_not_described_and_honours_its_tag(saved):
    api = saved("shared-gpus.yaml")
    for path in api.views():
        api.call(path)
        api.call(path, status=304, headers={"If-None-Match": api.tag})
        if "node" in api.parameters(path):
            api.call(path, {"node": "typo"}, status=404)
            api.call(path, [("node", "typo"), ("node", "other")], status=400)
        if "400" in api.document["paths"][path]["get"]["responses"]:
            for name in {"node", "namespace", "by", "other"} - set(api.parameters(path)):
                api.call(path, {name: "model"}, status=400)


def test_a_server_with_evidence_of_health_alone_counts_no_cards(saved):
    api = saved("health")
    assert api.call("/health")["verdict"] == "failed"
    assert api.call("/map")["nodes"] == []
    for path in ("/status", "/gpus", "/models", "/usage"):
        api.call(path, status=503)
    api.call("/fit", status=503, body=CHAT)


def test_each_outcome_of_a_fit_and_each_refusal_is_as_described(saved):
    api = saved("fleet")
    query = {"copies": "true", "strict": "false", "dialect": "ts", "group": "anywhere", "budget": 100_000,
             "allow_unknown_fields": "true"}
    assert set(query) == set(api.parameters("/fit"))
    assert api.call("/fit", query, body=CHAT)["copies"] > 0
    assert api.call("/fit", body=CHAT.replace("units: 2\n", "units: 8\n"))["changes"]
    assert api.call("/fit", status=400, body=CHAT.replace("128Gi", "plenty"))["errors"]
    api.call("/fit", {"budget": 0}, status=400, body=CHAT)
    api.call("/fit", status=413, body="", headers={"Content-Length": str(2 << 20)})
    api.call("/why/{node}", status=404, node="absent")
    api.call("/why/{namespace}/{pod}", status=404, namespace="default", pod="absent")


def test_an_incomplete_picture_is_as_described(api_relay, start_controller):
    api_relay.answer = lambda method, path: refusal(504, "the request timed out")
    Api(start_controller(server=api_relay.url)).call("/map", status=503)
