"""What a made-up machine cannot show: the chart's mounts, the kubelet's socket, exec, /dev/kmsg and repair."""

import contextlib
import json

import pytest

from harness.control_plane import Session
from harness.machine import address_of, xid
from harness.objects import h100_labels, health_condition, health_state
from harness.program import GPUMUSTER, run
from harness.repair import steps_of

from .cluster import NODE
from .gpu_node import CARDS, PODS
from .patience import comes_to

WELL = ("True", "NoFailure")
LOST = ("False", "CardLost")


def gpumuster(cluster, *arguments):
    return run(GPUMUSTER, *arguments, "--kubeconfig", cluster.kubeconfig)


def answer(cluster, *arguments):
    result = gpumuster(cluster, *arguments, "-o", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def findings(cluster):
    return sorted((one["gpu"], one["severity"]) for one in answer(cluster, "health")["findings"])


def holders(cluster):
    ledger = answer(cluster, "gpus")
    placed = {gpu["uuid"]: holder["pod"] for gpu in ledger["gpus"] for holder in gpu["holders"]}
    return placed, ledger["unplaced_holders"]


def unread_sections(node):
    return [problem["section"] for problem in node.report().get("problems", [])]


@pytest.fixture
def pods(cluster, node, driver):
    """The cards that the kubelet gave two pods."""
    given = node.run_pods(small=1, large=2)
    assert [len(cards) for cards in given.values()] == [1, 2] and set(given["small"] + given["large"]) < set(CARDS)
    yield given
    cluster.call("DELETE", PODS)
    comes_to(lambda: cluster.call("GET", PODS)["items"], [])


@pytest.fixture
def repair(cluster, driver):
    yield
    gpumuster(cluster, "acknowledge", NODE)
    comes_to(lambda: findings(cluster), [])


def test_the_chart_shows_the_daemon_its_host_and_the_node_is_labelled(cluster, node, release):
    expected = h100_labels(len(CARDS)) | {
        "feature.node.kubernetes.io/kernel-version.full": node.guest.shell("uname -r").strip(),
        "feature.node.kubernetes.io/kernel-config.NO_HZ_FULL": "true",
        "feature.node.kubernetes.io/pci-10de.present": "true",
        "feature.node.kubernetes.io/system-os_release.ID": "debian"}
    comes_to(lambda: {key: cluster.labels(NODE).get(key) for key in expected}, expected)
    cards = [device["address"] for device in node.report()["pci"]["devices"]]
    assert cards == [address_of(slot) for slot in range(len(CARDS))]
    assert set(unread_sections(node)) <= {"nvml"}
    assert [status["restartCount"] for status in release.containers().values()] == [0, 0]


def test_a_driver_that_is_mounted_later_is_picked_up_and_so_is_its_successor(cluster, node, release):
    daemon = release.containers()["gpumuster-node"]["containerID"]
    for version in ("565.57.01", "570.86.15"):
        node.unload_driver()
        comes_to(lambda: unread_sections(node), ["nvml"])
        node.load_driver(version)
        comes_to(lambda: cluster.labels(NODE).get("nvidia.com/cuda.driver-version.full"), version)
        comes_to(lambda: health_state(cluster, NODE), WELL)
        assert [device["uuid"] for device in node.report()["nvml"]["devices"]] == CARDS
    assert release.containers()["gpumuster-node"]["containerID"] == daemon


def test_the_ledger_names_the_very_cards_that_the_kubelet_gave(cluster, pods):
    comes_to(lambda: holders(cluster), ({card: pod for pod, cards in pods.items() for card in cards}, []))
    cluster.call("DELETE", f"{PODS}/large")
    comes_to(lambda: holders(cluster), ({pods["small"][0]: "small"}, []))


def test_two_pods_on_one_card_are_each_credited_their_own_processes(cluster, node, pods, tmp_path):
    [card] = pods["small"]
    node.run_processes(card, small=(1000, 20), large=(3000, 50))

    def top():
        (tmp_path / "node.prom").write_text(node.scrape())
        seen = answer(cluster, "top", "--from", tmp_path / "node.prom", "--gpu", card)
        return [[(one["pod"], one["container"], one["utilization_percent"], one["memory_used_bytes"])
                 for one in seen[key]] for key in ("pods", "unowned")]

    comes_to(top, [[("small", "main", 20, 1000 << 20)], [("large", "main", 50, 3000 << 20)]])
    node.run_processes(card)


def test_inspect_runs_nvidia_smi_in_the_pod(cluster, pods):
    comes_to(lambda: len(holders(cluster)[0]), 3)
    for pod, cards in pods.items():
        seen = answer(cluster, "inspect", f"default/{pod}", "--timeout", "100s")
        assert (seen["verdict"], seen["findings"], seen["unchecked"]) == ("ok", [], [])
        assert sorted((gpu["uuid"], gpu["processes"][0]["name"]) for gpu in seen["gpus"]) == [
            (card, pod) for card in cards]
        assert [grant["uuid"] for grant in seen["granted"]] == cards


def test_inspect_understands_the_runtime_when_there_is_no_nvidia_smi(cluster, release):
    [server] = cluster.call("GET", "/api/v1/namespaces/gpumuster/pods")["items"]
    result = gpumuster(cluster, "inspect", f"gpumuster/{server['metadata']['name']}", "--timeout", "100s")
    assert result.returncode == 3 and "has no nvidia-smi" in result.stdout, result


def test_an_xid_fails_and_withholds_a_card_only_if_the_kernel_logged_it(cluster, node, release, repair):
    node.log_as_program(xid(2, 79))
    assert xid(2, 79) in node.guest.shell("dmesg")
    # The log is read in order, so once this warning shows, the line before it has been judged.
    node.log_as_driver(xid(0, 13))
    comes_to(lambda: ("GPU-0", "warning") in findings(cluster), True)
    assert findings(cluster) == [("GPU-0", "warning")]
    comes_to(release.offered, [4])

    node.log_as_driver(xid(2, 79))
    comes_to(lambda: health_state(cluster, NODE), LOST)
    assert f"{address_of(2)} (GPU-2): XID 79" in health_condition(cluster, NODE)["message"]
    assert findings(cluster) == [("GPU-0", "warning"), ("GPU-2", "failed")]
    comes_to(release.offered, [3])
    assert node.read()["status"]["allocatable"]["nvidia.com/gpu"] == "4"


def test_an_xid_48_gets_one_card_reset_while_a_pod_on_another_keeps_running(cluster, node, driver):
    cluster.set_labels(NODE, {"gpumuster.dev/no-repair": None})
    for name in ("hit", "spared"):
        node.deploy(name)
    comes_to(lambda: (len(node.running()), len(holders(cluster)[0])), (2, 2))
    before = node.running()
    [card] = [card for card, pod in holders(cluster)[0].items() if pod == before["hit"][0]]

    node.log_as_driver(xid(CARDS.index(card), 48))
    comes_to(lambda: steps_of(node.read()), ["cordon", "evict", "reset", "verify", "return"])
    comes_to(lambda: len(node.running()), 2)
    assert node.running()["spared"] == before["spared"] and node.running()["hit"] != before["hit"]
    assert node.guest.shell("grep reset /opt/driver/calls") == f"-i {card} --gpu-reset\n"
    assert answer(cluster, "incidents", f"default/{before['hit'][0]}")["answer"].startswith("Yes")


def test_an_xid_79_gets_a_reboot_that_changes_no_label_and_its_return_is_left_to_a_person(cluster, node, release):
    before, boot = node.read()["metadata"], node.boot_id()
    node.log_as_driver(xid(1, 79))
    node.guest.wait_for_boot()
    # The driver's container starts after the daemon, as it would on a real node.
    comes_to(lambda: health_state(cluster, NODE), ("Unknown", "NoEvidence"))
    assert node.report()["health"]["log"]["bootId"] == node.boot_id() != boot
    comes_to(lambda: steps_of(node.read()), ["cordon", "drain", "reboot", "verify"])
    assert node.running() == {}
    node.load_driver()
    comes_to(lambda: (steps_of(node.read())[-1], set(node.running())), ("return", {"hit", "spared"}))
    comes_to(release.offered, [4])

    last = node.read()["metadata"]["resourceVersion"]
    with contextlib.closing(Session(cluster)) as session:
        for event in session.watch("/api/v1/nodes", version=before["resourceVersion"]):
            assert event["object"]["metadata"]["labels"] == before["labels"]
            if event["object"]["metadata"]["resourceVersion"] == last:
                break

    boot = node.boot_id()
    node.log_as_driver(xid(1, 79))
    comes_to(lambda: steps_of(node.read()), ["cordon", "drain", "hold"])
    assert node.read()["spec"]["unschedulable"] and node.boot_id() == boot
    evidence = answer(cluster, "evidence", NODE, "GPU-1")
    lost = [one for one in evidence["incidents"] if one["xid"] == 79]
    assert evidence["serial"] and [one["ended_by"] for one in lost] == ["a reboot", None]
