"""Neither an edit of the configuration nor another program's NodeFeature can cost a node a label that it needs."""

import json

import pytest

from harness.machine import Machine, write_atomically, xid
from harness.nfd import (OPERATOR_WORKER_CONF, POLICIES, PREFIX, RULES, add_node_feature, add_rules, features_in,
                         install_policy_crd, term)
from harness.objects import H100, add_node, health_state
from harness.program import GPUMUSTER, output_of, run
from harness.waiting import becomes, eventually

PRESENT = f"{PREFIX}pci-10de.present"
PRODUCT = "nvidia.com/gpu.product"
H100_NAME = "NVIDIA-H100-80GB-HBM3"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine", h100s=2).boot()


@pytest.fixture
def config(tmp_path):
    write_atomically(tmp_path / "nfd-worker.conf", OPERATOR_WORKER_CONF)
    return tmp_path / "nfd-worker.conf"


@pytest.fixture
def labelled(nfd, machine, config, start_daemon, start_controller):
    """Starts a controller for those families, and waits until it has labelled gpu-1."""
    def start_one(families="nfd"):
        add_node(nfd, "gpu-1", gpus=2, labels={"x.io/team": "vision", "x.io/rack": "7"})
        start_daemon(machine, "--nfd-config", config)
        controller = start_controller(labels=families)
        eventually(lambda: PRESENT in nfd.labels("gpu-1") and health_state(nfd)[0] == "True")
        return controller

    return start_one


def add_daemon_set(cluster, *keys):
    cluster.call("POST", "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": "agent"}, "spec": {
        "selector": {"matchLabels": {"app": "a"}}, "template": {"metadata": {"labels": {"app": "a"}}, "spec": {
            "containers": [{"name": "a", "image": "a"}], "nodeSelector": dict.fromkeys(keys, "true")}}}})


def after_a_marker(cluster, name):
    """The labels once the controller has seen all NodeFeatures so far."""
    add_node_feature(cluster, name, "gpu-1", {"labels": {f"x.io/{name}": "1"}})
    return eventually(lambda: (labels := cluster.labels("gpu-1")).pop(f"x.io/{name}", None) and labels)


@pytest.mark.parametrize("edit", [
    "sources: {pci: {deviceLabelFields: [vendor, device]}}", "sources: {pci: {deviceClassWhitelist: ['12']}}",
    "core: {labelWhiteList: '^cpu'}", "core: {labelSources: [cpu]}", "core: {featureSources: [cpu]}"])
def test_the_operators_label_outlasts_any_edit_and_goes_with_the_cards(nfd, machine, config, labelled, edit):
    controller = labelled()
    write_atomically(config, edit)
    controller.wait_for_log(f"{PRESENT} is kept: .*removes the driver")
    eventually(lambda: "nfd/kept/" in str(nfd.call("GET", "/api/v1/nodes/gpu-1")["metadata"]["annotations"]))
    assert nfd.labels("gpu-1")[PRESENT] == "true"
    assert 'gpumuster_label_problems{reason="Kept"} 1\n' in controller.get("/metrics")[1]
    why = json.loads(output_of(GPUMUSTER, "why", "gpu-1", "-o", "json", "--kubeconfig", nfd.kubeconfig))
    assert [entry["state"] for entry in why["entries"] if entry["key"] == PRESENT] == ["kept"]

    machine.plug(9, "8086:1572", "020000")
    machine.describe_h100s()
    for slot in range(2):
        machine.unplug(slot)
    eventually(lambda: PRESENT not in nfd.labels("gpu-1"))


def test_a_kept_label_goes_only_with_force_and_does_not_come_back(nfd, config, labelled):
    controller = labelled()
    write_atomically(config, "sources: {pci: {deviceLabelFields: [vendor, device]}}")
    before = eventually(lambda: f"{PREFIX}pci-10de_2330.present" in (labels := nfd.labels("gpu-1")) and labels)
    prune = [GPUMUSTER, "prune", "--kept", "--apply", "--kubeconfig", nfd.kubeconfig]
    assert run(*prune).returncode == 1 and nfd.labels("gpu-1") == before
    assert output_of(*prune, "--force").count("\n") == 1
    del before[PRESENT]
    assert after_a_marker(nfd, "marker") == before
    eventually(lambda: 'gpumuster_label_problems{reason="Kept"} 0\n' in controller.get("/metrics")[1])


def test_a_label_that_a_daemonset_selects_on_outlasts_its_rule_and_not_its_hardware_or_the_daemonset(
        nfd, machine, config, labelled):
    nic, ruled, unneeded = f"{PREFIX}pci-8086.present", "x.io/ruled", "x.io/unneeded"
    add_daemon_set(nfd, nic, ruled, "x.io/has-nic")
    machine.plug(9, "8086:1572", "020000")
    add_rules(nfd, "gone", {"name": "a", "labels": {ruled: "true", unneeded: "true"}})
    add_rules(nfd, "stays", {"name": "a", "labels": {"x.io/has-nic": "true"},
                             "matchFeatures": [term("pci.device", vendor="8086")]})
    controller = labelled()
    nfd.call("DELETE", f"{RULES}/gone")
    write_atomically(config, OPERATOR_WORKER_CONF.replace('"02", "0200", ', ""))
    controller.wait_for_log(f"{nic} is kept: .*the DaemonSet default/agent selects on it")
    becomes(lambda: {nic, ruled, unneeded} & nfd.labels("gpu-1").keys(), {nic, ruled})
    machine.unplug(9)
    becomes(lambda: {nic, ruled, "x.io/has-nic"} & nfd.labels("gpu-1").keys(), {ruled})
    nfd.call("DELETE", "/apis/apps/v1/namespaces/default/daemonsets/agent")
    eventually(lambda: ruled not in nfd.labels("gpu-1"))


@pytest.mark.parametrize("families", ["nfd", "akash,nfd,gfd,amd"])
@pytest.mark.parametrize("name", ["zz", "nvidia-features-for-gpu-1"])
def test_a_node_feature_cannot_contradict_the_hardware_pause_the_node_or_take_what_is_not_its_own(
        nfd, machine, labelled, families, name):
    add_rules(nfd, "amd", {"name": "a", "labels": {"has-amd": "true"},
                           "matchFeatures": [term("pci.device", vendor="1002")]})
    add_node_feature(nfd, "operator", "gpu-1", {"labels": {"network.example/driver": "24.1"}})
    controller = labelled(families)
    before = after_a_marker(nfd, "first") | {"x.io/first": "1"}
    add_node_feature(nfd, name, "gpu-1", {"labels": {
        PRESENT: "false", "pci-1002.present": "true", PRODUCT: "Tesla-T4", "nvidia.com/gpu.count": "64", H100: "64",
        "amd.com/gpu.vram": "192G", "nvidia.com/gpu.deploy.driver": "paused-x", "nvidia.com/mig.config": "all-1g.10gb",
        "nvidia.com/gpu.workload.config": "vm-passthrough", "x.io/team": "vision", "x.io/rack": "9",
        "network.example/driver": "0", "x.io/its-own": "1",
    }, "features": {"instances": {"pci.device": {"elements": [{"attributes": {"vendor": "1002"}}]}}}}, "tenant")
    becomes(lambda: nfd.labels("gpu-1"), before | {"x.io/its-own": "1"})
    controller.wait_for_log(f"NodeFeature tenant/{name}: the label nvidia.com/gpu.deploy.driver is left out")
    machine.log(xid(1, 79))
    becomes(lambda: health_state(nfd), ("False", "CardLost"))

    nfd.call("DELETE", f"{features_in('tenant')}/{name}")
    becomes(lambda: nfd.labels("gpu-1"), before)


def test_a_real_gfd_in_any_namespace_works_beside_the_nfd_family_and_no_one_can_take_its_labels(nfd, machine, labelled):
    scan = output_of(GPUMUSTER, "scan", "--labels", "gfd", "-o", "labels", "--host-root", machine.root, env=machine.env)
    published = dict(line.split("=") for line in scan.splitlines()) | {
        PRODUCT: f"{H100_NAME}-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gfd.timestamp": "1"}
    add_node_feature(nfd, "nvidia-features-for-gpu-1", "gpu-1", {"labels": published})
    labelled()
    becomes(lambda: published.items() - nfd.labels("gpu-1").items(), set())
    add_node_feature(nfd, "zz", "gpu-1", {"labels": {PRODUCT: H100_NAME, "nvidia.com/gpu.replicas": "1"}}, "tenant")
    assert published.items() <= after_a_marker(nfd, "marker").items()
    change = {"spec": {"labels": {"nvidia.com/gpu.replicas": "2"}}}
    nfd.call("PATCH", f"{features_in()}/nvidia-features-for-gpu-1", change)
    becomes(lambda: nfd.labels("gpu-1")["nvidia.com/gpu.replicas"], "2")


def card(model):
    return {"features": {"attributes": {"acme.card": {"elements": {"model": model}}}}}


def test_a_tenant_cannot_undo_a_rules_label_by_overwriting_the_feature_behind_it(nfd, labelled):
    add_rules(nfd, "acme", *({"name": model, "labels": {f"x.io/{model}": "true"},
                              "matchFeatures": [term("acme.card", model=model)]} for model in ("real", "fake", "sure")))
    add_node_feature(nfd, "operator", "gpu-1", card("real"))
    controller = labelled()
    before = after_a_marker(nfd, "first") | {"x.io/first": "1"}
    assert "x.io/real" in before
    add_node_feature(nfd, "zz", "gpu-1", card("fake"), "tenant")
    controller.wait_for_log("namespace tenant: the attribute model of acme.card is left out")
    assert after_a_marker(nfd, "second") == before
    add_node_feature(nfd, "a", "gpu-1", card("sure"), "gpumuster")
    becomes(lambda: {"x.io/real", "x.io/fake", "x.io/sure"} & nfd.labels("gpu-1").keys(), {"x.io/sure"})


@pytest.mark.parametrize("namespace", ["gpumuster", "default"])
def test_the_controllers_and_the_gpu_operators_namespaces_outrank_a_tenant_that_came_first(nfd, labelled, namespace):
    install_policy_crd(nfd)
    nfd.call("POST", POLICIES, {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "a"},
                                "spec": {}, "status": {"namespace": "default"}})
    add_node_feature(nfd, "zz", "gpu-1", {"labels": {"x.io/driver": "0"}}, "tenant")
    labelled()
    becomes(lambda: nfd.labels("gpu-1").get("x.io/driver"), "0")
    add_node_feature(nfd, "a", "gpu-1", {"labels": {"x.io/driver": "24.1"}}, namespace)
    becomes(lambda: nfd.labels("gpu-1").get("x.io/driver"), "24.1")


def test_a_needed_label_outlasts_an_edit_of_the_namespace_selector(nfd, labelled, start_controller, tmp_path):
    add_daemon_set(nfd, "x.io/given", "x.io/ruled")
    add_rules(nfd, "acme", {"name": "a", "labels": {"x.io/ruled": "true"},
                            "matchFeatures": [term("acme.card", model="real")]})
    add_node_feature(nfd, "operator", "gpu-1", card("real") | {"labels": {"x.io/given": "true", "x.io/idle": "1"}})
    controller = labelled()
    keys = {"x.io/given", "x.io/ruled", "x.io/idle"}
    eventually(lambda: keys <= nfd.labels("gpu-1").keys())
    controller.stop()
    master = tmp_path / "nfd-master.conf"
    master.write_text("restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {trusted: 'yes'}}}")
    start_controller("--nfd-config", master, labels="nfd").wait_for_log("x.io/given is kept")
    becomes(lambda: keys & nfd.labels("gpu-1").keys(), {"x.io/given", "x.io/ruled"})


def test_a_flood_of_labels_costs_no_rule_and_no_other_namespace(nfd, labelled):
    controller = labelled()
    flood = {f"x.io/flood-{number}": "x" * 60 for number in range(5000)}
    add_node_feature(nfd, "a", "gpu-1", {"labels": flood}, "tenant")
    controller.wait_for_log("the namespace tenant give a node over 16 KiB")
    add_rules(nfd, "late", {"name": "a", "labels": {"x.io/ruled": "1"}})
    eventually(lambda: "x.io/ruled" in nfd.labels("gpu-1"))
    assert len(after_a_marker(nfd, "zz")) < 400
