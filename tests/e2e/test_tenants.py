"""What a caller with rights in one namespace sees: their own pods, what is free, and no other tenant's name."""

import contextlib
import json
import time
import urllib.parse
from dataclasses import dataclass

import pytest

from harness.control_plane import ControlPlane
from harness.history import DAY, HOUR, Card, Hold, Series, backfill, daemon_series, server_series
from harness.jobs import KUEUE, batch_job, cluster_queue, create, install_kueue_crds, template, thing, workload
from harness.machine import Machine, xid
from harness.metrics import Prometheus
from harness.objects import add_namespace, add_node, add_report, set_running
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, ROOT, Program, output_of, run
from harness.waiting import becomes, eventually

RBAC = "/apis/rbac.authorization.k8s.io/v1"
DRA = "/apis/resource.k8s.io/v1"
CARD = "GPU-5ba7ed00-1111-2222-3333-444455556666"


@dataclass(frozen=True)
class Tenant:
    """Only `word` is in the names of its things, so hiding the namespace's name alone does not hide them."""

    namespace: str
    word: str

    def is_named_in(self, text):
        return [name for name in (self.namespace, self.word) if name in text.lower()]


ALDER, BIRCH = Tenant("alder", "quokka"), Tenant("birch-labs", "narwhal")
BOTH_WAYS = pytest.mark.parametrize("me, other", [(ALDER, BIRCH), (BIRCH, ALDER)], ids=["alder", "birch"])


def add_pod(plane, tenant, role, node, limits, annotations=None, **spec):
    pods = f"/api/v1/namespaces/{tenant.namespace}/pods"
    claims = [{"name": "gpu"}] if "resourceClaims" in spec else []
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": f"{tenant.word}-job", "uid": "1", "controller": True}
    container = {"name": f"{tenant.word}-main", "image": "workload", "resources": {"limits": limits, "claims": claims}}
    made = plane.call("POST", pods, {
        "metadata": {"name": f"{tenant.word}-{role}", "labels": {"app": tenant.word}, "annotations": annotations,
                     "ownerReferences": [owner]},
        "spec": {"nodeName": node, "containers": [container], **spec}})
    if node:
        set_running(plane, f"{pods}/{tenant.word}-{role}")
    return made["metadata"]


def add_claim_holder(plane, tenant, device):
    claims = f"{DRA}/namespaces/{tenant.namespace}/resourceclaims"
    plane.call("POST", claims, {"metadata": {"name": f"{tenant.word}-claim"}, "spec": {"devices": {
        "requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com"}}]}}})
    pod = add_pod(plane, tenant, "claimer", "dra-1", {},
                  resourceClaims=[{"name": "gpu", "resourceClaimName": f"{tenant.word}-claim"}])
    result = {"request": "gpu", "driver": "gpu.nvidia.com", "pool": "dra-1", "device": device}
    plane.call("PATCH", f"{claims}/{tenant.word}-claim/status", {"status": {
        "allocation": {"devices": {"results": [result]}},
        "reservedFor": [{"resource": "pods", "name": pod["name"], "uid": pod["uid"]}]}})


def grant(plane, namespace, subject):
    plane.send("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "reader"}, "rules": [
        {"apiGroups": ["", "resource.k8s.io"], "resources": ["pods", "resourceclaims", "resourceclaimtemplates"],
         "verbs": ["get", "list", "watch"]}]})
    plane.call("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {
        "metadata": {"name": subject}, "subjects": [{"kind": "ServiceAccount", "name": subject, "namespace": "people"}],
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}})


def person(plane, name, *namespaces):
    """Their account is in none of their namespaces, so that its name gives those away no more than a user's does."""
    plane.call("POST", "/api/v1/namespaces/people/serviceaccounts", {"metadata": {"name": name}})
    for namespace in namespaces:
        grant(plane, namespace, name)
    token = plane.account_token("people", name)
    for namespace in namespaces:
        eventually(lambda: plane.send("GET", f"/api/v1/namespaces/{namespace}/pods", token=token)[0] == 200)
    return token


def add_nodes(plane, folder):
    """Each way in which a name could leak: a kernel line, a shared card, a claim, a label and a taint."""
    machine = Machine(folder / "machine", h100s=8).boot()
    machine.log(*(xid(slot, 48, f"pid=7, name={one.word}-train, double-bit error")
                  for slot, one in enumerate((ALDER, BIRCH))))
    add_node(plane, "gpu-1")
    add_report(plane, "gpu-1", json.loads(output_of(
        GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))["spec"])
    add_node(plane, "shared-1", gpus=10)
    plane.call("PATCH", "/api/v1/nodes/shared-1", {"metadata": {"annotations": {
        "hami.io/node-nvidia-register": f"{CARD},10,24000,100,NVIDIA-NVIDIA L4,0,true,0,hami-core:"}}})
    add_node(plane, "dra-1", gpus=0)
    plane.call("POST", f"{DRA}/deviceclasses", {"metadata": {"name": "gpu.nvidia.com"}, "spec": {}})
    plane.call("POST", f"{DRA}/resourceslices", {"metadata": {"name": "dra-1"}, "spec": {
        "driver": "gpu.nvidia.com", "nodeName": "dra-1",
        "pool": {"name": "dra-1", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{at}", "attributes": {"type": {"string": "gpu"}}} for at in range(2)]}})
    for number, one in enumerate((ALDER, BIRCH)):
        add_node(plane, f"reserved-{number}", gpus=16, labels={"team": one.namespace, "size": str(number)})
        plane.call("PATCH", f"/api/v1/nodes/reserved-{number}", {"spec": {"taints": [
            {"key": "dedicated", "value": one.namespace, "effect": "NoSchedule"}]}})


def add_work(plane, tenant, number, other):
    add_pod(plane, tenant, "trainer", "gpu-1", {"nvidia.com/gpu": "2"})
    add_pod(plane, tenant, "sharer", "shared-1", {"nvidia.com/gpu": "1", "nvidia.com/gpumem": "16000"},
            {"hami.io/vgpu-devices-allocated": f"{CARD},NVIDIA,16000,0:;"})
    add_pod(plane, tenant, "garbled", "shared-1", {"nvidia.com/gpu": "1"},
            {"hami.io/vgpu-devices-allocated": f"{tenant.word} wrote this"})
    add_claim_holder(plane, tenant, f"gpu-{number}")
    add_pod(plane, tenant, "picky", "", {"nvidia.com/gpu": "12"}, nodeSelector={"team": "none"})
    add_pod(plane, tenant, "waiter", "", {"nvidia.com/gpu": "12"}, nodeSelector={"size": str(1 - number)})
    plane.call("PATCH", f"/api/v1/namespaces/{tenant.namespace}/pods/{tenant.word}-waiter/status", {"status": {
        "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
                        "message": f"1 node(s) had untolerated taint {{dedicated: {other.namespace}}}"}]}})


def add_queued_work(plane, tenant):
    """Both tenants are in one cohort, which the jobs that they have had admitted use up."""
    where = f"{tenant.namespace}/{tenant.word}"
    create(plane, cluster_queue(tenant.namespace, 8, cohortName="all"),
           thing(KUEUE, "LocalQueue", f"{where}-queue", {"clusterQueue": tenant.namespace}),
           workload(f"{where}-admitted", f"{tenant.word}-queue", 1, template(8), tenant.namespace),
           batch_job(f"{where}-queued", 2, template(8), f"{tenant.word}-queue"),
           workload(f"{where}-queued", f"{tenant.word}-queue", 2, template(8)))


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tenants")
    with ControlPlane(folder) as made:
        made.kubectl("apply", "-f", ROOT / "deploy/rbac.yaml")
        for name in ("people", "newcomers", ALDER.namespace, BIRCH.namespace):
            add_namespace(made, name)
        add_nodes(made, folder)
        add_work(made, ALDER, 0, BIRCH)
        add_work(made, BIRCH, 1, ALDER)
        install_kueue_crds(made)
        add_queued_work(made, ALDER)
        add_queued_work(made, BIRCH)
        made.tokens = {ALDER: person(made, "ann", ALDER.namespace), BIRCH: person(made, "bob", BIRCH.namespace)}
        yield made


@pytest.fixture(scope="module")
def prometheus(plane):
    """Each tenant has had a pod idle for two days, and now has a process on the other's card."""
    now = int(time.time())
    span, card = (now - 2 * DAY, now + HOUR), Card("gpu-1", 0)
    holds = [Hold(one.namespace, f"{one.word}-past", card, span, 0.5, workload=f"Job/{one.word}-old",
                  labels={"team": f"{one.word}-team"}) for one in (ALDER, BIRCH)]
    place = {"node": "gpu-1", "gpu": "GPU-7"}
    uses = [Series("gpumuster_use_info", place | {"pod_uid": pod["metadata"]["uid"]}, span)
            for pod in plane.call("GET", "/api/v1/pods")["items"] if pod["spec"].get("nodeName") == "gpu-1"]
    backfill([*server_series([card], holds, span), *daemon_series([card], holds, span), *uses,
              Series("gpumuster_card_processes", place, span, 2)], plane.directory, 120)
    with contextlib.closing(Prometheus({}, plane.directory)) as made:
        yield made


@pytest.fixture(scope="module")
def server(plane, prometheus):
    user = {"token": plane.account_token("gpumuster", "gpumuster-controller")}
    kubeconfig = plane.write_kubeconfig(plane.directory / "server-kubeconfig", user)
    program = Program([GPUMUSTER, "serve", "--kubeconfig", kubeconfig, "--require-token", "--prometheus",
                       prometheus.url, *ANY_PORTS], plane.directory / "server")
    eventually(lambda: not view(program, plane.token, "queues").get("remarks"))
    yield program
    program.kill()


@pytest.fixture
def as_tenant(plane, tmp_path):
    def command(tenant, *words):
        path = plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": plane.tokens[tenant]}, None, tenant.namespace)
        return run(GPUMUSTER, *words, "--kubeconfig", path)

    return command


def get(server, token, route, body=None, **headers):
    return server.post(f"/api/v1/{route}", body and body.encode(), {"Authorization": f"Bearer {token}"} | headers)


def view(server, token, route, **headers):
    status, body = get(server, token, route, **headers)
    assert status == 200, body
    return json.loads(body)


def rpc(server, token, method, **params):
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    status, body = server.post("/mcp", message, headers)
    assert status == 200, body
    return body


def pod_manifest(limit, **spec):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": {
        "containers": [{"name": "main", "image": "workload", "resources": {"limits": {"nvidia.com/gpu": limit}}}],
        **spec}})


def questions(me):
    """Arguments for every view, of which each takes those that it knows."""
    nodes = ["gpu-1", "shared-1", "dra-1", "reserved-0", "reserved-1"]
    roles = ["trainer", "sharer", "garbled", "claimer", "picky", "waiter", "queued", "job"]
    workloads = [pod_manifest(12), pod_manifest(12, nodeSelector={"team": "none"}),
                 *(pod_manifest(1, nodeName=node) for node in nodes),
                 *(pod_manifest(12, nodeSelector={"size": size}) for size in "01")]
    return [{}, {"free": "true"}, {"model": "l4"}, {"gpu": CARD[:12]}, {"by": "namespace"}, {"by": "node"},
            *({"since": "3h", "by": by} for by in ("namespace", "workload", "label:team", "node")),
            {"since": "3h", "gpu": Card("gpu-1", 0).uuid}, {"sort_by": "nonsense"}, {"model": "nonsense"},
            {"name": "nonsense"}, {"name": "gpu-1"}, {"node": "gpu-1", "gpu": "GPU-1"},
            *({"node": node} for node in nodes), *({"workload": text} for text in workloads),
            *({"namespace": me.namespace, "pod": f"{me.word}-{role}"} for role in roles),
            {"namespace": me.namespace, "job": f"{me.word}-waiter"}]


def everything_over_rest(server, token, me):
    """Every route of the server's own description, as JSON and as the command line would print it."""
    paths = json.loads(server.get("/openapi.json")[1])["paths"]
    for path, methods in paths.items():
        (method, operation), = methods.items()
        known = {one["name"] for one in operation["parameters"]} | ({"workload"} if method == "post" else set())
        for arguments in questions(me):
            arguments = arguments | ({"views": "map,gpus,pods,jobs,queues,findings"} if "views" in known else {})
            slots = {name for name in ("node", "namespace", "pod", "job", "gpu") if f"{{{name}}}" in path}
            if not slots <= set(arguments) <= known:
                continue
            query = {name: value for name, value in arguments.items() if name not in slots | {"workload"}}
            route = f"{path[1:].format(**arguments)}?{urllib.parse.urlencode(query)}"
            for headers in ({}, {"Gpumuster-Relay": "table"}, {"Gpumuster-Relay": "csv"}):
                yield route, *get(server, token, route, arguments.get("workload", "{}") if method == "post" else None,
                                  **headers)
    for path in ("/metrics", "/v1/inventory", "/readyz"):
        yield path, *server.get(path, {"Authorization": f"Bearer {token}"})


def everything_over_mcp(server, token, me):
    for tool in json.loads(rpc(server, token, "tools/list"))["result"]["tools"]:
        known = set(tool["inputSchema"]["properties"])
        for arguments in questions(me):
            arguments = {"pod_name" if name == "pod" and "pod_name" in known else name: value == "true" or value
                         for name, value in arguments.items()}
            if set(tool["inputSchema"].get("required", [])) <= set(arguments) <= known:
                yield tool["name"], 200, rpc(server, token, "tools/call", name=tool["name"], arguments=arguments)


@BOTH_WAYS
@pytest.mark.parametrize("everything", [everything_over_rest, everything_over_mcp])
def test_no_route_and_no_tool_names_the_other_tenant(plane, server, everything, me, other):
    answers = list(everything(server, plane.tokens[me], me))
    assert [(asked, body[:2000]) for asked, _, body in answers if other.is_named_in(body)] == []
    assert sum(status == 200 and bool(me.is_named_in(body)) for _, status, body in answers) > 30

    # The same search does find them where they may be seen.
    whole = "".join(body for _, _, body in everything(server, plane.token, me))
    for name in (f"{other.word}-train,", f"{other.word}-claim", f"{other.word}-main", f"{other.word}-job",
                 f"{other.word}-queued", f"{other.word}-admitted", f"{other.word}-past", f"{other.word}-old",
                 f"{other.word}-team",
                 f"{other.word} wrote this", f"dedicated={other.namespace}", f"it has {other.namespace}"):
        assert name in whole


@BOTH_WAYS
def test_a_tenant_sees_their_own_pods_and_what_is_free_as_the_operator_does(plane, server, me, other):
    token = plane.tokens[me]
    own, whole = view(server, token, "pods"), view(server, plane.token, f"pods?namespace={me.namespace}")
    assert len(own["pods"]) == 6 and own["total"] == whole["total"]
    assert [one["code"] for one in own["findings"]] == [one["code"] for one in whole["findings"]] != []
    for route, part in (("status", "models"), ("nodes?free=true", "total"), ("gpus", "total"), ("usage", "rows")):
        assert view(server, token, route)[part] == view(server, plane.token, route)[part], route
    assert view(server, token, "map")["tenant_of"] == [me.namespace]
    (card,) = view(server, token, f"gpus?gpu={CARD}")["gpus"]
    assert {one["pod"] for one in card["holders"]} == {f"{me.word}-sharer", None}

    why = view(server, token, f"why/{me.namespace}/{me.word}-waiter")
    assert why["code"] == "does-not-fit" and "dedicated=***" in json.dumps(why["fit"]["reasons"])
    assert "***" not in why["action"]


def test_asking_for_another_tenants_things_tells_nothing_of_whether_they_exist(plane, server):
    token = plane.tokens[ALDER]

    def answers(namespace, word):
        claim = {"resourceClaims": [{"name": "gpu", "resourceClaimName": f"{word}-claim"}]}
        routes = [f"why/{namespace}/{word}-waiter", f"pods?namespace={namespace}", f"pods?name={word}-trainer",
                  f"gpus?pod={namespace}/{word}-trainer", f"pods?selector=app%3D{word}", f"findings?name={word}-sharer"]
        replies = [get(server, token, route) for route in routes]
        replies.append(get(server, token, "fit", pod_manifest(0, **claim)))
        return [(status, body.replace(namespace, "NAMESPACE").replace(word, "WORD")) for status, body in replies]

    assert answers(BIRCH.namespace, BIRCH.word) == answers("nowhere", "nobody")
    assert [get(server, token, route)[0] for route in ("audit", "why/gpu-1", "together?views=map,audit")] == [403] * 3


@pytest.mark.parametrize("key, value", [("dedicated", "cedar"), ("cedar-only", "true"), ("reserved-for", "cedars-job")])
def test_a_pool_that_is_reserved_for_a_tenant_with_no_pods_does_not_name_it(plane, server, key, value):
    add_namespace(plane, "cedar")
    add_node(plane, "idle-1", gpus=32, labels={"owner": "cedars"})
    taint = {"key": key, "value": value, "effect": "NoSchedule"}
    plane.call("PATCH", "/api/v1/nodes/idle-1", {"spec": {"taints": [taint]}})
    try:
        eventually(lambda: f"tolerate the taint {key}" in get(server, plane.token, "fit", pod_manifest(32))[1])
        answers = [get(server, plane.tokens[ALDER], "fit", pod_manifest(32, nodeSelector=selector))[1]
                   for selector in (None, {"owner": "me"})]
        table = get(server, plane.tokens[ALDER], "nodes?name=idle-1", **{"Gpumuster-Relay": "table"})[1]
        assert "***" in answers[0] and "tolerate the taint dedicated=alder" in answers[0] and "Ready,Reserved" in table
        assert "cedar" not in "".join(answers) + table
    finally:
        plane.call("DELETE", "/api/v1/nodes/idle-1")


def test_rights_are_followed_as_they_are_given_and_taken(plane, server):
    nobody = person(plane, "nobody")
    status, body = get(server, nobody, "status")
    assert status == 403 and not ALDER.is_named_in(body) + BIRCH.is_named_in(body)
    assert view(server, person(plane, "both", ALDER.namespace, BIRCH.namespace), "map")["tenant_of"] == [
        ALDER.namespace, BIRCH.namespace]

    newcomer = person(plane, "newcomer", "newcomers")
    assert get(server, newcomer, "status")[0] == 403
    assert view(server, newcomer, "status", **{"Gpumuster-Namespace": "newcomers"})["ledger"]["free"] > 0

    leaver = person(plane, "leaver", ALDER.namespace)
    assert get(server, leaver, "pods")[0] == 200
    plane.call("DELETE", f"{RBAC}/namespaces/{ALDER.namespace}/rolebindings/leaver")
    becomes(lambda: get(server, leaver, "pods")[0], 403, timeout=10)


def test_with_namespace_rights_alone_the_commands_give_what_those_allow(as_tenant):
    listed = as_tenant(ALDER, "pods", "-o", "json")
    assert listed.returncode == 0, listed.stderr
    pods = json.loads(listed.stdout)
    trainer = next(one for one in pods["pods"] if one["pod"] == "quokka-trainer")
    assert (len(pods["pods"]), pods["total"]["held"]) == (6, None)
    assert (trainer["share"], trainer["wanted"]["count"]) == (None, 2)
    assert pods["findings"] == [] and "--via" in pods["remarks"][0]
    assert as_tenant(ALDER, "pending", "-o", "name").stdout.split() == ["alder/quokka-picky", "alder/quokka-waiter"]

    why = as_tenant(ALDER, "why", "quokka-waiter")
    assert "you may not read the nodes" in why.stdout and "untolerated taint" in why.stdout
    for words in (["nodes", "--free"], ["status"], ["pods", "-A"], ["pods", "-n", BIRCH.namespace]):
        refused = as_tenant(ALDER, *words)
        assert (refused.returncode, refused.stdout) == (3, "") and "cannot list" in refused.stderr, words
    assert "--via" in as_tenant(ALDER, "nodes").stderr


def test_via_the_server_the_commands_answer_in_full_with_the_tenants_own_token(plane, server, as_tenant, tmp_path):
    via = ["--via", f"http://{server.http_address}"]
    free = as_tenant(ALDER, "nodes", "--free", "--sort-by", "-free", "-o", "json", *via)
    assert json.loads(free.stdout)["nodes"] == view(server, plane.tokens[ALDER], "nodes?free&sort_by=-free")["nodes"]
    assert as_tenant(ALDER, "pods", "-n", "alder", "-o", "name", *via).stdout.split()[0] == "pod/quokka-claimer"
    assert as_tenant(ALDER, "findings", "gpu-1", *via).returncode == 1
    assert as_tenant(ALDER, "gpus", "no-such-node", *via).returncode == 3
    assert as_tenant(ALDER, "gpus", "-l", "a in (", *via).returncode == 2
    (tmp_path / "pod.json").write_text(pod_manifest(64))
    for words, status in ((["gpus", "-o", "wide"], 0), (["why", "alder/quokka-waiter"], 0), (["status"], 0),
                          (["fit", tmp_path / "pod.json"], 1)):
        result = as_tenant(ALDER, *words, *via)
        assert (result.returncode, BIRCH.is_named_in(result.stdout)) == (status, []), result.stderr
        assert "by the server at" in result.stdout or words == ["status"]
    plain = as_tenant(ALDER, "pods", "--via", "http://gpumuster.invalid")
    assert plain.returncode == 2 and "unencrypted" in plain.stderr
