"""Taking over from Node Feature Discovery, handing back, and pruning."""

import json

import pytest

from harness.control_plane import REPORTS
from harness.machine import write_atomically
from harness.nfd import LISTS, OPERATOR_WORKER_CONF, PREFIX, add_node_feature, add_rules, features_in, term
from harness.objects import add_node
from harness.program import GPUMUSTER, output_of, run
from harness.waiting import becomes, eventually

PRESENT = f"{PREFIX}pci-10de.present"
LEGACY = f"{PREFIX}from-an-old-hook"


def prune(cluster, *flags):
    return run(GPUMUSTER, "prune", "--kubeconfig", cluster.kubeconfig, *flags)


def metadata(cluster):
    return cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"]


@pytest.fixture
def worker_conf(tmp_path):
    write_atomically(tmp_path / "nfd-worker.conf", OPERATOR_WORKER_CONF)
    return ["--nfd-config", tmp_path / "nfd-worker.conf"]


@pytest.fixture
def under_nfd(nfd, machine, worker_conf):
    """gpu-1 as NFD leaves it: its worker's object, a rule, their labels, and one that gpumuster cannot compute."""
    spec = json.loads(output_of(GPUMUSTER, "scan", "--host-root", machine.root, "-o", "nodefeature", *worker_conf))
    spec["spec"]["labels"][LEGACY] = "true"
    labels = spec["spec"]["labels"] | {"x.io/cards": "8"}
    add_node(nfd, "gpu-1", labels=labels | {"team": "vision"})
    listed = ",".join(sorted(key.removeprefix(PREFIX) for key in labels))
    nfd.call("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"annotations": {f"{LISTS}feature-labels": listed}}})
    add_node_feature(nfd, "gpu-1", "gpu-1", spec["spec"], annotations={f"{LISTS}worker.version": "v0.19.0"})
    add_rules(nfd, "count", {"name": "count", "labelsTemplate": "x.io/cards={{ len .pci.device }}",
                             "matchFeatures": [term("pci.device", vendor="10de")]})
    return metadata(nfd)


def test_the_documented_order_changes_no_label_at_any_moment(
        nfd, under_nfd, machine, worker_conf, start, start_daemon, start_controller):
    watch = start("kubectl", "--kubeconfig", nfd.kubeconfig, "--cache-dir", nfd.directory / "kubectl", "get", "node",
                  "gpu-1", "--watch", "-o", 'jsonpath={.metadata.labels}{"\\n"}')
    eventually(lambda: watch.output)

    # The daemons report, and a dry run has nothing to change.
    start_daemon(machine, *worker_conf).wait_for_log("published the report")
    preview = start_controller("--dry-run", labels="nfd")
    preview.wait_for_log("from-an-old-hook is inherited")
    assert preview.stop() == 0
    assert [line for line in preview.output.splitlines() if " condition GPUHealthy=" not in line] == []
    # nfd-master stops, and writing is enabled.
    controller = start_controller(labels="nfd")
    eventually(lambda: "gpumuster.dev/owned" in metadata(nfd)["annotations"])
    # The workers go, and their objects with them. NFD's uninstall leaves the CRDs and rules.
    nfd.call("DELETE", f"{features_in()}/gpu-1")
    add_rules(nfd, "marker", {"name": "marker", "annotations": {"x.io/marker": "1"}})
    eventually(lambda: "x.io/marker" in metadata(nfd)["annotations"])

    assert controller.stop() == 0
    seen = eventually(lambda: len(lines := watch.output.splitlines()) >= 3 and lines)
    assert all(json.loads(line) == under_nfd["labels"] for line in seen)
    # So NFD can take the node back.
    assert metadata(nfd)["annotations"][f"{LISTS}feature-labels"] == under_nfd["annotations"][f"{LISTS}feature-labels"]


def test_an_inherited_label_stays_until_it_is_released_and_a_computed_one_goes_when_untrue(
        nfd, under_nfd, machine, worker_conf, start_daemon, start_controller):
    assert prune(nfd, "--inherited").stdout == ""
    start_daemon(machine, *worker_conf)
    controller = start_controller(labels="nfd")
    controller.wait_for_log(f"{LEGACY} is inherited from NFD")
    eventually(lambda: "nfd/source/pci.device" in str(metadata(nfd)))
    machine.plug(9, "8086:1572", "020000")
    for slot in range(8):
        machine.unplug(slot)
    labels = eventually(lambda: PRESENT not in (labels := nfd.labels("gpu-1")) and labels)
    assert LEGACY in labels and "x.io/cards" not in labels

    assert prune(nfd, "--inherited", "--apply").stdout == f"gpu-1  - {LEGACY}  # inherited from NFD\n"
    assert nfd.labels("gpu-1") == {key: value for key, value in labels.items() if key != LEGACY}
    assert "from-an-old-hook" not in metadata(nfd)["annotations"][f"{LISTS}feature-labels"]
    eventually(lambda: 'gpumuster_label_problems{reason="Inherited"} 0' in controller.get("/metrics")[1])


def test_without_the_nfd_family_nfds_annotations_are_never_touched(
        nfd, under_nfd, machine, start_daemon, start_controller):
    machine.install_driver()
    machine.describe_h100s(*["ok"] * 8)
    stale = {f"{LISTS}feature-labels": "long-gone,nvidia.com/gpu.count"}
    nfd.call("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"annotations": stale}})
    start_daemon(machine)
    controller = start_controller(labels="akash,gfd,amd")
    eventually(lambda: "nvidia.com/gpu.count" in nfd.labels("gpu-1"))
    controller.stop()
    assert prune(nfd, "--apply", "--force").returncode == 0
    assert (metadata(nfd)["annotations"], metadata(nfd)["labels"]) == (stale, under_nfd["labels"])


def test_prune_previews_removes_only_its_own_and_spares_what_others_depend_on(
        nfd, machine, worker_conf, start_daemon, start_controller):
    add_node(nfd, "gpu-1", labels={"team": "vision"})
    before = nfd.call("GET", "/api/v1/nodes/gpu-1")
    add_rules(nfd, "all", {"name": "all", "labels": {"x.io/agent": "true"}, "extendedResources": {"x.io/slots": "2"},
                           "annotations": {"note": "1"}, "taints": [{"key": "x.io/t", "effect": "NoSchedule"}]})
    wanted = {"key": "x.io/agent", "operator": "Exists"}
    nfd.call("POST", "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": "agent"}, "spec": {
        "selector": {"matchLabels": {"app": "a"}}, "template": {"metadata": {"labels": {"app": "a"}}, "spec": {
            "containers": [{"name": "a", "image": "a"}], "affinity": {"nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [{"matchExpressions": [wanted]}]}}}}}}})
    daemon = start_daemon(machine, *worker_conf)
    controller = start_controller("--enable-taints", labels="akash,nfd")
    eventually(lambda: PRESENT in nfd.labels("gpu-1") and "x.io/slots" in nfd.kubectl("describe", "node", "gpu-1"))
    assert "a controller holds the Lease" in prune(nfd).stderr
    assert controller.stop() == daemon.stop() == 0

    version = metadata(nfd)["resourceVersion"]
    preview = prune(nfd)
    assert preview.returncode == 0 and "controller" not in preview.stderr
    assert "gpu-1  ! x.io/agent  # kept: the DaemonSet default/agent selects on it\n" in preview.stdout
    assert "gpu-1  - taint x.io/t:NoSchedule" in preview.stdout
    assert metadata(nfd)["resourceVersion"] == version

    assert prune(nfd, "--apply").returncode == 1
    assert set(nfd.labels("gpu-1")) == {"team", "x.io/agent", PRESENT, "nvidia.com/gpu.present"}
    assert prune(nfd, "--apply", "--force").returncode == 0
    after = nfd.call("GET", "/api/v1/nodes/gpu-1")
    assert (after["spec"], after["status"]) == (before["spec"], before["status"])
    assert (after["metadata"]["labels"], after["metadata"].get("annotations")) == ({"team": "vision"}, None)
    becomes(lambda: nfd.call("GET", REPORTS)["items"], [])
