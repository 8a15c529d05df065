"""The nfd family on a real API server."""

import json
import re

import pytest

from harness.machine import Machine, write_atomically
from harness.nfd import (API, LISTS, NFD_CRDS, OPERATOR_WORKER_CONF, PREFIX, RULES, add_node_feature, add_rules,
                         features_in, install_nfd_crds, nfd_object, term)
from harness.objects import add_node
from harness.program import GPUMUSTER, output_of
from harness.relays import refusal
from harness.waiting import becomes, eventually

NVIDIA = f"{PREFIX}pci-0302_10de.present"
HAS_NVIDIA = [term("pci.device", vendor="10de")]


@pytest.fixture
def labeller(nfd, daemon, start_controller):
    """A controller that has labelled gpu-1, and given it its condition."""
    program = start_controller("--enable-taints", labels="akash,nfd")
    eventually(lambda: NVIDIA in nfd.labels("gpu-1"))
    program.wait_for_log("gpu-1: condition GPUHealthy")
    return program


def node(cluster):
    return cluster.call("GET", "/api/v1/nodes/gpu-1")


@pytest.mark.parametrize("reader", ["daemon", "controller"])
def test_the_operators_worker_config_gives_its_label_with_only_the_api_server_between(
        cluster, machine, start_daemon, start_controller, tmp_path, reader):
    write_atomically(tmp_path / "nfd-worker.conf", OPERATOR_WORKER_CONF)
    flags = {"daemon": [], "controller": []} | {reader: ["--nfd-config", tmp_path / "nfd-worker.conf"]}
    add_node(cluster, "gpu-1")
    # The two never run together, so no route or name can lie between them.
    daemon = start_daemon(machine, *flags["daemon"])
    daemon.wait_for_log("published the report")
    assert daemon.stop() == 0
    start_controller(*flags["controller"], labels="nfd")
    becomes(lambda: {key: value for key, value in cluster.labels("gpu-1").items() if "pci-" in key},
            {f"{PREFIX}pci-10de.present": "true"})


@pytest.mark.parametrize("reader", ["daemon", "controller"])
def test_the_workers_config_is_reloaded_and_a_bad_or_emptied_one_keeps_the_last_good(
        cluster, machine, start_daemon, start_controller, settle, tmp_path, reader):
    config = tmp_path / "nfd-worker.conf"
    write_atomically(config, "# the defaults\n")
    flags = {"daemon": [], "controller": []} | {reader: ["--nfd-config", config]}
    add_node(cluster, "gpu-1")
    start_daemon(machine, *flags["daemon"])
    controller = start_controller(*flags["controller"], labels="akash,nfd")
    eventually(lambda: NVIDIA in cluster.labels("gpu-1"))
    write_atomically(config, OPERATOR_WORKER_CONF)
    before = eventually(lambda: f"{PREFIX}pci-10de.present" in (labels := cluster.labels("gpu-1")) and labels)
    for broken, cause in [("sources: [", "line"), ("", "has lost all of its keys")]:
        write_atomically(config, broken)
        controller.wait_for_log(f"nfd-worker.conf:? {cause}.*keeping the last good version")
        settle()
        assert cluster.labels("gpu-1") == before


def test_rules_give_all_four_outputs_repair_them_and_take_them_back(nfd, labeller):
    theirs = {"key": "example.com/theirs", "effect": "NoExecute", "timeAdded": "2026-01-02T03:04:05Z"}
    nfd.call("PATCH", "/api/v1/nodes/gpu-1", {"spec": {"taints": [theirs]}})
    before = node(nfd)
    taints = [{"key": "example.com/z", "value": "gpu", "effect": "NoSchedule"},
              {"key": f"{PREFIX}a", "effect": "PreferNoSchedule"}]
    add_rules(nfd, "a", {"name": "count", "matchFeatures": HAS_NVIDIA, "varsTemplate": "cards={{ len .pci.device }}"})
    add_rules(nfd, "b", {"name": "use", "matchFeatures": [term("rule.matched", cards="8")], "taints": taints,
                         "labels": {"full": "@system.name.nodename"}, "annotations": {"note": "any text, really"},
                         "extendedResources": {"example.com/cards": "@rule.matched.cards"}})

    def check():
        now = node(nfd)
        annotations = now["metadata"]["annotations"]
        assert now["metadata"]["labels"].get(f"{PREFIX}full") == "gpu-1"
        assert now["status"]["capacity"].get("example.com/cards") == "8"
        assert now["spec"].get("taints")[0] == theirs
        assert len(now["spec"]["taints"]) == 3 and all(taint in now["spec"]["taints"] for taint in taints)
        assert annotations[f"{PREFIX}note"] == "any text, really"
        assert annotations[f"{LISTS}feature-annotations"] == "note"
        assert annotations[f"{LISTS}extended-resources"] == "example.com/cards"
        assert annotations[f"{LISTS}taints"] == f"example.com/z=gpu:NoSchedule,{PREFIX}a:PreferNoSchedule"
        return "full" in annotations[f"{LISTS}feature-labels"].split(",")

    eventually(check)
    nfd.call("PATCH", "/api/v1/nodes/gpu-1", {"spec": {"taints": [theirs]}})
    nfd.call("PATCH", "/api/v1/nodes/gpu-1/status", {"status": {"capacity": {"example.com/cards": "0"}}})
    eventually(check)

    nfd.call("DELETE", f"{RULES}/a")
    for read in (lambda one: one["status"], lambda one: one["spec"], lambda one: one["metadata"]["labels"],
                 lambda one: one["metadata"]["annotations"]):
        becomes(lambda: read(node(nfd)), read(before))


def test_taints_are_opt_in(nfd, daemon, start_controller):
    add_rules(nfd, "a", {"name": "t", "labels": {"ran": "true"}, "taints": [{"key": "x.io/t", "effect": "NoSchedule"}]})
    start_controller(labels="nfd")
    eventually(lambda: f"{PREFIX}ran" in nfd.labels("gpu-1"))
    assert "taints" not in node(nfd)["spec"]


def test_a_bad_rule_is_reported_once_for_all_nodes_and_costs_only_itself(nfd, labeller, settle):
    add_node(nfd, "gpu-2")
    add_rules(nfd, "mixed", {"name": "broken", "labelsTemplate": "a={{ now }}", "matchFeatures": HAS_NVIDIA},
              {"name": "sloppy", "labels": {"long": "x" * 64, "bad key": "1", "kubernetes.io/mine": "1", "good": "1"}})
    for name in ("gpu-1", "gpu-2"):
        eventually(lambda: f"{PREFIX}good" in nfd.labels(name))
    settle()
    for said in ("rule 'broken': labelsTemplate: the function 'now'", "longer than 63", "bad key", "is reserved"):
        assert labeller.log.count(said) == 1
    events = "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=mixed"
    becomes(lambda: sorted(event["reason"] for event in nfd.call("GET", events)["items"]),
            ["OutputInvalid", "OutputInvalid", "OutputRefused", "RuleFailed"])
    assert 'gpumuster_label_problems{reason="RuleFailed"} 1\n' in labeller.get("/metrics")[1]

    nfd.call("DELETE", f"{RULES}/mixed")
    eventually(lambda: 'gpumuster_label_problems{reason="RuleFailed"} 0\n' in labeller.get("/metrics")[1])
    assert 'gpumuster_label_errors_total{reason="RuleFailed"} 1\n' in labeller.get("/metrics")[1]


def test_other_programs_node_features_are_merged_and_those_of_vanished_nodes_collected(nfd, labeller):
    add_rules(nfd, "a", {"name": "both", "labelsTemplate": "cards={{ add (len .pci.device) (len .acme.card) }}",
                         "matchFeatures": [*HAS_NVIDIA, term("acme.card", model="x")]})
    extra = {"instances": {"acme.card": {"elements": [{"attributes": {"model": "x"}}]}}}
    add_node_feature(nfd, "b-later", "gpu-1", {"labels": {"x.io/who": "b"}})
    add_node_feature(nfd, "a-earlier", "gpu-1", {"labels": {"x.io/who": "a"}, "features": extra})
    eventually(lambda: {"x.io/who": "b", f"{PREFIX}cards": "9"}.items() <= nfd.labels("gpu-1").items())
    nfd.call("DELETE", f"{features_in()}/b-later")
    becomes(lambda: nfd.labels("gpu-1")["x.io/who"], "a")

    add_node(nfd, "leaving")
    add_node_feature(nfd, "of-leaving", "leaving", {"labels": {"x.io/who": "c"}})
    nfd.call("POST", features_in(), nfd_object("NodeFeature", "of-no-node", {}))
    eventually(lambda: "x.io/who" in nfd.labels("leaving"))
    nfd.call("DELETE", "/api/v1/nodes/leaving")
    becomes(lambda: [one["metadata"]["name"] for one in nfd.call("GET", features_in())["items"]],
            ["a-earlier", "of-no-node"])


def test_the_namespace_selector_follows_the_namespaces_labels(nfd, daemon, start_controller, tmp_path):
    write_atomically(tmp_path / "master.conf", "restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {ok: y}}}")
    add_node_feature(nfd, "guest", "gpu-1", {"labels": {"x.io/guest": "1"}})
    start_controller("--nfd-config", tmp_path / "master.conf", labels="nfd")
    assert "x.io/guest" not in eventually(lambda: NVIDIA in (labels := nfd.labels("gpu-1")) and labels)
    for value in ("y", None):
        nfd.call("PATCH", "/api/v1/namespaces/default", {"metadata": {"labels": {"ok": value}}})
        becomes(lambda: "x.io/guest" in nfd.labels("gpu-1"), bool(value))


def test_a_group_lists_the_nodes_that_match(nfd, labeller, start_daemon, tmp_path):
    other = Machine(tmp_path / "other", h100s=0)
    other.plug(0, "1002:74a1", "120000")
    add_node(nfd, "gpu-2")
    start_daemon(other, name="gpu-2")
    groups = f"{API}/namespaces/default/nodefeaturegroups"
    nfd.call("POST", groups, nfd_object("NodeFeatureGroup", "green", {"featureGroupRules": [
        {"name": "nvidia", "matchFeatures": HAS_NVIDIA}]}))

    def members():
        return [one["name"] for one in nfd.call("GET", f"{groups}/green").get("status", {}).get("nodes", [])]

    becomes(members, ["gpu-1"])
    other.plug(1)
    becomes(members, ["gpu-1", "gpu-2"])
    nfd.call("DELETE", "/api/v1/nodes/gpu-1")
    becomes(members, ["gpu-2"])


def test_the_controller_runs_without_the_crds_and_notices_their_arrival(nfd, daemon, start_controller):
    nfd.kubectl("delete", "-f", NFD_CRDS)
    controller = start_controller("--max-api-silence", "6s", labels="nfd,gfd,amd").wait_until_ready()
    eventually(lambda: NVIDIA in nfd.labels("gpu-1"))
    install_nfd_crds(nfd)
    add_rules(nfd, "late", {"name": "late", "labels": {"late": "true"}})
    eventually(lambda: f"{PREFIX}late" in nfd.labels("gpu-1"))
    # The server answers 429 until it has a cache for a new kind.
    assert [line for line in controller.log.splitlines() if "warning" in line and "answered 429" not in line] == []


def test_feature_files_are_picked_up_and_expire_without_waiting_for_the_interval(
        nfd, start_daemon, start_controller, tmp_path):
    machine = Machine(tmp_path / "quiet", h100s=0)
    add_node(nfd, "gpu-1")
    start_daemon(machine, interval="24h").wait_for_log("published the report")
    start_controller(labels="nfd")
    file = machine.root / "etc/kubernetes/node-feature-discovery/features.d/site"
    soon = output_of("date", "--utc", "--date", "5 seconds", "+%FT%TZ").strip()
    write_atomically(file, f"x.io/rack=7\n# +expiry-time={soon}\nx.io/brief\n")
    eventually(lambda: "x.io/rack" in (labels := nfd.labels("gpu-1")) and "x.io/brief" not in labels)
    file.unlink()
    eventually(lambda: "x.io/rack" not in nfd.labels("gpu-1"))


def test_a_bus_that_cannot_be_read_costs_no_label_even_after_a_restart(
        nfd, machine, daemon, labeller, start_daemon, settle):
    add_rules(nfd, "a", {"name": "card", "labels": {"card": "true"}, "matchFeatures": HAS_NVIDIA})
    before = eventually(lambda: f"{PREFIX}card" in (labels := nfd.labels("gpu-1")) and labels)
    machine.bus.rename(machine.root / "away")
    daemon.wait_for_log("pci.device can no longer be read")
    daemon.kill()
    nfd.kubectl("delete", "nodereport", "gpu-1")
    start_daemon(machine).wait_for_log("published the report")
    settle()
    assert nfd.labels("gpu-1") == before
    assert "cannot be read in full" in output_of(GPUMUSTER, "why", "gpu-1", NVIDIA, "--kubeconfig", nfd.kubeconfig)


@pytest.mark.parametrize("plural", ["nodefeaturerules", "nodefeatures", "nodereports"])
def test_a_list_that_times_out_or_expires_after_a_restart_removes_no_label_and_writes_no_node(
        nfd, labeller, api_relay, start_controller, settle, plural):
    for name in "ab":
        add_rules(nfd, name, {"name": name, "labels": {f"rule-{name}": "true"}, "matchFeatures": HAS_NVIDIA})
        add_node_feature(nfd, name, "gpu-1", {"labels": {f"object-{name}": "true"}})
    eventually(lambda: sum(key.endswith(("-a", "-b")) for key in nfd.labels("gpu-1")) == 4)
    assert labeller.stop() == 0
    before = node(nfd)

    faults = [refusal(504, "timed out"), refusal(410, "expired")]
    api_relay.rewrite = lambda path: re.sub(r"limit=\d+", "limit=1", path)
    # A first page of one object is answered, where there is a second to spoil.
    spoiled = "limit=" if plural == "nodereports" else "continue="

    def answer(method, path):
        if f"{plural}?" not in path or not faults:
            return None
        if "resourceVersion=0" in path:
            return refusal(504, "the cache is not ready")
        return faults.pop() if spoiled in path else None

    api_relay.answer = answer
    start_controller(labels="akash,nfd", server=api_relay.url)
    becomes(lambda: faults, [])
    add_node(nfd, "zz-marker")
    add_node_feature(nfd, "marker", "zz-marker", {"labels": {"x.io/marker": "1"}})
    eventually(lambda: "x.io/marker" in nfd.labels("zz-marker"))
    settle()
    assert node(nfd) == before


def test_why_gives_the_fact_the_rule_or_the_first_term_that_failed(nfd, labeller):
    add_rules(nfd, "site", {"name": "nvidia", "labels": {"green": "true"}, "matchFeatures": HAS_NVIDIA},
              {"name": "fabric", "labels": {"x.io/fabric": "true"},
               "matchFeatures": [*HAS_NVIDIA, term("pci.device", vendor="15b3"), term("usb.device")]})
    eventually(lambda: f"{PREFIX}green" in nfd.labels("gpu-1"))
    nfd.set_labels("gpu-1", {"team": "vision"})

    def why(*words):
        return output_of(GPUMUSTER, "why", "gpu-1", *words, "--kubeconfig", nfd.kubeconfig)

    assert "pci.device has 10de:2330 of class 0302" in why(NVIDIA)
    assert "NodeFeatureRule site: rule 'nvidia' matches: pci.device {vendor In [10de]}" in why("green")
    assert why("x.io/fabric") == ("gpu-1 does not have x.io/fabric\n  NodeFeatureRule site: rule 'fabric' does not "
                                  "match: pci.device {vendor In [15b3]}: no instance matches, of 8\n")
    assert "deviceLabelFields (class vendor). Here it gives pci-0302_10de.present" in why("pci-10de.present")
    states = {entry["key"]: entry["state"] for entry in json.loads(why("-o", "json"))["entries"]}
    assert states.pop("team") == "foreign" and set(states.values()) == {"current"}
