"""Shapes of node that look like a disagreement and are none, and disagreements that hide behind other units."""

import json

import pytest

from harness.machine import Machine
from harness.program import GPUMUSTER, GPUMUSTER_NODE, output_of, run

GPU = "nvidia.com/gpu"
HAMI = {"hami.io/node-nvidia-register":
        "".join(f"GPU-{n},10,81920,100,NVIDIA-A100,0,true,{n},hami-core:" for n in "01")}
VOLCANO = {"volcano.sh/node-vgpu-register": "".join(f"GPU-{n},10,81920,NVIDIA-A100,true,hami-core:" for n in "01")}
AMD = {"amd.com/gpu.device-id": "74a1", "beta.amd.com/gpu.device-id.74a1": "8"}


def gfd(count, product="NVIDIA-A100-SXM4-80GB", replicas=1):
    return {f"{GPU}.count": str(count), f"{GPU}.product": product, f"{GPU}.replicas": str(replicas)}


def node(labels, capacity, annotations=None, name="n", cordoned=False, allocatable=None):
    return {"apiVersion": "v1", "kind": "Node", "spec": {"unschedulable": cordoned},
            "metadata": {"name": name, "labels": labels, "annotations": annotations or {}},
            "status": {"capacity": capacity, "allocatable": capacity | (allocatable or {}),
                       "conditions": [{"type": "Ready", "status": "True"}]}}


def audit(*objects):
    result = run(GPUMUSTER, "audit", "-o", "json", "--from", "-",
                 stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return json.loads(result.stdout)


def codes(*objects):
    return [one["code"] for one in audit(*objects)["findings"] if one["severity"] != "info"]


MIG_SINGLE = gfd(56, "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb")
MIG_MIXED = gfd(8) | {"nvidia.com/mig-1g.10gb.count": "28"}
SHARES = {"volcano.sh/vgpu-number": "20", "volcano.sh/vgpu-memory": "163840"}


@pytest.mark.parametrize("labels, annotations, healthy, broken, code", [
    ({f"{GPU}.present": "true"}, None, {GPU: "8"}, {GPU: "0"}, "cards-not-offered"),
    (gfd(8), None, {"aliyun.com/gpu-mem": "640"}, {}, "cards-not-offered"),
    (gfd(2), HAMI, {GPU: "20"}, {GPU: "0"}, "cards-not-offered"),
    (gfd(2), VOLCANO, SHARES, {}, "cards-not-offered"),
    (gfd(2), VOLCANO, SHARES, SHARES | {"volcano.sh/vgpu-number": "10"}, "count-mismatch"),
    (gfd(2), VOLCANO, SHARES, SHARES | {"volcano.sh/vgpu-memory": "0"}, "cards-withdrawn"),
    (MIG_SINGLE, None, {GPU: "56"}, {GPU: "49"}, "count-mismatch"),
    (MIG_MIXED, None, {GPU: "4", "nvidia.com/mig-1g.10gb": "28"}, {GPU: "4", "nvidia.com/mig-1g.10gb": "7"},
     "count-mismatch"),
    (gfd(2, "Tesla-T4-SHARED", 4), None, {GPU: "12"}, {GPU: "4"}, "count-mismatch"),
    (AMD, None, {"amd.com/gpu": "8"}, {"amd.com/gpu": "7"}, "count-mismatch"),
    (AMD, None, {"amd.com/gpu": "8"}, {"amd.com/gpu": "0"}, "cards-not-offered"),
])
def test_the_capacity_is_compared_in_each_schemes_units(labels, annotations, healthy, broken, code):
    assert codes(node(labels, healthy, annotations)) == []
    assert codes(node(labels, broken, annotations)) == [code]


def test_a_resource_that_was_just_renamed_counts_once():
    assert codes(node(gfd(8, replicas=4), {GPU: "8", f"{GPU}.shared": "32"}, allocatable={GPU: "0"})) == []


def test_a_node_that_the_gpu_operator_is_told_to_leave_need_offer_nothing():
    assert codes(node(gfd(8) | {f"{GPU}.deploy.operands": "false"}, {})) == []


def test_gfd_counts_one_of_the_models_that_hami_registers():
    key, cards = next(iter(HAMI.items()))
    assert codes(node(gfd(1), {GPU: "20"}, {key: cards.replace("NVIDIA-A100", "NVIDIA-Tesla T4", 1)})) == []
    assert codes(node(gfd(1), {GPU: "20"}, HAMI)) == ["count-mismatch"]


def test_a_jetson_need_not_have_the_labels_that_come_from_the_bus():
    peer = node(gfd(8) | {f"{GPU}.present": "true"}, {GPU: "8"}, name="peer")
    assert codes(peer, node(gfd(1, "Orin"), {GPU: "1"})) == []


def test_a_cordoned_node_may_lack_akashs_labels():
    peer = node(gfd(8) | {"akash.network/capabilities.gpu.vendor.nvidia.model.a100": "8"}, {GPU: "8"}, name="peer")
    assert codes(peer, node(gfd(8), {GPU: "8"}, cordoned=True)) == []
    assert codes(peer, node(gfd(8), {GPU: "8"})) == ["labels-missing"]


def test_pods_that_hold_more_than_the_node_has():
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "a"},
           "spec": {"nodeName": "n", "containers": [{"name": "c", "resources": {"limits": {GPU: "3"}}}]},
           "status": {"phase": "Running"}}
    assert codes(node(gfd(3), {GPU: "3"}), pod) == []
    assert codes(node(gfd(2), {GPU: "2"}), pod) == ["card-overcommitted"]


def test_a_display_card_is_not_counted_and_a_like_card_without_its_driver_is(tmp_path):
    machine = Machine(tmp_path / "machine", h100s=3).boot()
    report = json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))
    two = node({}, {GPU: "2"}, name=report["metadata"]["name"])
    report["spec"]["nvml"]["devices"].pop()
    last = [one for one in report["spec"]["pci"]["devices"] if one["role"] == "gpu"][-1]
    last["driver"] = "nouveau"
    assert codes(two, report) == ["count-mismatch"]
    last["deviceId"] = "128b"
    assert codes(two, report) == []


def test_a_capacity_that_may_count_slots_is_listed_as_not_checked(tmp_path):
    machine = Machine(tmp_path / "machine", h100s=2).boot()
    report = json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))
    answer = audit(node({}, {GPU: "4"}, name=report["metadata"]["name"]), report)
    assert "capacity" in [one["check"] for one in answer["unchecked"]] and answer["verdict"] == "ok"
