"""From hardware to node labels, and what the controller leaves alone."""

import json

from harness.control_plane import REPORTS
from harness.machine import Machine, write_atomically
from harness.objects import H100, STORAGE_CLASSES, add_node, add_report, add_storage_class, h100_labels
from harness.relays import HttpServer
from harness.waiting import becomes, eventually

BETA3 = "akash.network/capabilities.storage.class.beta3"
PRESENT = "nvidia.com/gpu.present"
X900 = "akash.network/capabilities.gpu.vendor.nvidia.model.x900"


def catalog_with(name):
    return {"10de": {"name": "nvidia", "devices": {"fe01": {"name": name, "interface": "PCIe", "memory_size": "32Gi"}}}}


def test_eight_h100s_and_a_storage_class_get_their_labels(cluster, daemon, start_controller, tmp_path):
    add_storage_class(cluster, "beta3")
    write_atomically(tmp_path / "config.yaml", "version: v1\ncluster_storage: [default, beta3, ram]\n")
    start_controller("--akash-config", tmp_path / "config.yaml")
    becomes(lambda: cluster.labels("gpu-1"), {
        "akash.network": "true",
        "nvidia.com/gpu.present": "true",
        "akash.network/capabilities.gpu.vendor.nvidia.model.h100": "8",
        "akash.network/capabilities.gpu.vendor.nvidia.model.h100.interface.sxm": "8",
        "akash.network/capabilities.gpu.vendor.nvidia.model.h100.ram.80Gi": "8",
        "akash.network/capabilities.storage.class.beta3": "1",
    })


def test_deleted_and_changed_labels_are_repaired_and_other_keys_are_left(cluster, controller):
    others = {"team": "vision", "akash.network/operator-note": "mine"}
    cluster.set_labels("gpu-1", {H100: None, f"{H100}.ram.80Gi": "3", PRESENT: None, f"{H100}.ram.40Gi": "8", **others})
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8) | others)


def test_a_card_added_and_a_card_removed_change_the_counts(cluster, machine, controller):
    machine.plug(8)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(9))
    machine.unplug(0)
    machine.unplug(1)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(7))
    assert len(controller.inventory()["gpu-1"]["resources"]["gpu"]["info"]) == 7


def test_the_last_card_takes_the_labels_that_gpumuster_created_with_it(cluster, machine, controller):
    for slot in range(8):
        machine.unplug(slot)
    becomes(lambda: cluster.labels("gpu-1"), {"akash.network": "true"})
    assert "gpu.present" not in str(cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"]["annotations"])


def test_gpu_present_from_another_writer_is_neither_overwritten_nor_removed(cluster, machine, controller, settle):
    cluster.set_labels("gpu-1", {PRESENT: "false"})
    settle()
    assert cluster.labels("gpu-1")[PRESENT] == "false"

    cluster.set_labels("gpu-1", {PRESENT: "true"})
    for slot in range(8):
        machine.unplug(slot)
    becomes(lambda: cluster.labels("gpu-1"), {"akash.network": "true", PRESENT: "true"})


def test_a_restart_with_nothing_changed_writes_no_node(cluster, controller, start_controller, settle):
    assert controller.stop() == 0
    before = cluster.writes_by_gpumuster("nodes")
    start_controller().wait_until_ready()
    settle()
    becomes(lambda: cluster.writes_by_gpumuster("nodes"), before + 1)  # The marker's.
    assert cluster.labels("gpu-1") == h100_labels(8)


def test_cordoned_and_not_ready_nodes_leave_the_inventory_and_keep_their_labels(cluster, controller, settle):
    def set_ready(status):
        cluster.call("PATCH", "/api/v1/nodes/gpu-1/status",
                     {"status": {"conditions": [{"type": "Ready", "status": status}]}})

    for leave, come_back in [(lambda: cluster.kubectl("cordon", "gpu-1"), lambda: cluster.kubectl("uncordon", "gpu-1")),
                             (lambda: set_ready("Unknown"), lambda: set_ready("True"))]:
        leave()
        becomes(controller.inventory, {})
        settle()
        assert cluster.labels("gpu-1") == h100_labels(8)
        come_back()
        eventually(lambda: "gpu-1" in controller.inventory())


def test_the_config_is_reloaded_and_a_bad_one_keeps_the_last_good(cluster, daemon, start_controller, settle, tmp_path):
    add_storage_class(cluster, "beta3")
    config = tmp_path / "config.yaml"
    write_atomically(config, "version: v1\ncluster_storage: [beta3]\n")
    controller = start_controller("--akash-config", config)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8) | {BETA3: "1"})

    for broken, cause in [("version: v1\nclustr_storage: []\n", "line 2: unknown key 'clustr_storage'"), ("", "empty")]:
        write_atomically(config, broken)
        controller.wait_for_log(f"{cause}.*keeping the last good version")
        settle()
        assert cluster.labels("gpu-1") == h100_labels(8) | {BETA3: "1"}

    write_atomically(config, "version: v1\ncluster_storage: [beta3]\nexclude: {nodes: ['^gpu-']}\n")
    becomes(lambda: cluster.labels("gpu-1"), {PRESENT: "true"})
    assert controller.inventory() == {}


def test_a_storage_class_without_its_label_is_not_offered_and_the_reason_is_shown(
        cluster, daemon, start_controller, tmp_path):
    add_storage_class(cluster, "beta3", labelled=False)
    write_atomically(tmp_path / "config.yaml", "version: v1\ncluster_storage: [beta3]\n")
    controller = start_controller("--akash-config", tmp_path / "config.yaml")
    controller.wait_for_log("beta3 is not offered: its StorageClass lacks the label akash.network=true")
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    assert controller.get_json("/v1/inventory")["storage"] == []
    assert "kubectl label storageclass beta3 akash.network=true" in controller.get("/api/v1/status")[1]

    cluster.call("PATCH", f"{STORAGE_CLASSES}/beta3", {"metadata": {"labels": {"akash.network": "true"}}})
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8) | {BETA3: "1"})


def test_a_writer_that_keeps_undoing_a_label_is_named_and_other_labels_stay_prompt(cluster, controller):
    rounds = 0
    while "another writer keeps undoing" not in controller.log:
        cluster.set_labels("gpu-1", {H100: None})
        eventually(lambda: H100 in cluster.labels("gpu-1"))
        rounds += 1
        assert rounds < 25
    assert f"gpu-1: another writer keeps undoing the label {H100}; backing off" in controller.log

    # Three more rounds make the wait eight seconds, and the other label's repair does not share it.
    for _ in range(3):
        cluster.set_labels("gpu-1", {H100: None})
        eventually(lambda: H100 in cluster.labels("gpu-1"))
    cluster.set_labels("gpu-1", {H100: None, "akash.network": None})
    assert H100 not in eventually(lambda: "akash.network" in (labels := cluster.labels("gpu-1")) and labels)


def test_a_dry_run_prints_the_changes_and_writes_nothing(cluster, daemon, start_controller):
    cluster.set_labels("gpu-1", {H100: "2", f"{H100}.ram.40Gi": "2"})
    before = cluster.writes_by_gpumuster("nodes")
    controller = start_controller("--dry-run")
    eventually(lambda: f"gpu-1  ~ {H100}=8 (was 2)  # the node reports 8 such cards\n" in controller.output)
    assert f"gpu-1  - {H100}.ram.40Gi  #" in controller.output
    assert controller.stop() == 0
    assert controller.output.count("+ akash.network=true") == 1
    assert cluster.writes_by_gpumuster("nodes") == before
    assert "gpumuster-controller" not in cluster.kubectl("get", "leases", "-n", "gpumuster")


def test_a_malformed_report_costs_only_that_nodes_update(cluster, daemon, controller):
    spec = cluster.call("GET", f"{REPORTS}/gpu-1")["spec"]
    daemon.kill()
    cluster.call("PATCH", f"{REPORTS}/gpu-1", {"spec": {"pci": {"devices": "many"}}})
    controller.wait_for_log("malformed NodeReport of gpu-1: pci.devices: expected a list")

    add_node(cluster, "gpu-2")
    add_report(cluster, "gpu-2", spec)
    becomes(lambda: cluster.labels("gpu-2"), h100_labels(8))
    assert cluster.labels("gpu-1") == h100_labels(8)
    assert controller.inventory()["gpu-1"]["resources"]["cpu"]["info"]


def test_a_node_without_a_report_keeps_the_gpu_labels_that_it_has(cluster, start_controller, settle):
    add_node(cluster, "gpu-1", labels=h100_labels(4))
    controller = start_controller()
    settle()
    assert cluster.labels("gpu-1") == h100_labels(4)
    assert [card["name"] for card in controller.inventory()["gpu-1"]["resources"]["gpu"]["info"]] == ["h100"] * 4


def test_an_uncatalogued_card_is_offered_once_its_line_is_added(cluster, start_daemon, start_controller, tmp_path):
    machine = Machine(tmp_path / "new", h100s=0)
    machine.plug(0, "10de:fe01")
    machine.install_driver()
    machine.describe_to_nvml("gpu 0000:1a:00.0 fe01 GPU-0 32607 ok NVIDIA X900")
    add_node(cluster, "gpu-1", gpus=1)
    start_daemon(machine)
    catalog = tmp_path / "catalog.json"
    write_atomically(catalog, "{}")
    controller = start_controller("--catalog", catalog).wait_until_ready()

    [note] = eventually(lambda: [one for one in controller.get_json("/api/v1/status")["notes"] if "X900" in str(one)])
    becomes(lambda: cluster.labels("gpu-1"), {"akash.network": "true"})
    assert controller.inventory()["gpu-1"]["resources"]["gpu"]["info"] is None

    line = note["action"][note["action"].index("{"):]
    assert json.loads(line) == catalog_with("x900")
    write_atomically(catalog, line)
    becomes(lambda: cluster.labels("gpu-1"), {"akash.network": "true", PRESENT: "true", X900: "1",
                                              f"{X900}.ram.32Gi": "1", f"{X900}.interface.pcie": "1"})


def test_labels_wait_for_a_catalog_url_that_is_down_at_the_start(cluster, daemon, machine, start_controller, settle):
    machine.plug(8, "10de:fe01")
    eventually(lambda: "fe01" in str(cluster.call("GET", f"{REPORTS}/gpu-1")))
    cluster.set_labels("gpu-1", h100_labels(8) | {X900: "1"})
    site = HttpServer(lambda method, path: (503, {}, {}))
    try:
        controller = start_controller("--catalog", f"{site.url}/moved")
        controller.wait_for_log("answered with status 503")
        settle()
        assert cluster.labels("gpu-1") == h100_labels(8) | {X900: "1"}

        site.answer = lambda method, path: ((302, {"Location": "/gpus"}, {}) if path == "/moved"
                                            else (200, {}, catalog_with("x901")))
        eventually(lambda: X900.replace("x900", "x901") in (labels := cluster.labels("gpu-1")) and X900 not in labels)
    finally:
        site.close()
