"""The daemon asks the kubelet which card a container has."""

import json
import threading

import grpc
import pytest

from harness.objects import add_node, add_pod
from harness.program import GPUMUSTER, GPUMUSTER_NODE, output_of
from harness.waiting import becomes
from pod_resources import PodResources


@pytest.fixture
def kubelet(machine):
    machine.install_driver()
    machine.describe_h100s(*["ok"] * 8)
    server = PodResources(machine)
    yield server
    server.close()


def holders(cluster):
    document = json.loads(output_of(GPUMUSTER, "gpus", "-o", "json", "--kubeconfig", cluster.kubeconfig))
    return ({gpu["uuid"]: holder["pod"] for gpu in document["gpus"] for holder in gpu["holders"]},
            [holder["pod"] for holder in document["unplaced_holders"]], [note["code"] for note in document["notes"]])


def report(machine):
    return json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))["spec"]


def test_a_holder_moves_onto_its_card_without_waiting_for_the_interval(cluster, machine, kubelet, start_daemon):
    add_node(cluster, "gpu-1")
    start_daemon(machine, interval="1h").wait_for_log("published")
    add_pod(cluster, "train", "gpu-1", {"nvidia.com/gpu": "2"})
    assert holders(cluster) == ({}, ["train"], [])
    kubelet.give("train", "nvidia.com/gpu", ["GPU-5", "GPU-2"])
    becomes(lambda: holders(cluster), ({"GPU-2": "train", "GPU-5": "train"}, [], []))


def test_a_failing_kubelet_leaves_the_last_known_cards_and_says_so(cluster, machine, kubelet, start_daemon):
    add_node(cluster, "gpu-1")
    add_pod(cluster, "train", "gpu-1", {"nvidia.com/gpu": "1"})
    kubelet.give("train", "nvidia.com/gpu", ["GPU-3"])
    daemon = start_daemon(machine)
    becomes(lambda: holders(cluster), ({"GPU-3": "train"}, [], []))
    working = kubelet.answer
    kubelet.answer = lambda context: context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "rejected by rate limit")
    becomes(lambda: holders(cluster), ({"GPU-3": "train"}, [], ["section-unreadable"]))
    daemon.wait_for_log("gRPC status 8: rejected by rate limit")
    kubelet.answer = working
    becomes(lambda: holders(cluster)[2], [])


def test_a_reply_far_above_grpcs_usual_limit_is_read_and_its_placeholders_left_out(machine, kubelet):
    kubelet.give("shared", "volcano.sh/vgpu-memory", [f"GPU-{'0' * 36}-memory-{unit}" for unit in range(160_000)])
    kubelet.give("whole", "nvidia.com/gpu", ["GPU-0"])
    assert [one["pod"] for one in report(machine)["kubelet"]["assignments"]] == ["whole"]


@pytest.mark.parametrize("fault, said", [("garbage", "not a list of pods"), ("hang", "did not answer within 5s")])
def test_a_kubelet_that_hangs_or_talks_nonsense_costs_only_its_section(machine, kubelet, fault, said):
    released = threading.Event()
    kubelet.answer = lambda context: b"\x0a\xff" if fault == "garbage" or released.wait(60) else b""
    spec = report(machine)
    released.set()
    assert "kubelet" not in spec and len(spec["nvml"]["devices"]) == 8
    assert [(problem["section"], said in problem["reason"]) for problem in spec["problems"]] == [("kubelet", True)]
