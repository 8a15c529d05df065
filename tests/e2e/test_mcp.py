"""MCP on both transports and in both eras, with the official clients and their conformance suite."""

import json
import shutil
import subprocess
import threading

import pytest

from harness.gpu_pod import token_with
from harness.jobs import batch_job, template
from harness.objects import add_pod
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, isolated_environment, output_of, run
from harness.waiting import eventually

CLIENTS = ROOT / "tests/mcp_client"
POD = {"namespace": "default", "pod_name": "trainer"}
CALLS = {
    "check_gpu_health": {}, "inspect_gpu_pod": POD, "get_gpu_utilization": {}, "get_gpu_inventory": {},
    "list_gpu_holders": {"namespace": "default"}, "audit_gpus": {},
    "check_fit": {"workload": (ROOT / "examples/sdl/chat.yaml").read_text()}, "explain_gpu_pod": POD,
    "explain_node_labels": {"node": "gpu-1", "label": "nvidia.com/gpu.count"},
    "list_gpu_nodes": {}, "list_gpus": {"node": "gpu-1"}, "get_gpu_usage": {"by": "namespace"}, "get_gpu_map": {},
    "list_stranded_gpus": {}, "list_pending_gpu_pods": {}, "list_gpu_models": {}, "list_gpu_findings": {},
    "get_gpu_top": {}, "get_gpu_history": {}, "list_idle_pods": {}, "list_gpu_jobs": {}, "list_gpu_queues": {},
    "plan_node_drain": {"node": "gpu-1"}, "list_gpu_incidents": {}, "list_node_repairs": {},
    "plan_node_repair": {"node": "gpu-1"}, "get_gpu_evidence": {"node": "gpu-1", "gpu": "GPU-0"},
    "plan_room_for_job": {"namespace": "default", "job": "waiter"},
    "plan_room_for_workload": {"workload": json.dumps(batch_job("default/trial", 1, template(1)))},
}
JSON = {"Content-Type": "application/json"}


def call(name, arguments=None, request_id=1):
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call",
            "params": {"name": name, "arguments": arguments}}


@pytest.fixture
def server(cluster, gpu_pod, start):
    return start(GPUMUSTER, "serve", "--kubeconfig", cluster.kubeconfig, *ANY_PORTS).wait_until_ready()


@pytest.mark.parametrize("client", ["sdk", "legacy", "stateless"])
def test_the_official_clients_list_and_call_every_tool_on_both_transports(cluster, server, client):
    add_pod(cluster, "waiter", "", {"nvidia.com/gpu": "1"})
    eventually(lambda: server.get_json("/api/v1/pending")["pods"])
    writes = sum(map(cluster.writes_by_gpumuster, ("nodes", "pods", "events")))
    for target in (["--", GPUMUSTER, "mcp", "--kubeconfig", cluster.kubeconfig], [f"http://{server.http_address}/mcp"]):
        answer = json.loads(output_of("node", CLIENTS / "call_tools.js", client, json.dumps(CALLS), *target))
        assert answer.get("version") == {"sdk": None, "legacy": "2025-11-25", "stateless": "2026-07-28"}[client]
        assert sorted(tool["name"] for tool in answer["tools"]) == sorted(CALLS)
        assert all(tool["annotations"]["readOnlyHint"] for tool in answer["tools"])
        for name in ("get_gpu_history", "list_idle_pods"):
            assert "--prometheus" in answer["results"].pop(name)["structuredContent"]["error"]
        for name, result in answer["results"].items():
            assert not result["isError"] and result["content"][0]["text"], (name, result)
        data = {name: result["structuredContent"] for name, result in answer["results"].items()}
        assert data["check_gpu_health"]["verdict"] == "unknown"
        assert [card["uuid"] for card in data["inspect_gpu_pod"]["gpus"]] == ["GPU-0", "GPU-1"]
        assert [card["pods"] for card in data["get_gpu_utilization"]["gpus"]] == [["default/trainer"]] * 2
        assert (data["get_gpu_inventory"]["gpus"]["cards"], data["check_fit"]["fits"]) == (2, False)
        assert (len(data["list_gpu_holders"]["pods"]), data["audit_gpus"]["verdict"]) == (2, "ok")
        assert [job["state"] for job in data["list_gpu_jobs"]["jobs"]] == ["running", "waiting"]
        assert data["plan_node_drain"]["fits"] is data["plan_room_for_job"]["fits"] is False
        assert [row["namespace"] for row in data["get_gpu_usage"]["rows"]] == ["default"]
    assert sum(map(cluster.writes_by_gpumuster, ("nodes", "pods", "events"))) == writes


def test_the_conformance_scenarios_that_apply_pass(start):
    node = shutil.which("node22")
    if not node:
        pytest.skip("the conformance suite needs Node.js 22 as node22; scripts/test takes it from conda-forge")
    server = start(GPUMUSTER, "serve", "--from", ROOT / "examples/fleet", *ANY_PORTS).wait_until_ready()
    for scenario in ("server-initialize", "ping", "tools-list", "dns-rebinding-protection", "server-stateless",
                     "caching", "http-header-validation"):
        result = run(node, CLIENTS / "node_modules/.bin/conformance", "server", "--scenario", scenario,
                     "--url", f"http://{server.http_address}/mcp", "--expected-failures", CLIENTS / "baseline.yaml")
        assert result.returncode == 0, result.stdout + result.stderr


def test_malformed_messages_get_their_errors_and_the_server_carries_on():
    lines = ["{", "[" * 100_000, '"' + "x" * (1 << 20) + '"', "[]", "7", '{"jsonrpc":"2.0","id":null,"method":"ping"}',
             '{"jsonrpc":"2.0","method":"notifications/initialized"}', '{"jsonrpc":"2.0","id":"a","method":"nope"}',
             '{"jsonrpc":"2.0","id":2,"method":"server/discover"}', '[{"jsonrpc":"2.0","id":3,"method":"ping"}]',
             json.dumps(call("nope"))]
    answers = map(json.loads, output_of(GPUMUSTER, "mcp", stdin="\n".join(lines)).splitlines())
    assert [one if isinstance(one, list) else (one["id"], one["error"]["code"]) for one in answers] == [
        (None, -32700), (None, -32700), (None, -32600), (None, -32600), (None, -32600), (None, -32600), ("a", -32601),
        (2, -32602), [{"jsonrpc": "2.0", "id": 3, "result": {}}], (1, -32602)]


@pytest.mark.parametrize("name, arguments, words", [
    ("inspect_gpu_pod", {"namespace": "a"}, "needs the argument 'pod_name'"),
    ("inspect_gpu_pod", POD, "takes a cluster"),
    ("check_gpu_health", {"node": 7}, "must be a string"),
    ("check_gpu_health", {"node": "nope"}, "there is no node nope"),
    ("check_fit", {"workload": "version: ["}, "not a valid SDL"),
])
def test_a_bad_argument_is_a_result_that_says_so(name, arguments, words):
    answer = output_of(GPUMUSTER, "mcp", "--from", ROOT / "examples/fleet", stdin=json.dumps(call(name, arguments)))
    result = json.loads(answer)["result"]
    assert result["isError"] and words in result["content"][0]["text"]


def test_a_slow_call_holds_up_nothing_and_is_not_answered_once_cancelled(cluster, gpu_pod):
    entered, released = threading.Event(), threading.Event()
    gpu_pod.execute = lambda *_: entered.set() or (released.wait(30) and ("", "", None))
    with subprocess.Popen([GPUMUSTER, "mcp", "--kubeconfig", cluster.kubeconfig], env=isolated_environment(), text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        print(json.dumps(call("inspect_gpu_pod", POD)), file=process.stdin, flush=True)
        assert entered.wait(30)
        rest = [{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}},
                {"jsonrpc": "2.0", "id": 2, "method": "ping"}]
        output, _ = process.communicate("\n".join(map(json.dumps, rest)), timeout=15)
    released.set()
    assert [json.loads(line)["id"] for line in output.splitlines()] == [2]


def test_results_are_bounded_on_a_large_fleet(tmp_path):
    nodes = [{"kind": "Node", "metadata": {"name": f"n{number}"}, "status": {"capacity": {"nvidia.com/gpu": 8}}}
             for number in range(1000)]
    (tmp_path / "nodes.json").write_text(json.dumps(nodes))
    for name in ("check_gpu_health", "get_gpu_utilization"):
        answer = output_of(GPUMUSTER, "mcp", "--from", tmp_path / "nodes.json", stdin=json.dumps(call(name)))
        data = json.loads(answer)["result"]["structuredContent"]
        assert len(answer) < 80_000 and len(data["gpus"]) + data["truncated"]["gpus"] == 8000


def test_over_http_a_caller_can_do_only_what_its_own_token_can(cluster, gpu_pod, server):
    def tool(token, name, arguments=None):
        status, body = server.post("/mcp", json.dumps(call(name, arguments)).encode(),
                                   JSON | {"Authorization": f"Bearer {token}"})
        return json.loads(body)["result"] if status == 200 else status

    reader = token_with(cluster, "reader", "gpumuster-read")
    tenant = token_with(cluster, "tenant", "gpumuster-inspect")
    assert tool("not-a-token", "check_gpu_health") == 401
    eventually(lambda: not tool(reader, "check_gpu_health")["isError"])
    assert "may not create pods/exec in default" in tool(reader, "inspect_gpu_pod", POD)["content"][0]["text"]
    assert gpu_pod.commands == []
    assert "may not list nodes" in tool(tenant, "check_gpu_health")["content"][0]["text"]
    assert server.get("/api/v1/gpus", {"Authorization": f"Bearer {tenant}"})[0] == 403
    seen = eventually(lambda: tool(tenant, "inspect_gpu_pod", POD)["structuredContent"].get("gpus")
                      and tool(tenant, "inspect_gpu_pod", POD))
    assert seen["structuredContent"]["granted"] == []
    assert reader not in server.log and server.get("/mcp")[0] == 405


def test_a_review_that_cannot_be_made_is_a_no(cluster, gpu_pod, start, tmp_path):
    token = token_with(cluster, "reader", "gpumuster-read")
    unprivileged = cluster.write_kubeconfig(tmp_path / "config", {"token": token})
    server = start(GPUMUSTER, "serve", "--kubeconfig", unprivileged, *ANY_PORTS).wait_until_ready()
    status, body = server.get("/api/v1/gpus", {"Authorization": f"Bearer {cluster.token}"})
    assert status == 503 and "TokenReview failed" in body
