"""What a tenant writes costs in proportion to its size, and an inventory that is behind is withheld."""

import contextlib
import ctypes
import json
import os
from pathlib import Path

import pytest

from capped import answer, cap
from harness.crowds import CROWDS, GPU, T4, affinity, names, node, pod, resource_slice, zone_terms
from harness.objects import add_node, add_pod
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, output_of, run
from harness.waiting import becomes, eventually

PODS = "/api/v1/namespaces/default/pods"
STREAM = "akash.inventory.v1.ClusterRPC/StreamCluster"
# Where the cost is the square of this, it is far above the cap on CPU.
MANY = 40_000


@pytest.mark.parametrize("name", CROWDS)
def test_very_many_of_one_thing(name, tmp_path):
    objects = CROWDS[name](MANY)
    (tmp_path / "crowd.json").write_text(json.dumps(objects))
    source = ["--from", tmp_path / "crowd.json"]
    assert answer("status", *source, mebibytes=768)["nodes"]["total"] == sum(one["kind"] == "Node" for one in objects)
    why = answer("why", "default/waiting", *source, mebibytes=768)
    assert why["code"] in ("fits", "does-not-fit", "wrong-scheduler", "undecided")


def test_a_fit_among_very_many_models_still_suggests_one():
    fit = answer("fit", ROOT / "examples/sdl/chat.yaml", "--from", "-", stdin=json.dumps(CROWDS["models"](MANY)),
                 mebibytes=768)
    assert fit["fits"] is False and "let model also accept nvidia m1" in json.dumps(fit)


def test_a_pod_is_refused_for_the_first_resources_that_no_node_has():
    why = answer("why", "default/waiting", "--from", "-", stdin=json.dumps(CROWDS["resource_names"](1000)))
    assert why["code"] == "does-not-fit" and "a.io/r000000, and no node has" in why["summary"]
    assert {"check": "resources", "reason": "waiting asks for 968 more of the resources that no node has"} in (
        why["fit"]["unchecked"])


def test_one_long_cell_does_not_widen_every_row():
    table = output_of(GPUMUSTER, "pending", "--from", "-", stdin=json.dumps(CROWDS["containers_with_shares"](100)))
    assert sum(len(line) > 1000 for line in table.splitlines()) == 1


def test_slices_give_a_node_512_cards():
    def gpus_with(cards):
        objects = [node("n", {}), resource_slice([f"GPU-{card}" for card in range(cards)])]
        document = answer("gpus", "--from", "-", stdin=json.dumps(objects))
        return len(document["gpus"]), [one["code"] for one in document["findings"]]

    assert (gpus_with(512), gpus_with(513)) == ((512, []), (512, ["registration-malformed"]))


@pytest.fixture
def server(cluster, start, kubeconfig):
    """Of the node gpu-1, under a cap on its memory and CPU."""
    add_node(cluster, "gpu-1", labels=T4)
    return start(*cap(768), GPUMUSTER, "serve", *ANY_PORTS, "--kubeconfig", kubeconfig("controller")).wait_until_ready()


def allocated(server):
    return server.inventory()["gpu-1"]["resources"]["gpu"]["quantity"]["allocated"]


def test_pods_with_20_000_resource_names_do_not_hold_up_the_inventory(cluster, server):
    for number in range(8):
        cluster.call("POST", PODS, pod(f"wide-{number}", names(20_000)))
    add_pod(cluster, "job", "gpu-1", {"nvidia.com/gpu": "3"})
    becomes(lambda: allocated(server), "3")


def test_pods_with_8_000_affinity_terms_do_not_weigh_on_every_scrape(cluster, server):
    for number in range(300):
        add_node(cluster, f"n{number}", labels=T4 | {"zone": "z15-7999" if number == 7 else "a"})
    add_pod(cluster, "job", "n7", GPU)
    for number in range(16):
        cluster.call("POST", PODS, pod(f"picky-{number}", {"nvidia.com/gpu": "8"},
                                       affinity=affinity(zone_terms(8000, f"z{number}-"))))

    def stranded():
        return [line for line in server.get("/metrics")[1].splitlines() if line.startswith("gpumuster_node_stranded")]

    expected = ['gpumuster_node_stranded_gpus{node="n7",model="t4",cause="fragmentation"} 7']
    becomes(stranded, expected)
    assert all(stranded() == expected for _ in range(50))


@contextlib.contextmanager
def thread_stopped(program, name):
    """As a debugger stops one thread. The others go on."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    thread = next(int(task.name) for task in Path(f"/proc/{program.process.pid}/task").iterdir()
                  if (task / "comm").read_text().strip() == name)
    if ptrace(seize, thread, None, None) != 0:
        pytest.skip("ptrace is not permitted here")
    ptrace(interrupt, thread, None, None)
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


def test_an_inventory_that_is_stuck_is_withheld_until_it_has_caught_up(cluster, server, start):
    def grpcurl(method):
        return run("grpcurl", "-plaintext", server.grpc_address, method)

    stream = start("grpcurl", "-plaintext", server.grpc_address, STREAM)
    eventually(lambda: "gpu-1" in stream.output)
    with thread_stopped(server, "inventory"):
        add_pod(cluster, "job", "gpu-1", {"cpu": "3720m"})
        stream.wait_for_log("Code: Unavailable\n.*more than 5s behind")
        assert "Code: Unavailable" in grpcurl("akash.provider.v1.ProviderRPC/GetStatus").stderr
        assert "NOT_SERVING" in grpcurl("grpc.health.v1.Health/Check").stdout
    server.wait_for_log("the inventory has caught up")
    stream = start("grpcurl", "-plaintext", server.grpc_address, STREAM)
    assert "3720m" in eventually(lambda: stream.output.count("\n}\n") and stream.output.split("\n}\n")[0])
