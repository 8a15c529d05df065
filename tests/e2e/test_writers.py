"""No node holds up another, and no controller undoes another."""

import threading

import pytest

from harness.admission import refusing_policy, refusing_webhook
from harness.machine import Machine, xid
from harness.metrics import samples
from harness.nfd import PREFIX
from harness.objects import H100, add_node, h100_labels, health_state, is_tainted
from harness.program import ANY_PORTS, GPUMUSTER
from harness.waiting import becomes, eventually

NVIDIA = f"{PREFIX}pci-0302_10de.present"
QUICK = ["--lease-duration", "2s"]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine").boot()


@pytest.fixture
def two_failed(cluster, tmp_path, start_daemon):
    for name in ("gpu-1", "gpu-2"):
        machine = Machine(tmp_path / name, h100s=2).boot()
        machine.log(xid(0, 79))
        add_node(cluster, name, gpus=2)
        start_daemon(machine, name=name).wait_for_log("published the report")


def gauge(controller, name, label):
    return samples(controller.get("/metrics")[1], name, label)


def test_a_node_that_a_policy_refuses_holds_up_no_condition_takes_no_place_and_counts_as_untainted(
        cluster, two_failed, start_controller):
    with refusing_policy(cluster, 'object.metadata.name != "gpu-1"', "gpu-1", {}):
        # Half of the nodes may be tainted, and the first by name cannot be.
        controller = start_controller("--taint-failed")
        becomes(lambda: (health_state(cluster, "gpu-2"), is_tainted(cluster, "gpu-2")), (("False", "CardLost"), True))
        becomes(lambda: gauge(controller, "gpumuster_failed_nodes", "tainted"), {"true": 1, "false": 1})
        becomes(lambda: gauge(controller, "gpumuster_queue_failing", "queue"),
                {"labels": 1, "health": 1, "repair": 0})
        assert health_state(cluster) == (None, None) and "frozen" in controller.log
    becomes(lambda: health_state(cluster), ("False", "CardLost"))
    becomes(lambda: gauge(controller, "gpumuster_queue_failing", "queue"), {"labels": 0, "health": 0, "repair": 0})


def test_a_taint_that_is_refused_is_not_counted_and_costs_no_condition(cluster, two_failed, start_controller):
    taints = {"spec": {"taints": [{"key": "any", "effect": "NoSchedule"}]}}
    with refusing_policy(cluster, "!has(object.spec.taints)", "gpu-1", taints):
        controller = start_controller("--taint-failed", "--max-withheld", "100")
        becomes(lambda: [health_state(cluster, name)[0] for name in ("gpu-1", "gpu-2")], ["False"] * 2)
        becomes(lambda: gauge(controller, "gpumuster_queue_failing", "queue")["health"], 2)
        assert gauge(controller, "gpumuster_failed_nodes", "tainted") == {"true": 0, "false": 2}
    becomes(lambda: gauge(controller, "gpumuster_failed_nodes", "tainted"), {"true": 2, "false": 0})


@pytest.mark.parametrize("status", [400, 429, 500, "hangs"])
def test_a_label_and_a_failure_overtake_the_nodes_that_a_webhook_refuses(cluster, machine, daemon, start_controller,
                                                                         status):
    refused = [f"frozen-{number:02}" for number in range(60)]
    for name in refused:
        add_node(cluster, name, gpus=0)
    asked, released = [], threading.Event()

    def answer(node):
        asked.append(node)
        if node != "gpu-1" and status == "hangs":
            released.wait()
        return 200 if node == "gpu-1" or released.is_set() else status

    with refusing_webhook(cluster, answer, refused[0]):
        try:
            start_controller()
            eventually(lambda: len(asked) >= (4 if status == "hangs" else 120))
            cluster.set_labels("gpu-1", {"touched": "yes"})
            becomes(lambda: cluster.labels("gpu-1"), h100_labels(8) | {"touched": "yes"})
            for _ in range(5):
                cluster.set_labels("gpu-1", {H100: None})
                eventually(lambda: H100 in cluster.labels("gpu-1"))
            machine.log(xid(2, 79))
            becomes(lambda: health_state(cluster), ("False", "CardLost"))
            # Each of those went ahead of all the nodes that still wait for their first turn.
            assert status != "hangs" or len(set(asked)) < 30
        finally:
            released.set()


def test_health_is_written_without_any_family_of_labels(cluster, machine, daemon, start_controller):
    machine.log(xid(2, 79))
    start_controller("--taint-failed", labels=None)
    becomes(lambda: (health_state(cluster), is_tainted(cluster)), (("False", "CardLost"), True))
    assert cluster.labels("gpu-1") == {}


def test_replicas_with_different_flags_each_do_what_the_leader_does_not(nfd, machine, daemon, start_controller):
    machine.log(xid(2, 79))
    first = start_controller(*QUICK, labels="akash")
    first.wait_for_log("is now the leader")
    second = start_controller(*QUICK, "--taint-failed", labels="akash,nfd")
    eventually(lambda: {H100, NVIDIA} <= nfd.labels("gpu-1").keys() and is_tainted(nfd))
    assert "writer for akash" not in second.log

    # The roles change, and change back.
    assert first.stop() == 0
    second.wait_for_log("is now the leader")
    third = start_controller(*QUICK, labels="akash")
    nfd.set_labels("gpu-1", {H100: None, NVIDIA: None})
    eventually(lambda: {H100, NVIDIA} <= nfd.labels("gpu-1").keys())
    assert all("- taint" not in one.log for one in (first, second, third))

    # Once no controller is asked for the taint, the leader lifts it.
    assert second.stop() == 0
    eventually(lambda: not is_tainted(nfd))


@pytest.mark.parametrize("other_flags", [[], ["--taint-failed", "--max-withheld", "0"], ["--no-health-condition"]])
def test_a_controller_in_another_namespace_leaves_the_marks_to_the_one_that_wrote_them_while_that_runs(
        cluster, machine, daemon, start, start_controller, other_flags):
    machine.log(xid(2, 79))
    tainter = start_controller(*QUICK, "--taint-failed")
    eventually(lambda: is_tainted(cluster))
    other = start(GPUMUSTER, "controller", *ANY_PORTS, *QUICK, "--kubeconfig", cluster.kubeconfig, *other_flags)
    other.wait_for_log("the controller in the namespace gpumuster writes the health taint too")
    assert (health_state(cluster)[0], is_tainted(cluster)) == ("False", True)
    assert "- taint" not in other.log and "- condition" not in other.log and tainter.log.count("+ taint") == 1

    tainter.kill()
    eventually(lambda: not is_tainted(cluster))
