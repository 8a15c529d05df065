"""What gpumuster-node writes, and when."""

import json
from pathlib import Path

from harness.control_plane import REPORTS
from harness.machine import Machine
from harness.objects import add_node, h100_labels, health_state
from harness.program import GPUMUSTER_NODE, output_of, run
from harness.waiting import becomes, eventually

REPORT = f"{REPORTS}/gpu-1"
HEARTBEAT = "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases/gpumuster-node-gpu-1"


def wait_for_heartbeats(cluster, count):
    seen = set()
    eventually(lambda: seen.add(cluster.call("GET", HEARTBEAT)["spec"]["renewTime"]) or len(seen) > count)


def spec(cluster):
    return cluster.call("GET", REPORT)["spec"]


def uuids(cluster):
    return [device.get("uuid") for device in spec(cluster).get("nvml", {}).get("devices", [])]


def test_the_report_is_owned_by_its_node_and_written_only_on_change(cluster, machine, start_daemon):
    machine.install_driver()
    machine.describe_h100s(*["ok"] * 8)
    add_node(cluster, "gpu-1")
    daemon = start_daemon(machine)
    eventually(lambda: uuids(cluster))
    wait_for_heartbeats(cluster, 1)
    before = cluster.writes_by_gpumuster("nodereports")
    wait_for_heartbeats(cluster, 3)

    assert daemon.stop() == 0
    start_daemon(machine)
    wait_for_heartbeats(cluster, 3)
    assert cluster.writes_by_gpumuster("nodereports") == before
    owner = cluster.call("GET", REPORT)["metadata"]["ownerReferences"][0]
    assert (owner["kind"], owner["uid"]) == ("Node", cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"]["uid"])
    assert cluster.call("GET", HEARTBEAT)["spec"]["leaseDurationSeconds"] == 60


def test_a_deleted_report_is_restored_once_the_controller_has_changed_the_condition(
        cluster, machine, start_daemon, start_controller):
    add_node(cluster, "gpu-1")
    start_daemon(machine.boot(), interval="1h")
    start_controller()
    becomes(lambda: health_state(cluster)[0], "True")
    original = spec(cluster)
    cluster.call("DELETE", REPORT)
    becomes(lambda: spec(cluster), original)


def test_a_deleted_or_altered_report_is_restored_by_the_next_pass(cluster, tmp_path, start_daemon):
    add_node(cluster, "gpu-1")
    start_daemon(Machine(tmp_path / "plain", h100s=0))
    original = eventually(lambda: spec(cluster))
    cluster.call("DELETE", REPORT)
    becomes(lambda: spec(cluster), original)
    for tampering in ({"cpu": None}, {"pci": {"devices": 7}}):
        cluster.call("PATCH", REPORT, {"spec": tampering})
        becomes(lambda: spec(cluster), original)


def test_a_driver_that_arrives_later_is_noticed(cluster, machine, daemon):
    daemon.wait_for_log("nvml: NVML")
    machine.describe_h100s(*["ok"] * 8)
    machine.install_driver("run/nvidia/driver/usr/lib64")
    becomes(lambda: uuids(cluster), [f"GPU-{slot}" for slot in range(8)])
    assert "problems" not in spec(cluster) or spec(cluster)["problems"] == []
    assert "libnvidia-ml" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()


def test_nvml_that_hangs_is_killed_and_what_it_last_said_is_kept(cluster, machine, start_daemon):
    machine.install_driver()
    machine.describe_h100s(*["ok"] * 8)
    add_node(cluster, "gpu-1")
    daemon = start_daemon(machine, "--nvml-timeout", "1s")
    known = eventually(lambda: uuids(cluster))

    machine.describe_h100s("ok", "ok", "hang", *["ok"] * 5)
    eventually(lambda: "NVML did not answer within 1s" in str(spec(cluster)["problems"]))
    assert uuids(cluster) == known
    children = set()

    def three_children_came_and_went():
        present = daemon.children()
        assert len(present) <= 1 or children.add("two at once")
        children.update(present)
        return len(children) >= 3

    eventually(three_children_came_and_went)
    assert "two at once" not in children

    machine.describe_h100s(*["ok"] * 8)
    becomes(lambda: spec(cluster)["problems"], [])


def test_nvml_that_hangs_from_the_start_delays_neither_labels_nor_shutdown(
        cluster, machine, start_daemon, start_controller):
    machine.install_driver()
    machine.describe_h100s(*["hang"] * 8)
    add_node(cluster, "gpu-1")
    daemon = start_daemon(machine, "--nvml-timeout", "1h")
    start_controller()
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    machine.plug(8)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(9))
    [child] = eventually(daemon.children)
    assert daemon.stop() == 0
    assert not Path(f"/proc/{child}").exists()


def test_what_cannot_be_read_after_a_restart_is_taken_from_the_stored_report(
        cluster, machine, daemon, start_daemon, tmp_path):
    known = eventually(lambda: spec(cluster))["pci"]
    daemon.kill()
    machine.bus.rename(tmp_path / "hidden")
    start_daemon(machine)
    eventually(lambda: "pci" in [problem["section"] for problem in spec(cluster)["problems"]])
    assert spec(cluster)["pci"] == known


def test_the_probes_say_why_the_daemon_is_not_ready(cluster, machine, start_daemon):
    daemon = start_daemon(machine, "--http-address", "127.0.0.1:0")
    eventually(lambda: "there is no Node named gpu-1" in daemon.get("/readyz")[1])
    assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0]) == (200, 503)
    add_node(cluster, "gpu-1")
    daemon.wait_until_ready()


def test_once_prints_a_report_that_the_api_server_accepts(cluster, machine):
    report = json.loads(output_of(GPUMUSTER_NODE, "--once", "--node-name", "gpu-1", "--host-root", machine.root))
    assert cluster.call("POST", REPORTS, report)["spec"] == report["spec"]
    assert len(report["spec"]["pci"]["devices"]) == 8


def test_bad_usage_exits_with_2_and_names_the_flag():
    for flags, named in [([], "--node-name"), (["--node-name", "Not/A_Name"], "--node-name"),
                         (["--node-name", "n", "--interval", "soon"], "--interval"),
                         (["--once", "--host-root", "/no/such/root"], "--host-root")]:
        result = run(GPUMUSTER_NODE, *flags)
        assert (result.returncode, result.stdout) == (2, "")
        assert named in result.stderr
