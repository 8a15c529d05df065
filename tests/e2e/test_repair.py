"""Repair, by the real programs on a real API server. The simulation has the crashes and the races."""

import json
from datetime import datetime, timedelta, timezone

import pytest

from harness.control_plane import BUDGETS
from harness.machine import xid
from harness.objects import health_state
from harness.program import GPUMUSTER, run
from harness.repair import OWNER, RepairableNode, repair_of
from harness.waiting import becomes, eventually
from pod_resources import PodResources

BUDGETS_OF_PODS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
JOBS = "/apis/batch/v1/namespaces/gpumuster/jobs"
OPERATED = {"nvidia.com/gpu.deploy.device-plugin": "true", "nvidia.com/gpu.deploy.dcgm": "false"}


@pytest.fixture
def add(cluster, start_daemon, tmp_path):
    def add_one(name="gpu-1", **options):
        return RepairableNode(cluster, name, tmp_path / name, start_daemon, **options)

    yield add_one
    for path in (BUDGETS_OF_PODS, JOBS):
        cluster.call("DELETE", path, {"propagationPolicy": "Background"})


@pytest.fixture
def repairing(cluster, start_controller):
    def start_one(*flags, level="reboot"):
        program = start_controller("--repair", level, "--repair-quiet-period", "1s", "--lease-duration", "2s", *flags,
                                   labels="")
        becomes(lambda: [one["spec"]["policy"]["level"] for one in cluster.call("GET", BUDGETS)["items"]], [level])
        return program

    return start_one


@pytest.fixture
def ask(cluster):
    def command(*words, status=0):
        result = run(GPUMUSTER, *words, "-o", "json", "--kubeconfig", cluster.kubeconfig)
        assert result.returncode == status, result
        return json.loads(result.stdout)

    return command


def standing(ask):
    return {one["node"]: (one["state"], one["reason"]) for one in ask("repairs")["repairs"]}


def test_a_reset_takes_only_the_cards_pods_and_a_fault_that_returns_gets_a_reboot_and_then_a_person(
        cluster, add, repairing, ask, request):
    node = add(labels=OPERATED)
    kubelet = PodResources(node.machine)
    request.addfinalizer(kubelet.close)
    for name, card in zip(("hit", "spared"), node.uuids):
        node.add_pod(name)
        kubelet.give(name, "nvidia.com/gpu", [card])
    node.add_pod("web", gpus=0)
    node.add_pod("agent", gpus=0, owner=OWNER | {"kind": "DaemonSet"})
    busy = node.machine.root / "busy"
    busy.touch()
    node.make("nvidia-smi", f"""case "$*" in
        *persistence_mode*) echo Enabled;;
        *--gpu-reset*) [ ! -f {busy} ] || {{ echo "GPU 00000000:1A:00.0: In use by another client"; exit 255; }};;
        esac""")
    controller = repairing()
    becomes(lambda: [len(one["holders"]) for one in ask("gpus")["gpus"]], [1, 1])

    node.machine.log(xid(0, 48))
    eventually(node.is_cordoned)
    planned = [step["step"] for step in ask("repair", "gpu-1")["steps"]]
    node.let_go("hit")
    eventually(lambda: node.calls("--gpu-reset"))
    assert cluster.labels("gpu-1") == OPERATED | {"nvidia.com/gpu.deploy.device-plugin": "paused-for-gpu-reset"}
    busy.unlink()
    becomes(node.steps, ["cordon", "evict", "reset", "verify", "return"])
    assert planned == node.steps()
    assert node.calls()[-3:] == [f"nvidia-smi -i {node.uuids[0]} {rest}" for rest in ("-pm 0", "--gpu-reset", "-pm 1")]
    assert (node.is_cordoned(), node.evicted(), cluster.labels("gpu-1")) == (False, [], OPERATED)

    # No restart replays what is over.
    calls = node.calls()
    controller.kill()
    node.restart_daemon()
    repairing()
    node.machine.log(xid(0, 48))
    node.let_go("spared", "web")
    becomes(lambda: node.calls()[len(calls):], ["reboot"])
    assert node.step()["detail"].endswith("since a reset has not cured it")
    node.power_cycle()
    becomes(node.steps, ["cordon", "drain", "reboot", "verify", "return"])

    node.machine.log(xid(0, 48))
    becomes(node.steps, ["cordon", "drain", "hold"])
    assert node.is_cordoned() and node.calls("reboot") == ["reboot"]
    assert "a reboot has not cured" in standing(ask)["gpu-1"][1]
    becomes(lambda: [(one["ended_by"], [step["step"] for step in one["steps"]])
                     for one in ask("incidents", node.uuids[0])["incidents"]],
            [(None, ["cordon", "drain", "hold"]), ("a reboot", ["cordon", "drain", "reboot", "verify", "return"]),
             ("a reset", planned)])

    # A person mends it, and asks for the proof.
    node.power_cycle()
    becomes(lambda: health_state(cluster), ("True", "NoFailure"))
    assert node.steps()[-1] == "hold"
    ask("repair", "gpu-1", "--apply")
    becomes(node.steps, ["verify", "return"])
    becomes(lambda: cluster.call("GET", f"{BUDGETS}/cluster")["spec"]["slots"], [])


def test_pods_that_an_eviction_would_harm_are_waited_for_and_the_deadline_reports_them(cluster, add, repairing, ask):
    harmed, guarded, allowed = add("harmed"), add("guarded"), add("allowed")
    harmed.add_pod("bare", owner={})
    harmed.add_pod("lease", gpus=0, labels={"akash.network": "true"})
    harmed.add_pod("bystander", gpus=0)
    allowed.add_pod("scratch", volumes=[{"name": "scratch", "emptyDir": {}}])
    guarded.add_pod("quorum")
    cluster.call("POST", BUDGETS_OF_PODS, {"metadata": {"name": "quorum"}, "spec": {
        "minAvailable": 1, "selector": {"matchLabels": {"app": "quorum"}}}})
    cluster.call("PATCH", f"{BUDGETS_OF_PODS}/quorum/status", {"status": {
        "observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 0, "desiredHealthy": 1, "expectedPods": 1}})
    repairing("--repair-at-once", 3, "--repair-in-total", 3, "--repair-stop-at", 4, "--repair-evicts", "local-data",
              "--repair-drain-timeout", "4s")
    for node in (harmed, guarded, allowed):
        node.machine.log(xid(0, 79))
    allowed.let_go("scratch")
    becomes(allowed.calls, ["reboot"])
    for node in (harmed, guarded):
        becomes(node.steps, ["cordon", "drain", "hold"])
        assert (node.evicted(), node.calls()) == ([], [])
    assert "1 for akash-lease, 1 for no-controller" in standing(ask)["harmed"][1]
    assert {one["pod"]: one["hindrance"] for one in ask("repair", "harmed")["pods"]} == {
        "bare": "no-controller", "lease": "akash-lease", "bystander": None}
    assert "quorum" in " ".join(ask("repair", "guarded")["warnings"])
    assert "quorum" not in json.dumps(guarded.read())


def test_a_persons_uncordon_cancels_and_their_cordon_is_never_lifted(cluster, add, repairing, ask):
    cancelled, taken, before = add("cancelled"), add("taken"), add("before")
    cluster.kubectl("cordon", "before")
    cancelled.add_pod("slow")
    taken.add_pod("stuck")
    repairing("--repair-at-once", 3, "--repair-in-total", 3, "--repair-stop-at", 4)
    for node in (cancelled, taken, before):
        node.machine.log(xid(1, 79))
    becomes(lambda: cancelled.evicted() + taken.evicted(), ["slow", "stuck"])
    cluster.kubectl("uncordon", "cancelled")
    cancelled.let_go("slow")
    (cluster.directory / "cordon.yaml").write_text(
        "apiVersion: v1\nkind: Node\nmetadata: {name: taken}\nspec: {unschedulable: true}\n")
    cluster.kubectl("apply", "--server-side", "-f", cluster.directory / "cordon.yaml")
    for node in (cancelled, taken):
        becomes(node.steps, ["cordon", "drain", "cancel"])
    assert "someone else has cordoned it" in standing(ask)["before"][1]

    ask("repair", "before", "--apply")
    becomes(before.calls, ["reboot"])
    before.power_cycle()
    becomes(lambda: before.steps()[-1], "return")
    assert [node.is_cordoned() for node in (cancelled, taken, before)] == [False, True, True]
    assert cancelled.calls() == taken.calls() == []
    assert "a person has cancelled its repair" in standing(ask)["cancelled"][1]


def test_no_node_is_stranded_by_a_failed_reboot_a_further_fault_or_a_proof_that_stalls(cluster, add, repairing, ask):
    refusing, further, blind, stuck = (add(name) for name in ("refusing", "further", "blind", "stuck"))
    refusing.make("reboot", "echo 'Failed to talk to init daemon' >&2; exit 1")
    further.make("nvidia-smi", f"""[ "$3" != --gpu-reset ] ||
        echo '4,900,1,-;{xid(1, 79)}' >>{further.machine.root}/dev/kmsg""")
    controller = repairing("--repair-at-once", 4, "--repair-in-total", 4, "--repair-stop-at", 5,
                           "--repair-step-timeout", "8s")
    for node, code in ((refusing, 79), (further, 48), (blind, 79), (stuck, 79)):
        node.machine.log(xid(0, code))
    becomes(blind.calls, ["reboot"])
    blind.power_cycle("call * returns 3")
    becomes(lambda: further.calls("reboot"), ["reboot"])
    further.power_cycle()
    becomes(further.steps, ["cordon", "evict", "reset", "verify", "drain", "reboot", "verify", "return"])
    for node, reason in ((refusing, "Failed to talk to init daemon"), (blind, "its driver has not described"),
                         (stuck, "no new boot is seen")):
        becomes(lambda node=node: node.steps()[-1], "hold")
        assert reason in standing(ask)[node.name][1] and node.calls() == ["reboot"]
    assert 'gpumuster_node_repair{node="stuck",state="held",step="hold"} 1' in controller.get("/metrics")[1]
    eventually(lambda: "RepairHold" in cluster.kubectl("get", "events", "--field-selector=involvedObject.name=stuck"))


def test_the_bounds_hold_and_many_failures_stop_it_until_a_person_resumes(cluster, add, repairing, ask):
    nodes = [add(f"gpu-{number}") for number in range(3)]
    for node in nodes:
        node.add_pod(f"on-{node.name}")
    controller = repairing("--repair-at-once", 1, "--repair-in-total", 2, level="drain")
    for node in nodes:
        node.machine.log(xid(0, 79))
    controller.wait_for_log("repair is stopped, since 3 nodes failed within 10m")
    becomes(lambda: ["is stopped" in reason for _, reason in standing(ask).values()], [True] * 3)
    assert sum(node.is_cordoned() for node in nodes) <= 1 and [node.evicted() for node in nodes] == [[]] * 3
    assert ask("repair", next(node.name for node in nodes if not node.is_cordoned()), "--apply", status=1)["blocker"]

    assert "goes on" in run(GPUMUSTER, "repair", "--resume", "--kubeconfig", cluster.kubeconfig).stdout
    for _ in range(2):
        [node] = eventually(lambda: [node for node in nodes if node.evicted()])
        assert [state for state, _ in standing(ask).values()].count("active") == 1
        node.let_go(f"on-{node.name}")
        becomes(node.steps, ["cordon", "drain", "hold"])
    assert sorted(reason.split(", ")[-1] for _, reason in standing(ask).values()) == [
        "and the level of repair is drain"] * 2 + ["which is all that --repair-in-total allows"]
    assert [node.calls() for node in nodes] == [[]] * 3


BUSY = '''case "$*" in *--gpu-reset*) echo "In use by another client"; exit 255;; esac'''


def test_a_stop_withdraws_a_reset_and_no_deadline_runs_until_it_ends(cluster, add, repairing, ask):
    node, second = add(), add("gpu-2")
    node.make("nvidia-smi", BUSY)
    repairing("--repair-stop-at", "2", "--repair-drain-timeout", "2s")
    node.machine.log(xid(0, 48))
    eventually(lambda: node.calls("--gpu-reset"))
    second.machine.log(xid(0, 48))
    becomes(node.steps, ["cordon", "evict", "reset", "evict"])
    assert repair_of(node.read())["steps"][2]["result"] == "declined: the request was withdrawn"
    first = ask("repairs")["repairs"][0]["deadline"]
    eventually(lambda: datetime.now(timezone.utc) > datetime.fromisoformat(first) + timedelta(seconds=6))
    assert standing(ask)["gpu-1"][0] == "active"

    node.make("nvidia-smi", "")
    assert ask("repair", "--resume")["stopped"] is None
    becomes(node.steps, ["cordon", "evict", "reset", "evict", "reset", "verify", "return"])


@pytest.mark.parametrize("way", ["label", "level"])
def test_a_reboot_that_is_asked_for_can_be_called_off(cluster, add, repairing, way):
    node = add()
    node.add_pod("train")
    controller = repairing()
    node.machine.log(xid(0, 79))
    eventually(node.evicted)
    node.daemon.kill()
    node.let_go("train")
    becomes(node.steps, ["cordon", "drain", "reboot"])
    controller.stop()
    if way == "label":
        cluster.set_labels("gpu-1", {"gpumuster.dev/no-repair": "true"})
    else:
        repairing(level="drain")
        eventually(lambda: repair_of(node.read()).get("withdrawn"))
    node.restart_daemon()
    node.daemon.wait_for_log("request is declined")
    assert node.calls("reboot") == []


def test_a_cancel_does_not_cover_a_worse_fault_and_a_lost_record_holds_the_node(cluster, add, repairing, ask):
    node = add(labels=OPERATED)
    node.add_pod("bare", owner={})
    repairing()
    node.machine.log(xid(0, 48))
    eventually(node.is_cordoned)
    cluster.kubectl("uncordon", "gpu-1")
    becomes(lambda: node.step()["step"], "cancel")
    node.machine.log(xid(0, 79))
    eventually(node.is_cordoned)

    cluster.kubectl("annotate", "--overwrite", "node", "gpu-1", "gpumuster.dev/repair={\"steps\": []}")
    becomes(node.steps, ["hold"])
    assert "missing or cannot be read" in standing(ask)["gpu-1"][1]


def test_a_job_that_the_server_refuses_is_logged_before_any_node_needs_it(repairing, tmp_path):
    (tmp_path / "job.yaml").write_text(json.dumps({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {
        "spec": {"containers": [{"name": "check", "image": "check", "comand": ["true"]}]}}}}))
    repairing("--repair-job", tmp_path / "job.yaml").wait_for_log("--repair-job cannot be made.*comand")


def test_it_keeps_out_of_others_way_and_unknown_starts_nothing(cluster, add, repairing, ask):
    cluster.send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": "nodemaintenances.maintenance.nvidia.com"},
        "spec": {"group": "maintenance.nvidia.com", "scope": "Namespaced",
                 "names": {"kind": "NodeMaintenance", "plural": "nodemaintenances"},
                 "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": {
                     "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]}})
    maintenances = "/apis/maintenance.nvidia.com/v1alpha1/namespaces/default/nodemaintenances"
    eventually(lambda: cluster.call("POST", maintenances, {
        "apiVersion": "maintenance.nvidia.com/v1alpha1", "kind": "NodeMaintenance", "metadata": {"name": "firmware"},
        "spec": {"nodeName": "serviced"}}))
    cluster.call("POST", "/apis/apps/v1/namespaces/default/daemonsets", {
        "metadata": {"name": "kured", "annotations": {"weave.works/kured-node-lock": '{"nodeID":"locked","TTL":0}'}},
        "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {
            "metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "main", "image": "kured"}]}}}})
    nodes = [add("serviced"), add("locked"), add("exempt", labels={"gpumuster.dev/no-repair": "true"}), add("silent"),
             add("upgraded", labels={"nvidia.com/gpu-driver-upgrade-state": "drain-required"})]
    for node in nodes:
        node.machine.log(xid(0, 79))
    becomes(lambda: len(standing(ask)), 5)
    nodes[3].daemon.kill()
    cluster.call("DELETE", "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases/gpumuster-node-silent")
    controller = repairing("--repair-stop-at", 9)
    for name, reason in {"serviced": "NodeMaintenance firmware", "locked": "kured's lock", "exempt": "no-repair",
                         "upgraded": "GPU operator", "silent": "not heard"}.items():
        assert reason in standing(ask)[name][1]
        if name != "silent":
            controller.wait_for_log(f"{name}: its repair waits")
    assert not any(node.is_cordoned() for node in nodes)
    cluster.call("DELETE", maintenances)
    eventually(nodes[0].is_cordoned)


@pytest.mark.parametrize("outcome, end", [("Complete", "return"), ("Failed", "hold")])
def test_the_operators_job_must_pass(cluster, add, repairing, tmp_path, outcome, end):
    node = add()
    (tmp_path / "job.yaml").write_text(
        "apiVersion: batch/v1\nkind: Job\nspec: {template: {spec: {containers: [{name: diag, image: dcgm}]}}}\n")
    repairing("--repair-job", tmp_path / "job.yaml")
    node.machine.log(xid(1, 48))
    [job] = eventually(lambda: cluster.call("GET", JOBS)["items"])
    pod = job["spec"]["template"]["spec"]
    assert (pod["nodeName"], pod["containers"][0]["env"][1]["value"], node.is_cordoned()) == (
        "gpu-1", node.uuids[1], True)
    now = job["metadata"]["creationTimestamp"]
    ended = {"Complete": {"completionTime": now}, "Failed": {}}[outcome]
    cluster.call("PATCH", f"{JOBS}/{job['metadata']['name']}/status", {"status": ended | {
        "startTime": now, "conditions": [{"type": kind, "status": "True"} for kind in (
            {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}[outcome], outcome)]}})
    becomes(node.steps, ["cordon", "evict", "reset", "verify", "job", end])


def test_by_default_and_at_the_level_plan_nothing_is_done_and_turning_it_off_holds_what_had_begun(
        cluster, add, repairing, ask):
    node = add()
    node.add_pod("train")
    planner = repairing(level="plan")
    node.machine.log(xid(0, 79))
    planner.wait_for_log(r"repair would cordon \(.*\), drain \(1 pod\), reboot .*, verify .*, return")
    assert "the level of repair is plan" in ask("repair", "gpu-1", "--apply", status=1)["blocker"]
    assert (planner.stop(), node.steps(), node.is_cordoned()) == (0, [], False)

    asked = repairing("--repair-on-request")
    asked.wait_for_log("repairs begin only on request")
    refused = run(GPUMUSTER, "repair", "gpu-1", node.uuids[1], "--apply", "--kubeconfig", cluster.kubeconfig)
    assert refused.returncode == 2 and "has not failed" in refused.stderr and not node.is_cordoned()
    assert ask("repair", "gpu-1", node.uuids[0], "--apply")["state"] == "active"
    assert asked.stop() == 0
    repairing(level="off")
    becomes(lambda: node.step()["detail"], "repair was turned off")


def test_a_daemon_heeds_no_request_that_is_old_of_another_boot_or_beyond_its_level(cluster, add):
    node = add(level="reset")
    node.machine.log(xid(0, 79))
    beat = "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases/gpumuster-node-gpu-1"

    def request(step, boot="first-boot", at=None, card=0):
        at = at or eventually(lambda: cluster.call("GET", beat))["spec"]["renewTime"]
        record = {"bootId": boot, "steps": [{"step": step, "at": at}],
                  "attempts": [{"step": step, "at": at, "cards": [{"uuid": node.uuids[card]}]}]}
        cluster.call("PATCH", "/api/v1/nodes/gpu-1", {
            "metadata": {"annotations": {"gpumuster.dev/repair": json.dumps(record)}}, "spec": {"unschedulable": True}})
        eventually(lambda: cluster.call("GET", beat)["spec"]["renewTime"] > at)

    node.daemon.wait_for_log("XID 79")
    request("reset", boot="an-earlier-boot")
    for arguments, answer in (({"step": "reboot"}, "may not reboot"), ({"step": "reset", "card": 1}, "has ended"),
                              ({"step": "reset", "at": "2020-01-01T00:00:00Z"}, "too old")):
        request(**arguments)
        node.daemon.wait_for_log(f"declined: .*{answer}")
    assert node.calls() == []
    status, _ = cluster.send("PATCH", "/api/v1/nodes/gpu-1", {}, token=cluster.users["node"]["token"])
    assert status == 403


@pytest.mark.parametrize("flags, complaint", [
    (["--repair", "restart"], "restart"), (["--repair-in-total", "0"], "neither a number of nodes"),
    (["--repair-stop-at", "150%"], "neither a number of nodes"), (["--repair-evicts", "all"], "all"),
    (["--repair-job", __file__], "test_repair.py"), (["--repair-job", "absent.yaml"], "absent.yaml")])
def test_a_wrong_flag_is_refused_by_name(flags, complaint):
    result = run(GPUMUSTER, "controller", *flags)
    assert result.returncode == 2 and flags[0] in result.stderr and complaint in result.stderr
