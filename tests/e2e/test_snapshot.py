"""A snapshot gives the answers of its source, and holds no secret."""

import json

import pytest

from harness.machine import xid
from harness.objects import add_storage_class
from harness.program import GPUMUSTER, ROOT, output_of, run
from harness.waiting import eventually

COMMANDS = [["status"], ["nodes"], ["gpus"], ["pods"], ["usage"], ["stranded"], ["pending"], ["health"], ["audit"],
            ["utilization"], ["fit", ROOT / "examples/sdl/chat.yaml", "--copies"]]
SECRET = "hunter2"


def answers(commands, *source, env=None):
    """Without what names the source, and what moves with the clock."""
    def steady(pairs):
        return {key: value for key, value in pairs if key not in ("source", "age_seconds", "heartbeat", "since")}

    results = [run(GPUMUSTER, *command, "-o", "json", *source, env=env) for command in commands]
    return [(result.returncode, json.loads(result.stdout, object_pairs_hook=steady)) for result in results]


def test_a_cluster_reads_the_same_from_its_snapshot_which_holds_no_secret(cluster, machine, controller, tmp_path):
    machine.boot().log(xid(0, 79))
    add_storage_class(cluster, "beta3")
    cluster.call("PATCH", "/api/v1/nodes/gpu-1", {"metadata": {"annotations": {"k3s.io/node-env": SECRET}}})
    for name, node in (("running", "gpu-1"), ("waiting", None)):
        cluster.call("POST", "/api/v1/namespaces/default/pods", {
            "metadata": {"name": name, "annotations": {"note": SECRET}, "labels": {"key": SECRET}},
            "spec": {"nodeName": node, "nodeSelector": {"zone": "a"}, "imagePullSecrets": [{"name": SECRET}],
                     "volumes": [{"name": "keys", "secret": {"secretName": SECRET}}],
                     "containers": [{"name": "main", "image": SECRET, "args": [SECRET],
                                     "env": [{"name": "KEY", "value": SECRET}],
                                     "resources": {"limits": {"nvidia.com/gpu": "2"}}}]}})
    cards = {"failed": 1, "unknown": 0, "warning": 0, "ok": 7}
    eventually(lambda: controller.get_json("/api/v1/health")["cards"] == cards
               and controller.get_json("/api/v1/gpus")["gpus"][7]["uuid"])
    live = ["--kubeconfig", cluster.kubeconfig]
    output_of(GPUMUSTER, "snapshot", tmp_path / "fleet.json", *live)
    commands = [*COMMANDS, ["why", "gpu-1"], ["why", "default/waiting"], ["audit", "--takeover"]]
    assert answers(commands, "--from", tmp_path / "fleet.json") == answers(commands, *live)
    text = (tmp_path / "fleet.json").read_text()
    assert SECRET not in text and cluster.token not in text and json.loads(text)["version"] == 1


@pytest.mark.parametrize("sources", [["fleet", "health"], ["shared-gpus.yaml"]])
def test_saved_files_read_the_same_from_a_compressed_snapshot_of_their_snapshot(sources, tmp_path):
    flags = [word for name in sources for word in ("--from", ROOT / "examples" / name)]
    output_of(GPUMUSTER, "snapshot", "--from", "-", "-o", tmp_path / "again.json.gz",
              stdin=output_of(GPUMUSTER, "snapshot", *flags))
    assert answers(COMMANDS, "--from", tmp_path / "again.json.gz") == answers(COMMANDS, *flags)


def test_of_saved_config_maps_only_the_device_plugins_is_kept():
    maps = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "gpu"},
             "data": {"a": text}} for name, text in (("database", SECRET), ("plugin", "version: v1"))]
    policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy"},
              "spec": {"devicePlugin": {"config": {"name": "plugin"}}}, "status": {"namespace": "gpu"}}
    text = output_of(GPUMUSTER, "snapshot", "--from", ROOT / "examples/fleet", "--from", "-",
                     stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": [*maps, policy]}))
    assert "version: v1" in text and SECRET not in text


def test_a_machine_keeps_its_health_and_readings(machine, tmp_path):
    machine.boot().log(xid(0, 48))
    output_of(GPUMUSTER, "snapshot", tmp_path / "machine.json", "--host-root", machine.root, env=machine.env)
    commands = [["gpus"], ["health"], ["utilization"]]
    live = answers(commands, "--host-root", machine.root, env=machine.env)
    assert answers(commands, "--from", tmp_path / "machine.json") == live


def test_the_first_format_opens_whole_and_is_judged_as_of_its_time():
    saved = ["--from", ROOT / "tests/e2e/formats/snapshot-1.json"]
    (_, health), (_, nodes), (_, pods), (_, load) = answers([["health"], ["nodes"], ["pods"], ["utilization"]], *saved)
    assert [(one["code"], one["xid"]) for one in health["findings"]] == [("card-lost", 79), ("temperature", None)]
    assert nodes["nodes"][0]["report"]["status"] == "fresh"
    assert ([pod["pod"] for pod in pods["pods"]], load["measured_cards"]) == (["job"], 2)


def test_a_newer_or_truncated_snapshot_is_refused_by_name():
    text = output_of(GPUMUSTER, "snapshot", "--from", ROOT / "examples/fleet")
    for saved, words in ((text.replace('"version":1', '"version":2', 1), "upgrade"),
                         (text[:len(text) // 2], "truncated")):
        result = run(GPUMUSTER, "status", "--from", "-", stdin=saved)
        assert result.returncode == 2 and words in result.stderr
