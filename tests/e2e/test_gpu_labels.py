"""The gfd and amd families, from the driver's library and sysfs to the labels."""

import json
import re
import tarfile

import pytest

from harness.machine import STANDIN_NVML, Machine, address_of, write_atomically
from harness.nfd import POLICIES, add_node_feature, features_in, install_policy_crd, parse_labels
from harness.objects import add_node
from harness.program import GPUMUSTER, output_of
from harness.waiting import becomes, eventually

CONFIG_MAPS = "/api/v1/namespaces/gpumuster/configmaps"


def sharing(kind, replicas):
    return f"version: v1\nsharing: {{{kind}: {{resources: [{{name: nvidia.com/gpu, replicas: {replicas}}}]}}}}"


def policy(**spec):
    return {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "cluster-policy"},
            "spec": spec, "status": {"namespace": "gpumuster"}}


def scan(machine, family, *flags, stdin=""):
    return parse_labels(output_of(GPUMUSTER, "scan", "--host-root", machine.root, "--labels", family, "-o", "labels",
                                  *flags, env=machine.env, stdin=stdin))


def nvidia(labels, *names):
    return [labels.get(f"nvidia.com/{name}") for name in names]


@pytest.fixture
def h100s(machine):
    machine.install_driver()
    machine.describe_h100s(*["migoff"] * 8)
    return machine


def test_gfds_recorded_outputs_are_matched(shared_data, tmp_path):
    machine = Machine(tmp_path / "stub", h100s=0)
    write_atomically(machine.root / "sys/class/dmi/id/product_name", "Standard PC (Q35 + ICH9, 2009)\n")
    machine.describe_to_nvml("driver 535.104.05 12020", *(
        line for card in "ab" for line in (f"gpu none 0 GPU-{card} 81920 migoff NVIDIA A100-SXM4-80GB",
                                           "capability 8 0")))
    settings = json.dumps([policy(devicePlugin={"config": {"name": "files", "default": "any"}}),
                           {"kind": "ConfigMap", "metadata": {"name": "files", "namespace": "gpumuster"},
                            "data": {"any": sharing("timeSlicing", 4)}}])
    for name, flags in [("stub-2xa100.txt", []), ("stub-2xa100-timeslicing.txt", ["--from", "-"])]:
        assert (scan(machine, "gfd", "--nvml-library", STANDIN_NVML, *flags, stdin=settings)
                == parse_labels((shared_data / "nfd/gfd" / name).read_text()))


def test_mig_profiles_get_their_suffixes_from_the_drivers_list(h100s):
    h100s.describe_to_nvml(f"gpu {address_of(0)} 2330 GPU-0 81559 mig NVIDIA H100 80GB HBM3",
                           "instance MIG-a 1 1 9984 unnamed", "profile 7", "instance MIG-b 3 2 40448 unnamed",
                           "profile 2", "instance MIG-c 1 1 9984 NVIDIA H100 80GB HBM3 MIG 1g.10gb")
    labels = scan(h100s, "gfd", "--mig-strategy", "mixed")
    assert nvidia(labels, "mig-1g.10gb.me.count", "mig-1g.10gb.count", "mig-2c.3g.40gb.product",
                  "mig-2c.3g.40gb.multiprocessors", "mig-2c.3g.40gb.engines.decoder", "gpu.replicas", "gpu.mode") == [
        "1", "1", "NVIDIA-H100-80GB-HBM3-MIG-2c.3g.40gb", "28", "1", "0", "compute"]


def test_one_lost_card_of_eight_leaves_seven_described(h100s):
    h100s.describe_h100s(*["ok"] * 3, "lost", *["ok"] * 4)
    assert nvidia(scan(h100s, "gfd"), "gpu.count", "gpu.family") == ["7", "hopper"]
    cards = json.loads(output_of(GPUMUSTER, "scan", "--host-root", h100s.root, "-o", "json", env=h100s.env))["gpus"]
    assert [card["pci_address"] for card in cards if card["lost"]] == [address_of(3)]


@pytest.mark.parametrize("second, clique", [("fabric 171 7 3", "abababab-abab-abab-abab-abababababab.7"),
                                            ("fabric 171 8 2", "abababab-abab-abab-abab-abababababab.7"),
                                            ("fabric 171 8 3", None)])
def test_a_clique_needs_all_cards_that_have_joined_to_agree(h100s, second, clique):
    h100s.describe_to_nvml(f"gpu {address_of(0)} 2941 GPU-0 189471 ok NVIDIA GB200", "fabric 171 7 3",
                           f"gpu {address_of(1)} 2941 GPU-1 189471 ok NVIDIA GB200", second)
    assert nvidia(scan(h100s, "gfd"), "gpu.clique") == [clique]


def test_a_vgpu_names_its_hosts_driver_and_an_unprivileged_read_says_nothing(h100s):
    config = bytearray(256)
    config[0x06], config[0x34] = 0x10, 0x40
    config[0x40:0x5b] = b"\x09\x00\x1bVF\x00\x16" + b"550.90".ljust(10, b"\0") + b"r550_00".ljust(10, b"\0")
    names = ("vgpu.present", "vgpu.host-driver-version", "vgpu.host-driver-branch")
    for size, expected in [(256, ["true", "550.90", "r550_00"]), (64, [None] * 3)]:
        (h100s.bus / address_of(0) / "config").write_bytes(config[:size])
        assert nvidia(scan(h100s, "gfd"), *names) == expected


def test_cards_bound_to_vfio_are_described_from_the_bus(tmp_path):
    machine = Machine(tmp_path / "host", h100s=0)
    write_atomically(machine.root / "usr/share/misc/pci.ids", "10de  NVIDIA\n\t2330  GH100 [H100 SXM5 80GB]\n")
    for slot in range(2):
        (machine.plug(slot, driver="vfio-pci") / "resource").write_text(
            "0x00000000f0000000 0x00000000f0ffffff 0x0000000000040200\n"
            "0x0000020000000000 0x0000021fffffffff 0x000000000014220c\n")
    assert nvidia(scan(machine, "gfd"), "gpu.product", "gpu.count", "gpu.memory", "gpu.family", "cuda.driver.major",
                  "cuda.runtime-version.full", "mig.capable", "gpu.compute.major") == [
        "GH100-H100-SXM5-80GB", "2", "131072", "undefined", "unknown", "0.0", "false", None]


def test_settings_follow_the_cluster_policy_the_config_map_and_the_nodes_choice(
        cluster, h100s, daemon, start_controller):
    install_policy_crd(cluster)
    controller = start_controller(labels="gfd")

    def state():
        return nvidia(cluster.labels("gpu-1"), "mig.strategy", "gpu.replicas", "gpu.sharing-strategy", "mps.capable")

    becomes(state, [None, "1", "none", "false"])
    stamp = cluster.labels("gpu-1")["nvidia.com/gfd.timestamp"]
    assert re.fullmatch(r"\d{10}", stamp)
    cluster.call("POST", POLICIES, policy())
    becomes(state, ["single", "1", "none", "false"])

    cluster.call("PATCH", f"{POLICIES}/cluster-policy", {"spec": {
        "mig": {"strategy": "mixed"}, "devicePlugin": {"config": {"name": "files", "default": "sliced"}}}})
    controller.wait_for_log("the ConfigMap gpumuster/files does not exist")
    cluster.call("POST", CONFIG_MAPS, {"metadata": {"name": "files"}, "data": {
        "sliced": sharing("timeSlicing", 4), "mps": sharing("mps", 2)}})
    becomes(state, ["mixed", "4", "time-slicing", "false"])
    cluster.set_labels("gpu-1", {"nvidia.com/device-plugin.config": "mps"})
    becomes(state, ["mixed", "2", "mps", "true"])

    cluster.call("PATCH", f"{CONFIG_MAPS}/files", {"data": {"mps": "sharing: ["}})
    controller.wait_for_log("'mps' in the ConfigMap gpumuster/files: line")
    assert state() == ["mixed", "2", "mps", "true"]
    assert cluster.labels("gpu-1")["nvidia.com/gfd.timestamp"] == stamp


@pytest.mark.parametrize("families", ["gfd", "nfd,gfd"])
def test_a_real_gfd_wins_while_it_publishes(nfd, h100s, start_daemon, start_controller, families):
    add_node(nfd, "gpu-1")
    add_node_feature(nfd, "nvidia-features-for-gpu-1", "gpu-1", {"labels": {"nvidia.com/gpu.product": "Its-Name"}},
                     "gpumuster")
    start_daemon(h100s)
    start_controller(labels=families)
    becomes(lambda: nvidia(nfd.labels("gpu-1"), "gpu.product", "gpu.count"), ["Its-Name", "8"])
    nfd.call("DELETE", f"{features_in('gpumuster')}/nvidia-features-for-gpu-1")
    becomes(lambda: nvidia(nfd.labels("gpu-1"), "gpu.product", "gpu.count"), ["NVIDIA-H100-80GB-HBM3", "8"])


def amd_machine(root, device_id, minors):
    """The first render node is a card's own, and the others are its partitions'."""
    machine = Machine(root, h100s=0)
    card = machine.plug(0, f"1002:{device_id}", "120000", driver="amdgpu")
    (card / f"drm/renderD{minors[0]}").mkdir(parents=True)
    for number, minor in enumerate(minors[1:]):
        (root / f"sys/devices/platform/amdgpu_xcp_{number}/drm/renderD{minor}").mkdir(parents=True)
    for name, text in {"product_name": "AMD Instinct MI300X OAM", "current_compute_partition": "DPX",
                       "current_memory_partition": "NPS1", "available_compute_partition": "SPX, DPX"}.items():
        (card / name).write_text(text + "\n")
    write_atomically(root / "sys/module/amdgpu/version", "6.10.5\n")
    return machine


def test_amd_labels_reach_the_node_and_count_partitions(cluster, start_daemon, start_controller, tmp_path):
    machine = amd_machine(tmp_path / "amd", "74a1", [128, 129])
    nodes = machine.root / "sys/class/kfd/kfd/topology/nodes"
    write_atomically(nodes / "0/properties", "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n")
    for number in (1, 2):
        write_atomically(nodes / f"{number}/properties",
                         f"simd_count 608\nsimd_per_cu 4\ndrm_render_minor {127 + number}\n")
        write_atomically(nodes / f"{number}/mem_banks/0/properties", "size_in_bytes 103070826496\n")
    add_node(cluster, "gpu-1")
    start_daemon(machine)
    start_controller(labels="amd")
    counted = {"device-id": ("74a1", "1"), "product-name": ("AMD_Instinct_MI300X_OAM", "1"), "vram": ("96G", "2"),
               "simd-count": ("608", "2"), "cu-count": ("152", "2")}
    expected = {"amd.com/gpu.driver-version": "6.10.5", "amd.com/gpu.driver-src-version": "",
                "amd.com/gpu.compute-memory-partition": "dpx_nps1",
                "amd.com/gpu.compute-partitioning-supported": "true",
                "amd.com/gpu.memory-partitioning-supported": "false"}
    for kind, (value, count) in counted.items():
        expected |= {f"amd.com/gpu.{kind}": value, f"beta.amd.com/gpu.{kind}": value,
                     f"beta.amd.com/gpu.{kind}.{value}": count}
    becomes(lambda: cluster.labels("gpu-1"), expected)
    machine.unplug(0)
    eventually(lambda: not cluster.labels("gpu-1"))


@pytest.mark.parametrize("capture, folder, expected", [
    ("kfd-mi210-x8", "topology", {"simd-count.416": "8", "cu-count.104": "8"}),
    ("kfd-mi308-x32", "", {"simd-count.80": "32", "cu-count.20": "32", "vram.48G": "32"})])
def test_captured_compute_topologies(shared_data, tmp_path, capture, folder, expected):
    machine = amd_machine(tmp_path / "amd", "740f", range(128, 192))
    with tarfile.open(shared_data / f"hosts/{capture}.tar.gz") as archive:
        archive.extractall(machine.root / "sys/class/kfd/kfd" / folder)
    labels = scan(machine, "amd")
    assert {name: labels.get(f"beta.amd.com/gpu.{name}") for name in expected} == expected
