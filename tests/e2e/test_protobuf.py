"""Nodes and Pods are read as protobuf, and come out as they do from the same server's JSON."""

import contextlib
import json

import pytest

from harness.control_plane import Session
from harness.objects import add_node, add_pod
from harness.program import BUILD, GPUMUSTER, output_of
from harness.random_objects import Maker
from harness.relays import refusal

PODS = "/api/v1/namespaces/default/pods"
NODES = "/api/v1/nodes"
PROTOBUF = "application/vnd.kubernetes.protobuf"


@pytest.fixture
def session(cluster):
    with contextlib.closing(Session(cluster)) as opened:
        yield opened


@pytest.fixture
def classes(cluster):
    made = [("/apis/scheduling.k8s.io/v1/priorityclasses", "low", {"value": -5}),
            ("/apis/scheduling.k8s.io/v1/priorityclasses", "high", {"value": 1000000}),
            ("/apis/node.k8s.io/v1/runtimeclasses", "heavy",
             {"handler": "kata", "overhead": {"podFixed": {"cpu": "1"}}})]
    for path, name, members in made:
        cluster.call("POST", path, {"metadata": {"name": name}, **members})
    yield
    for path, name, _ in made:
        cluster.call("DELETE", f"{path}/{name}")


def compared(session, path, directory):
    for name, accept in (("json", "application/json"), ("protobuf", PROTOBUF)):
        (directory / name).write_bytes(session.open("GET", path, accept=accept).read())
    assert (directory / "protobuf").read_bytes().startswith(b"k8s\0")
    return output_of(BUILD / "compare-encodings", path.split("/")[-1], directory / "json", directory / "protobuf")


def test_seeded_pods_are_equal_in_both_encodings(session, classes, tmp_path):
    for seed in range(300):
        maker, name = Maker(seed), f"seed-{seed}"
        spec = maker.pod_spec()
        session.send("POST", PODS, {"metadata": maker.metadata(name), "spec": spec})
        session.send("PATCH", f"{PODS}/{name}/status", {"status": maker.pod_status(spec)})
        if seed % 10 == 0:
            session.send("DELETE", f"{PODS}/{name}")
    left = len(json.loads(session.send("GET", PODS))["items"])
    assert left > 270
    assert compared(session, PODS, tmp_path) == f"{left} equal\n"


def test_seeded_nodes_are_equal_in_both_encodings(session, tmp_path):
    for seed in range(100):
        session.send("POST", f"{NODES}?fieldManager={'gpumuster' if seed % 2 else 'kubectl'}",
                     Maker(seed).node(f"seed-{seed}"))
    assert compared(session, NODES, tmp_path) == "100 equal\n"


def test_a_list_of_pods_takes_far_fewer_bytes_than_its_json(cluster, tcp_relay, kubeconfig):
    add_node(cluster, "gpu-1")
    for number in range(100):
        add_pod(cluster, f"pod-{number}", "gpu-1", {"cpu": "10m"})
    relayed = kubeconfig("controller", server=f"https://127.0.0.1:{tcp_relay.port}")
    output_of(GPUMUSTER, "status", "--kubeconfig", relayed)
    assert tcp_relay.bytes_answered < 0.9 * len(cluster.send("GET", PODS)[1])


def test_a_list_that_times_out_is_asked_for_in_smaller_pages(cluster, api_relay, kubeconfig, start):
    add_node(cluster, "gpu-1")
    add_pod(cluster, "train", "gpu-1", {"nvidia.com/gpu": "2"})
    command = (GPUMUSTER, "pods", "--kubeconfig", kubeconfig("controller", server=api_relay.url))
    timeout = refusal(504, "Timeout: request did not complete within the allotted timeout")

    api_relay.answer = lambda _, path: timeout if path.startswith("/api/v1/pods?") and "limit=50&" not in path else None
    assert "train" in output_of(*command)

    api_relay.answer = lambda _, path: timeout if path.startswith("/api/v1/pods?") else None
    program = start(*command)
    assert program.process.wait() == 3
    assert "the API server timed out the list of pods" in program.log
