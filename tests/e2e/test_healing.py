"""Faults from which the picture must recover with no restart."""

import json
import re

from harness.control_plane import CRD_DIRECTORY, REPORTS
from harness.machine import Machine
from harness.objects import H100, add_node, add_pod, h100_labels, health_condition
from harness.relays import refusal
from harness.waiting import becomes, eventually

STREAM = "akash.inventory.v1.ClusterRPC/StreamCluster"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases/gpumuster-controller"


def assert_repairs_a_label(cluster):
    cluster.set_labels("gpu-1", {H100: None})
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))


def info_counts(controller):
    resources = controller.inventory().get("gpu-1", {}).get("resources")
    return resources and [len(resources[kind]["info"] or []) for kind in ("cpu", "gpu")]


def test_hardware_that_cannot_be_read_at_first_appears_with_no_restart(
        cluster, machine, start_daemon, start_controller, tmp_path):
    add_node(cluster, "gpu-1")
    hidden = machine.root.rename(tmp_path / "hidden")
    daemon = start_daemon(machine, interval="1h")
    controller = start_controller()
    daemon.wait_for_log("published the report of gpu-1: GPUs unknown")
    becomes(lambda: cluster.labels("gpu-1"), {"akash.network": "true"})

    hidden.rename(machine.root)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    assert info_counts(controller) == [2, 8]


def test_a_node_that_joins_after_both_programs_started_is_labelled(cluster, machine, start_daemon, start_controller):
    controller = start_controller().wait_until_ready()
    start_daemon(machine, interval="1h").wait_for_log("there is no Node named gpu-1; waiting")
    add_node(cluster, "gpu-1")
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    assert info_counts(controller) == [2, 8]


def test_a_node_recreated_under_its_name_is_not_given_its_predecessors_cards(
        cluster, daemon, controller, start_daemon, settle, tmp_path):
    daemon.kill()
    cluster.call("DELETE", "/api/v1/nodes/gpu-1")
    add_node(cluster, "gpu-1")
    settle()
    assert cluster.labels("gpu-1") == {"akash.network": "true"}
    start_daemon(Machine(tmp_path / "successor", h100s=2))
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(2))


def test_labels_never_leave_while_the_daemon_is_dead_and_reports_resume(
        cluster, machine, daemon, controller, start_daemon, settle):
    daemon.kill()
    heartbeat = LEASE.replace("controller", "node-gpu-1")
    cluster.call("PATCH", heartbeat, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    becomes(lambda: controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "stale")
    cluster.call("DELETE", f"{REPORTS}/gpu-1")
    becomes(lambda: controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "none")
    settle()
    assert cluster.labels("gpu-1") == h100_labels(8)

    machine.plug(8)
    start_daemon(machine)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(9))
    becomes(lambda: controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"], "fresh")
    assert ": - " not in controller.log and ", - " not in controller.log


def test_a_sysfs_that_stops_answering_removes_no_label(cluster, machine, controller, settle, tmp_path):
    machine.bus.rename(tmp_path / "hidden")
    eventually(lambda: "pci" in str(controller.get_json("/api/v1/nodes")["nodes"][0]["report"]["problems"]))
    settle()
    assert cluster.labels("gpu-1") == h100_labels(8)
    assert_repairs_a_label(cluster)


def test_watches_that_the_api_server_ends_are_reopened_without_a_list(cluster, daemon, start_controller):
    start_controller("--max-api-silence", "3s").wait_until_ready()
    lists = cluster.requests_by_gpumuster("pods", "list")
    watches = cluster.requests_by_gpumuster("pods", "watch")
    eventually(lambda: cluster.requests_by_gpumuster("pods", "watch") >= watches + 3)
    assert_repairs_a_label(cluster)
    assert cluster.requests_by_gpumuster("pods", "list") == lists


def test_the_api_server_killed_and_restarted(cluster, machine, daemon, start_controller, start):
    controller = start_controller("--max-api-silence", "3s", "--lease-duration", "3s")
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    stream = start("grpcurl", "-plaintext", controller.grpc_address, STREAM)
    eventually(lambda: "h100" in stream.output)

    cluster.kill_api()
    try:
        stream.wait_for_log("Code: Unavailable")
        status, reason = controller.get("/readyz")
        assert status == 503 and "nothing has been heard" in reason
        assert controller.get("/v1/inventory")[0] == 503
        assert controller.get("/healthz")[0] == 200
        machine.plug(8)
    finally:
        cluster.start_api()
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(9))
    assert info_counts(controller.wait_until_ready()) == [2, 9]
    assert ": - " not in controller.log and ", - " not in controller.log


def test_the_leader_killed(cluster, daemon, start_controller):
    leader = start_controller("--lease-duration", "3s")
    leader.wait_for_log("is now the leader")
    standby = start_controller("--lease-duration", "3s").wait_until_ready()
    becomes(lambda: info_counts(standby), [2, 8])
    assert_repairs_a_label(cluster)
    assert "labelled" not in standby.log

    leader.kill()
    assert_repairs_a_label(cluster)
    identity = standby.wait_for_log(r"(\S+) is now the leader")[1]
    lease = cluster.call("GET", LEASE)["spec"]
    assert (lease["holderIdentity"], lease["leaseTransitions"]) == (identity, 1)


def test_sigterm_hands_over_the_lease_and_removes_nothing(cluster, daemon, controller):
    assert (controller.stop(), daemon.stop()) == (0, 0)
    assert cluster.call("GET", LEASE)["spec"]["holderIdentity"] == ""
    assert cluster.labels("gpu-1") == h100_labels(8)
    assert cluster.send("GET", f"{REPORTS}/gpu-1")[0] == 200


def test_connections_that_go_silent_are_replaced(cluster, machine, tcp_relay, start_daemon, start_controller):
    add_node(cluster, "gpu-1")
    relayed = f"https://127.0.0.1:{tcp_relay.port}"
    start_daemon(machine, server=relayed)
    start_controller("--max-api-silence", "6s", "--lease-duration", "3s", server=relayed)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))

    tcp_relay.silence_open_connections()
    cluster.call("DELETE", f"{REPORTS}/gpu-1")
    assert_repairs_a_label(cluster)


def test_a_silent_api_server_ends_streams_and_what_was_missed_is_caught_up(
        cluster, daemon, tcp_relay, start_controller, start):
    pod = add_pod(cluster, "job", "gpu-1", {"nvidia.com/gpu": "2"})
    controller = start_controller("--max-api-silence", "3s", server=f"https://127.0.0.1:{tcp_relay.port}")
    stream = start("grpcurl", "-plaintext", controller.wait_until_ready().grpc_address, STREAM)
    eventually(lambda: "gpu-1" in stream.output)

    tcp_relay.silence_everything()
    cluster.call("DELETE", pod, {"gracePeriodSeconds": 0})
    stream.wait_for_log("Code: Unavailable")
    assert controller.get("/readyz")[0] == 503

    tcp_relay.silence_open_connections()
    assert controller.wait_until_ready().inventory()["gpu-1"]["resources"]["gpu"]["quantity"]["allocated"] == "0"


def test_a_list_that_expires_halfway_or_is_throttled_removes_no_label_and_writes_no_node(
        cluster, controller, api_relay, start_controller, start, settle):
    assert controller.stop() == 0
    add_node(cluster, "gpu-2", labels=h100_labels(8))
    before = cluster.writes_by_gpumuster("nodes")
    faults = [refusal(410, "the continue token has expired"), refusal(429, "slow down", {"Retry-After": "1"}),
              refusal(504, "the request timed out")]
    blocked = True

    def answer(method, path):
        if path.startswith("/api/v1/nodes?") and "resourceVersion=0" in path:
            return refusal(504, "the cache is not ready")
        if path.startswith("/api/v1/nodes?") and "continue=" in path and faults:
            return faults.pop(0)
        return refusal(504, "the request timed out") if blocked and "nodereports" in path else None

    api_relay.answer = answer
    api_relay.rewrite = lambda path: re.sub(r"limit=\d+", "limit=1", path)
    restarted = start_controller(server=api_relay.url)
    eventually(lambda: not faults and "nodereports is not complete" in restarted.get("/readyz")[1])
    start("grpcurl", "-plaintext", restarted.grpc_address, STREAM).wait_for_log("Code: Unavailable")

    blocked = False
    assert list(restarted.wait_until_ready().inventory()) == ["gpu-1", "gpu-2"]
    settle()
    becomes(lambda: cluster.writes_by_gpumuster("nodes"), before + 1)  # The marker's.
    assert cluster.labels("gpu-1") == cluster.labels("gpu-2") == h100_labels(8)


def test_heartbeats_that_are_listed_last_do_not_make_a_condition_unknown(
        cluster, machine, start_daemon, api_relay, start_controller, settle):
    add_node(cluster, "gpu-1")
    start_daemon(machine.boot())
    first = start_controller()
    becomes(lambda: health_condition(cluster).get("status"), "True")
    assert first.stop() == 0

    api_relay.answer = lambda method, path: refusal(504, "the request timed out") if "/v1/leases?" in path else None
    restarted = start_controller(server=api_relay.url).wait_until_ready()
    settle()
    assert restarted.stop() == 0
    assert "GPUHealthy" not in restarted.log and health_condition(cluster)["status"] == "True"


def test_a_pod_deleted_behind_an_expired_watch_is_gone_after_the_relist(cluster, daemon, api_relay, start_controller):
    pod = add_pod(cluster, "job", "gpu-1", {"nvidia.com/gpu": "2"})
    event = None

    def answer(method, path):
        if path.startswith("/api/v1/pods?") and "watch=true" in path:
            return (200, {}, event) if event else refusal(429, "not now")
        return None

    api_relay.answer = answer
    controller = start_controller(server=api_relay.url).wait_until_ready()
    cluster.call("DELETE", pod, {"gracePeriodSeconds": 0})
    assert controller.inventory()["gpu-1"]["resources"]["gpu"]["quantity"]["allocated"] == "2"
    event = {"type": "ERROR", "object": refusal(410, "too old resource version")[2]}
    becomes(lambda: controller.inventory()["gpu-1"]["resources"]["gpu"]["quantity"]["allocated"], "0")


def test_a_refused_write_is_retried(cluster, daemon, api_relay, start_controller):
    api_relay.answer = lambda method, path: refusal(500, "etcd is full") if "/nodes/gpu-1" in path else None
    controller = start_controller(server=api_relay.url)
    eventually(lambda: sum("PATCH /api/v1/nodes/gpu-1" in request for request in api_relay.requests) >= 3)
    assert [line for line in controller.log.splitlines() if "etcd is full" in line and "health" not in line][1:] == []
    assert 1 <= controller.log.count("etcd is full") <= 2
    api_relay.answer = lambda method, path: None
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))


def test_both_daemons_wait_for_a_missing_crd_and_say_so_once(cluster, machine, start_daemon, start_controller):
    cluster.kubectl("delete", "-f", CRD_DIRECTORY)
    try:
        add_node(cluster, "gpu-1")
        programs = [start_daemon(machine), start_controller("--max-api-silence", "6s")]
        for verb in ("list", "create"):
            asked = cluster.requests_by_gpumuster("nodereports", verb)
            eventually(lambda: cluster.requests_by_gpumuster("nodereports", verb) >= asked + 3)
        for program in programs:
            program.wait_for_log("CRD is not installed")
            assert len(re.findall("CRD is not installed.*helm show crds deploy/chart", program.log)) == 1
    finally:
        cluster.install_crd()
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    assert json.loads(cluster.kubectl("get", "nodereports", "-o", "json"))["items"][0]["metadata"]["name"] == "gpu-1"
