"""Incidents: what the controller records, what is asked of them, and what Prometheus gives in their place."""

import contextlib
import json
import re
import time

import pytest

from browser.page import rows
from harness.control_plane import BUDGETS, HISTORIES, REPORTS
from harness.history import DAY, HOUR, Card, Series, backfill, rfc3339
from harness.machine import address_of, write_atomically, xid
from harness.metrics import Prometheus
from harness.objects import health_state
from harness.program import GPUMUSTER, output_of, run
from harness.repair import PODS, RepairableNode
from harness.waiting import becomes, eventually
from pod_resources import PodResources

pytest_plugins = ["browser.fixtures"]

HEARTBEATS = "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases"


@pytest.fixture
def node(cluster, start_daemon, tmp_path):
    made = RepairableNode(cluster, "gpu-1", tmp_path / "gpu-1", start_daemon, level="off")
    kubelet = PodResources(made.machine)
    for name, card in zip(("train", "other"), made.uuids):
        made.add_pod(name)
        kubelet.give(name, "nvidia.com/gpu", [card])
    becomes(lambda: [len(one["holders"]) for one in ask(cluster, "gpus")[1]["gpus"]], [1, 1])
    made.kubelet = kubelet
    yield made
    kubelet.close()


@pytest.fixture
def recorder(cluster, start_controller):
    def start_one():
        program = start_controller("--lease-duration", "2s", labels="")
        eventually(lambda: cluster.call("GET", BUDGETS)["items"])
        return program

    return start_one


def ask(cluster, *words):
    result = run(GPUMUSTER, *words, "-o", "json", "--kubeconfig", cluster.kubeconfig)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def stored(cluster):
    return [(one["node"], one.get("xid"), one.get("endedBy"))
            for history in cluster.call("GET", HISTORIES)["items"] for one in history["spec"]["incidents"]]


def test_an_incident_outlives_the_pod_the_reboot_and_the_cards_move(cluster, node, recorder, start_daemon, tmp_path):
    controller = recorder()
    node.machine.log(xid(0, 79), xid(1, 13),
                     xid(0, 154, "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"))
    becomes(lambda: stored(cluster), [("gpu-1", 79, None)])
    eventually(lambda: "GPUFailed" in cluster.kubectl("get", "events", "--field-selector", "involvedObject.name=train"))
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    node.power_cycle("init 9")
    becomes(lambda: health_state(cluster), ("Unknown", "NoEvidence"))
    assert stored(cluster) == [("gpu-1", 79, None)]
    node.describe()
    becomes(lambda: stored(cluster), [("gpu-1", 79, "a reboot")])

    status, answer = ask(cluster, "incidents", "default/train")
    assert (status, answer["answer"][:4], answer["incidents"][0]["pods"]) == (1, "Yes:", ["default/train"])
    status, answer = ask(cluster, "incidents", "other", "-n", "default")
    assert (status, answer["answer"][:8], answer["incidents"]) == (0, "No fault", [])
    assert run(GPUMUSTER, "incidents", "gpu-2", "--kubeconfig", cluster.kubeconfig).returncode == 3

    second = RepairableNode(cluster, "gpu-2", tmp_path / "gpu-2", start_daemon, level="off")
    second.uuids[1] = node.uuids[0]
    second.power_cycle()
    second.machine.log(xid(1, 48))
    becomes(lambda: stored(cluster), [("gpu-1", 79, "a reboot"), ("gpu-2", 48, None)])
    serial = cluster.call("GET", f"{REPORTS}/gpu-2")["spec"]["health"]["cards"][1]["serial"]
    _, evidence = ask(cluster, "evidence", "gpu-2", address_of(1))
    assert (evidence["serial"], [one["xid"] for one in evidence["incidents"]]) == (serial, [79, 48])
    letter = output_of(GPUMUSTER, "evidence", "gpu-2", node.uuids[0], "-o", "markdown", "--kubeconfig",
                       cluster.kubeconfig)
    assert "has had 2 failures" in letter and serial in letter and "train" not in letter
    assert f'gpumuster_recent_failures{{node="gpu-2",gpu="{node.uuids[0]}",code="xid-hardware"}} 1' in controller.get(
        "/metrics")[1]

    output_of(GPUMUSTER, "snapshot", tmp_path / "fleet.json", "--kubeconfig", cluster.kubeconfig)
    saved = json.loads(output_of(GPUMUSTER, "incidents", "--from", tmp_path / "fleet.json", "-o", "json"))
    assert saved["incidents"] == ask(cluster, "incidents")[1]["incidents"]
    writes = cluster.writes_by_gpumuster("cardhistories")
    controller.kill()
    recorder()
    cluster.call("DELETE", "/api/v1/nodes/gpu-2")
    becomes(lambda: stored(cluster)[-1], ("gpu-2", 48, "the Node's deletion"))
    assert cluster.writes_by_gpumuster("cardhistories") == writes + 1


def test_without_a_controller_it_says_unknown_and_a_late_one_records_what_it_missed(cluster, node, recorder):
    assert ask(cluster, "incidents", "default/train")[0] == 3
    node.machine.log(xid(0, 79))
    node.daemon.wait_for_log("XID 79")
    becomes(lambda: ask(cluster, "incidents", "default/train")[0], 1)
    cluster.call("DELETE", PODS, {"gracePeriodSeconds": 0})
    node.power_cycle()
    becomes(lambda: ask(cluster, "health")[0], 0)
    recorder()
    becomes(lambda: stored(cluster), [("gpu-1", 79, "a reboot")])
    status, answer = ask(cluster, "incidents", "default/train")
    assert status == 3 and "are not all known" in answer["answer"]


def test_a_pod_that_is_given_a_failed_card_is_hit_too_and_hardware_is_not_taken_for_a_pod(cluster, node, recorder):
    recorder()
    node.machine.log(xid(0, 48))
    becomes(lambda: stored(cluster), [("gpu-1", 48, None)])
    cluster.call("DELETE", f"{PODS}/train", {"gracePeriodSeconds": 0})
    node.add_pod("late")
    node.kubelet.give("late", "nvidia.com/gpu", [node.uuids[0]])
    eventually(lambda: "GPUFailed" in cluster.kubectl("get", "events", "--field-selector", "involvedObject.name=late"))
    becomes(lambda: ask(cluster, "incidents", "default/late")[1]["answer"][:22], "Yes: default/late held")

    answer = ask(cluster, "incidents", "gpu-1", "-n", "default")[1]
    assert (answer["answer"], len(answer["incidents"])) == (None, 1)
    for name, status in (("gpu-1/0", 3), ("gpu-1/GPU-nope", 3), ("pod/late", 2)):
        assert run(GPUMUSTER, "incidents", name, "--kubeconfig", cluster.kubeconfig).returncode == status


def test_a_pod_that_a_dropped_failure_may_have_hit_is_not_cleared(cluster, node, recorder):
    recorder()
    assert ask(cluster, "incidents", "default/gone")[0] == 0
    cluster.call("POST", HISTORIES, {"apiVersion": "gpumuster.dev/v1alpha1", "kind": "CardHistory",
                                     "metadata": {"name": "gpu-old"}, "spec": {"forgotten": 1, "incidents": [
                                         {"node": "gpu-1", "code": "card-lost", "severity": "failed",
                                          "began": rfc3339(time.time() + HOUR)}]}})
    status, answer = ask(cluster, "incidents", "default/gone")
    assert status == 3 and "has dropped its oldest failures" in answer["answer"]


def test_a_saved_log_has_its_failures_and_no_time_is_made_up(tmp_path):
    (tmp_path / "dmesg").write_text(f"[ 4321.000000] {xid(0, 79)}\n")
    [incident] = json.loads(run(GPUMUSTER, "incidents", "--from", tmp_path / "dmesg", "-o", "json").stdout)["incidents"]
    assert (incident["xid"], incident["pci_address"], incident["began"]) == (79, address_of(0), None)


def test_the_page_has_the_incidents_and_the_repairs(cluster, node, start_controller, browser):
    controller = start_controller("--repair", "drain", labels="").wait_until_ready()
    node.machine.log(xid(0, 48, "<b>bold</b>"))
    browser.open(controller.http_address, "repairs")
    becomes(lambda: [(row["Node"], row["State"], row["Step"]) for row in rows(browser, "Repairs")],
            [("gpu-1", "active", "evict")])
    browser.open(controller.http_address, "pods/default/train")
    becomes(lambda: [(row["Held by"], row["Ended"]) for row in rows(browser, "Incidents")],
            [("default/train", "stands")])


def test_prometheus_stands_in_for_the_records(tmp_path):
    now = int(time.time())
    start, hit, again = now - 3 * DAY, now - 2 * DAY, now - 5 * HOUR

    def gauge(index, span, value, pod=""):
        card = Card("gpu-1", index)
        holder = {"exported_namespace": "ml", "exported_pod": pod} if pod else {}
        return Series("DCGM_FI_DEV_XID_ERRORS", {"job": "dcgm", "instance": "a", "UUID": card.uuid, "gpu": str(index),
                                                 "Hostname": "gpu-1", "err_code": str(value)} | holder, span, value)

    backfill([gauge(0, (start, hit), 0, "gone"), gauge(0, (hit, hit + 3 * HOUR), 79),
              gauge(0, (hit + 4 * HOUR, again), 0, "later"), gauge(0, (again, again + HOUR), 48, "later"),
              gauge(0, (again + HOUR, now), 0), gauge(1, (start, hit), 0, "buggy"), gauge(1, (hit, now), 31, "buggy")],
             tmp_path, 60)
    with contextlib.closing(Prometheus({}, tmp_path)) as prometheus:
        def incidents(*words):
            result = run(GPUMUSTER, "incidents", *words, "--prometheus", prometheus.url, "-o", "json")
            assert result.stdout, result.stderr
            return result.returncode, [(one["xid"], one["pods"]) for one in json.loads(result.stdout)["incidents"]]

        assert incidents() == incidents("gpu-1") == (0, [(48, ["ml/later"]), (79, ["ml/gone"])])
        assert incidents("ml/gone") == (1, [(79, ["ml/gone"])])
        assert incidents("ml/buggy") == (0, [])
        assert incidents("--since", rfc3339(now - DAY)) == (0, [(48, ["ml/later"])])


def answer_for(cluster, pod, *flags):
    status, answer = ask(cluster, "incidents", f"default/{pod}", *flags)
    return f"{status} {answer['answer']}"


def silence(cluster, node):
    node.daemon.kill()
    cluster.call("PATCH", f"{HEARTBEATS}/gpumuster-node-{node.name}", {"spec": {"leaseDurationSeconds": 1}})
    eventually(lambda: f"the health of {node.name} is not known" in answer_for(cluster, "gone"))


def passed(stamp):
    eventually(lambda: rfc3339(time.time() - 1) > stamp)
    return stamp


def test_no_pod_is_cleared_across_a_reboot_that_no_daemon_saw_coming(cluster, node, recorder):
    recorder()
    assert answer_for(cluster, "gone").startswith("0 No fault")
    silence(cluster, node)
    node.machine.log(xid(0, 79))
    node.power_cycle()
    becomes(lambda: ask(cluster, "health")[0], 0)
    assert re.match("3 Not known.* log of gpu-1 .* was never read", answer_for(cluster, "gone"))

    until = passed(cluster.call("GET", f"{REPORTS}/gpu-1")["spec"]["health"]["unwatchedUntil"])
    assert answer_for(cluster, "gone", "--since", until).startswith("0 No fault")
    node.add_pod("trainer-0", owner={"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "trainer", "uid": "1",
                                     "controller": True})
    node.add_pod("web-x7k2p")
    for pod in ("trainer-0", "web-x7k2p"):
        cluster.call("PATCH", f"{PODS}/{pod}/status", {"status": {"startTime": rfc3339(time.time())}})
    assert re.match("3 Not known.* For an earlier pod of that name", answer_for(cluster, "trainer-0"))
    assert answer_for(cluster, "web-x7k2p").startswith("0 No fault")

    node.power_cycle()
    eventually(lambda: "has rebooted" in answer_for(cluster, "web-x7k2p"))
    assert answer_for(cluster, "gone", "--since", until).startswith("0 No fault")
    cluster.call("DELETE", "/api/v1/nodes/gpu-1")
    eventually(lambda: f"deleted, and was not watched before {until[:19]}" in answer_for(cluster, "gone"))


def test_no_pod_is_cleared_by_the_deletion_of_its_silent_node(cluster, node, recorder, start_daemon, tmp_path):
    unused = RepairableNode(cluster, "gpu-2", tmp_path / "gpu-2", start_daemon, level="off")
    recorder()
    becomes(lambda: health_state(cluster, "gpu-2")[0], "True")
    silence(cluster, unused)
    cluster.call("DELETE", "/api/v1/nodes/gpu-2")
    silence(cluster, node)
    assert "unwatched" not in cluster.call("GET", BUDGETS)["items"][0]["spec"]
    cluster.call("DELETE", "/api/v1/nodes/gpu-1")
    eventually(lambda: re.match("3 Not known.* gpu-1 has been deleted", answer_for(cluster, "train")))


@pytest.mark.parametrize("age, status", [(0, 3), (HOUR, 0)], ids=["since the daemon stopped", "long before"])
def test_a_wrapped_log_is_a_doubt_only_if_no_daemon_read_it(cluster, node, recorder, start_daemon, age, status):
    recorder()
    silence(cluster, node)
    write_atomically(node.machine.root / "proc/uptime", "9000.00 0.00\n")
    write_atomically(node.machine.root / "dev/kmsg", f"6,5000,{(9000 - age) * 10 ** 6},-;eth0: link up\n")
    start_daemon(node.machine)
    becomes(lambda: ask(cluster, "health")[0], 0)
    assert ask(cluster, "incidents", "default/gone")[0] == status
