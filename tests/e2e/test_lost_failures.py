"""A failure is not lost to a wrong clock, a restore, a deleted report or a tenant's Lease."""

import json
import signal

import pytest

from harness.clocks import ANY_CERTIFICATE, clock_ahead_by
from harness.control_plane import CRD_DIRECTORY, REPORTS
from harness.machine import Machine, write_atomically, xid
from harness.objects import add_node, add_pod, health_state, is_tainted
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, output_of, run
from harness.waiting import becomes, eventually

HEALTHY = ("True", "NoFailure")
LOST = ("False", "CardLost")
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{}/leases"
AS_A_DAEMON_READS = {"dryRun": ["All"], "propagationPolicy": "Orphan"}
HEARTBEAT = LEASES.format("gpumuster") + "/gpumuster-node-gpu-1"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine").boot()


@pytest.fixture
def command(cluster, tmp_path):
    """Runs gpumuster as the administrator, on a machine whose clock may be wrong."""
    kubeconfig = cluster.write_kubeconfig(tmp_path / "admin", cluster=ANY_CERTIFICATE)
    return lambda *words, ahead=0: run(GPUMUSTER, *words, "--kubeconfig", kubeconfig, env=clock_ahead_by(ahead))


@pytest.fixture
def start_skewed_daemon(cluster, machine, start_daemon):
    def start_one(ahead):
        add_node(cluster, "gpu-1")
        machine.env |= clock_ahead_by(ahead)
        return start_daemon(machine, **ANY_CERTIFICATE)

    return start_one


def codes(result):
    return [finding["code"] for finding in json.loads(result.stdout)["findings"]]


def shorten_heartbeat(cluster):
    """So that a dead daemon's need not be waited for for a minute."""
    cluster.call("PATCH", HEARTBEAT, {"spec": {"leaseDurationSeconds": 1}})


@pytest.mark.parametrize("node_ahead, operator_ahead", [(-40, 0), (0, 40), (3600, -3600)])
def test_an_acknowledgement_ends_the_fault_that_was_seen_and_not_the_next_whatever_the_clocks_say(
        cluster, machine, start_skewed_daemon, start_controller, command, node_ahead, operator_ahead):
    start_skewed_daemon(node_ahead)
    controller = start_controller()
    becomes(lambda: health_state(cluster), HEALTHY)
    machine.log(xid(2, 79))
    becomes(lambda: health_state(cluster), LOST)
    # The report will not show this line of the same burst.
    machine.log(xid(2, 79), xid(3, 13))
    eventually(lambda: "xid-application" in codes(command("health", "-o", "json")))
    assert "gpu-1  cleared" in command("acknowledge", "gpu-1", "GPU-2", ahead=operator_ahead).stdout
    assert command("health").returncode == 0

    machine.log(xid(2, 79))
    becomes(lambda: command("health").returncode, 1)
    becomes(controller.offered, (7, 7))


def test_what_happens_between_an_acknowledgement_and_the_daemons_return_stands(
        cluster, machine, daemon, controller, start_daemon, command):
    machine.log(xid(1, 79), xid(2, 79))
    becomes(controller.offered, (6, 6))
    daemon.kill()
    shorten_heartbeat(cluster)
    eventually(lambda: "stale" in command("nodes").stdout)
    assert command("acknowledge", "gpu-1").returncode == 0
    becomes(controller.offered, (8, 8))
    machine.log(xid(2, 79))
    start_daemon(machine)
    becomes(lambda: [one["gpu"] for one in controller.get_json("/api/v1/health")["findings"]], ["GPU-2"])


def test_an_acknowledgement_of_the_last_release_ends_what_stood_and_hides_nothing_later(cluster, machine, controller):
    machine.log(xid(2, 79))
    becomes(lambda: health_state(cluster), LOST)
    cluster.call("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"annotations": {
        "gpumuster.dev/acknowledged": "0000:1c:00.0=2099-01-01T00:00:00.000000Z"}}})
    becomes(lambda: health_state(cluster), HEALTHY)
    machine.log(xid(2, 79))
    becomes(lambda: health_state(cluster), LOST)


def test_a_quick_restore_of_etcd_is_noticed_by_both_programs(cluster, machine, daemon, controller, command):
    becomes(lambda: health_state(cluster), HEALTHY)
    cluster.back_up()
    try:
        machine.log(xid(2, 79))
        add_pod(cluster, "lost", "gpu-1", {"nvidia.com/gpu": "2"})
        becomes(lambda: health_state(cluster), LOST)
        eventually(lambda: controller.get_json("/api/v1/pods")["pods"])
    finally:
        cluster.restore()
    becomes(lambda: command("health").returncode, 1)
    becomes(lambda: health_state(cluster), LOST)
    becomes(lambda: controller.get_json("/api/v1/pods")["pods"], [])


@pytest.mark.parametrize("has_left_the_bus", [False, True])
def test_a_lost_card_stays_withheld_without_the_crd_and_through_restarts(
        cluster, machine, daemon, controller, start_controller, start_daemon, command, has_left_the_bus):
    becomes(lambda: health_state(cluster), HEALTHY)
    if has_left_the_bus:
        # As the device plugin does, so that the kubelet's count shows nothing.
        cluster.call("PATCH", "/api/v1/nodes/gpu-1/status", {"status": {"capacity": {"nvidia.com/gpu": "7"}}})
        machine.unplug(7)
        machine.describe_h100s(*["ok"] * 7)
    else:
        machine.log(xid(7, 79))
    eventually(lambda: "GPU-7" in str(cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"]["annotations"]))
    becomes(controller.offered, (7, 7))
    cluster.kubectl("delete", "-f", CRD_DIRECTORY)
    try:
        controller.wait_for_log("had failed when the NodeReport was lost")
        assert controller.offered() == (7, 7)
        assert controller.stop() == daemon.stop() == 0
        controller = start_controller("--max-api-silence", "6s").wait_until_ready()
        assert (controller.offered(), command("health").returncode) == ((7, 7), 1)
    finally:
        cluster.install_crd()
    start_daemon(machine)
    becomes(lambda: controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "fresh")
    assert controller.offered() == (7, 7)
    assert command("acknowledge", "gpu-1").returncode == 0
    becomes(lambda: health_state(cluster), HEALTHY)
    assert "gpumuster.dev/health" not in cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"]["annotations"]


@pytest.mark.parametrize("ending", ["reboot", "acknowledgement"])
def test_a_failure_outlives_its_report_its_daemon_and_its_line_in_the_log(
        cluster, machine, daemon, controller, start_daemon, command, ending):
    machine.log(xid(2, 79))
    eventually(lambda: "GPU-2" in str(cluster.call("GET", "/api/v1/nodes/gpu-1")["metadata"].get("annotations")))
    daemon.kill()
    cluster.call("DELETE", f"{REPORTS}/gpu-1")
    write_atomically(machine.root / "dev/kmsg", "")
    machine.log("usb 1-1: reset", "usb 1-1: reset")
    daemon = start_daemon(machine)
    becomes(lambda: controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "fresh")
    assert (health_state(cluster), controller.offered()) == (LOST, (7, 7))
    assert "XID 79" in command("health").stdout
    if ending == "reboot":
        daemon.kill()
        cluster.call("DELETE", f"{REPORTS}/gpu-1")
        start_daemon(machine.boot("second-boot"))
    else:
        assert "gpu-1  cleared" in command("acknowledge", "gpu-1").stdout
    becomes(lambda: health_state(cluster), HEALTHY)


def test_acknowledge_says_what_becomes_of_a_dead_daemons_readings(cluster, machine, daemon, controller, command):
    machine.describe_h100s(*["ok"] * 7, "lost")
    becomes(lambda: health_state(cluster), LOST)
    assert "stands while its readings do" in command("acknowledge", "gpu-1").stdout
    daemon.kill()
    shorten_heartbeat(cluster)
    eventually(lambda: "stale" in command("nodes").stdout)
    assert "cleared, unless the daemon finds it on its return" in command("acknowledge", "gpu-1").stdout
    assert command("health").returncode == 3


def test_a_server_that_writes_nothing_remembers_the_failure_of_a_deleted_report_until_it_is_acknowledged(
        cluster, machine, daemon, start, kubeconfig, command):
    server = start(GPUMUSTER, "serve", *ANY_PORTS, "--kubeconfig", kubeconfig("controller")).wait_until_ready()
    machine.log(xid(2, 79))
    becomes(lambda: server.offered()[0], 7)
    daemon.kill()
    cluster.call("DELETE", f"{REPORTS}/gpu-1")
    becomes(lambda: server.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "none")
    assert server.offered()[0] == 7
    assert command("acknowledge", "gpu-1").returncode == 0
    becomes(lambda: server.offered()[0], 8)


@pytest.mark.parametrize("ahead, word", [(-90, "behind"), (3600, "ahead of")])
def test_a_daemon_with_a_wrong_clock_is_fresh_while_it_lives_and_stale_once_dead(
        cluster, start_skewed_daemon, command, tmp_path, ahead, word):
    daemon = start_skewed_daemon(ahead)
    becomes(lambda: command("health").returncode, 0)
    assert command("health", ahead=600).returncode == 0
    for view in ("health", "status", "audit"):
        assert f"{word} the API server's" in command(view).stdout
    assert command("snapshot", tmp_path / "saved.json", ahead=600).returncode == 0
    assert "fresh (wrong clock)" in output_of(GPUMUSTER, "nodes", "--from", tmp_path / "saved.json")

    daemon.kill()
    shorten_heartbeat(cluster)
    becomes(lambda: command("health").returncode, 3)
    assert command("health", ahead=-600).returncode == 3


@pytest.mark.parametrize("is_of_last_release", [False, True])
@pytest.mark.parametrize("renewed", ["2099-01-01T00:00:00.000000Z", "2020-01-01T00:00:00.000000Z"])
def test_a_tenants_lease_neither_revives_a_dead_node_nor_its_acknowledged_failure(
        cluster, machine, daemon, start_controller, command, settle, renewed, is_of_last_release):
    start_controller("--taint-failed")
    machine.log(xid(2, 79))
    eventually(lambda: is_tainted(cluster))
    daemon.kill()
    if is_of_last_release:
        cluster.call("PATCH", f"{REPORTS}/gpu-1", {"spec": {"heartbeatNamespace": None}})
    shorten_heartbeat(cluster)
    eventually(lambda: "stale" in command("nodes").stdout)
    assert command("acknowledge", "gpu-1").returncode == 0
    becomes(lambda: (health_state(cluster)[0], is_tainted(cluster)), ("Unknown", False))

    forged = cluster.call("GET", HEARTBEAT)
    forged["metadata"] = {key: forged["metadata"][key] for key in ("name", "labels", "ownerReferences")}
    forged["spec"] |= {"renewTime": renewed, "leaseDurationSeconds": 2_000_000_000}
    cluster.call("POST", LEASES.format("tenant") + "?fieldManager=gpumuster-node", forged)
    settle()
    assert command("health").returncode == 3
    assert (health_state(cluster)[0], is_tainted(cluster)) == ("Unknown", False)


def test_a_daemon_that_is_frozen_is_not_said_to_have_cleared_anything(cluster, machine, daemon, command):
    machine.log(xid(2, 79))
    becomes(lambda: command("health").returncode, 1)
    eventually(lambda: "fresh" in command("nodes").stdout)
    daemon.process.send_signal(signal.SIGSTOP)
    result = command("acknowledge", "gpu-1")
    assert "cleared" not in result.stdout and "has not answered" in result.stderr
    daemon.process.send_signal(signal.SIGCONT)
    becomes(lambda: command("health").returncode, 0)


def test_a_confined_daemon_works_and_cannot_read_another_nodes_report(cluster, machine, start_daemon):
    for name in ("gpu-1", "gpu-2"):
        add_node(cluster, name)
    other = start_daemon(machine, name="gpu-2")
    other.wait_for_log("published the report")
    other.kill()
    cluster.call("POST", "/api/v1/namespaces/gpumuster/pods", {"metadata": {"name": "daemon"}, "spec": {
        "nodeName": "gpu-1", "serviceAccountName": "gpumuster-node", "containers": [{"name": "a", "image": "a"}]}})
    token = cluster.kubectl("-n", "gpumuster", "create", "token", "gpumuster-node", "--bound-object-kind", "Pod",
                            "--bound-object-name", "daemon").strip()
    unbound = cluster.users["node"]
    cluster.kubectl("apply", "-f", ROOT / "deploy/rbac-confine.yaml")
    try:
        becomes(lambda: cluster.send("DELETE", f"{REPORTS}/gpu-2", AS_A_DAEMON_READS, token)[0], 403)
        # The error of this patch would quote the whole report.
        assert cluster.send("PATCH", f"{REPORTS}/gpu-2?fieldValidation=Strict", {"x": 1}, token)[0] == 403
        assert cluster.send("PUT", f"{REPORTS}/gpu-2", cluster.call("GET", f"{REPORTS}/gpu-2"), token)[0] == 403
        for path in ("", "/gpu-2", "?watch=true", "?fieldSelector=metadata.name=gpu-2"):
            assert cluster.send("GET", REPORTS + path, token=token)[0] == 403
        cluster.users["node"] = {"token": token}
        start_daemon(machine, "--http-address", "127.0.0.1:0").wait_until_ready()
        cluster.call("PATCH", f"{REPORTS}/gpu-1", {"metadata": {"labels": {"team": "a"}}, "spec": {"cpu": None}})
        report = eventually(lambda: "cpu" in (one := cluster.call("GET", f"{REPORTS}/gpu-1"))["spec"] and one)
        assert report["metadata"]["labels"] == {"team": "a"} and "deletionTimestamp" not in report["metadata"]
        assert cluster.send("DELETE", f"{REPORTS}/gpu-1", token=token)[0] == 403
    finally:
        cluster.users["node"] = unbound
        cluster.kubectl("delete", "-f", ROOT / "deploy/rbac-confine.yaml")
        becomes(lambda: cluster.send("DELETE", f"{REPORTS}/gpu-2", AS_A_DAEMON_READS, unbound["token"])[0], 200)
