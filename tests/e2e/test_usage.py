"""History, from series that are backfilled into a real Prometheus."""

import csv
import io
import json
import time

import pytest
from pytest import approx

from harness.history import (DAY, HOUR, Card, Hold, Series, backfill, daemon_series, dcgm_series, kube_series, overlap,
                             rfc3339, server_series)
from harness.metrics import MONITORING, Front, Prometheus, dashboard_queries
from harness.program import ANY_PORTS, GPUMUSTER, output_of, run

START = (int(time.time()) // DAY - 5) * DAY
END = START + 2 * DAY
GAP = (START + 30 * HOUR, START + 33 * HOUR)
FAILOVER = START + 10 * HOUR + 600
H100S = [Card("big", index) for index in range(3)]
L4 = Card("small", 0, "l4")
CARDS = [*H100S, L4]
QUARTERS = [Hold("shared", f"q-{n}", H100S[1], (START, START + HOUR), 0.25, 0.05 * n, workload="Job/q")
            for n in range(4)]
HOLDS = [Hold("vision", "train", H100S[0], (START, END), 1, 0.8, workload="Job/train", labels={"team": "eyes"}),
         *QUARTERS,
         *(Hold("ci", f"short-{n}", L4, (START + n * 1800, START + n * 1800 + 90), 1, 1) for n in range(40)),
         Hold("speech", '=pod"<b>', H100S[2], (START + 20 * HOUR, START + 40 * HOUR), 0.5, 0.1,
              labels={"team": "ears"})]


def at(first, last):
    return "--since", rfc3339(first), "--until", rfc3339(last)


def ask(server, *arguments):
    return json.loads(output_of(GPUMUSTER, *arguments, "--prometheus", server.url, "-o", "json"))


def column(answer, key, figure="gpu_hours"):
    return {row[key]: row[figure] for row in answer["rows"]}


def tally(amount, span=(START, END)):
    sums = {}
    for hold in HOLDS:
        gap = (max(GAP[0], span[0]), min(GAP[1], span[1]))
        sums[hold.namespace] = sums.get(hold.namespace, 0) + (amount(hold, span) - amount(hold, gap)) / HOUR
    return sums


def held(hold, span):
    return hold.share * overlap(hold.span, span)


def serve_history(series, directory, flavour="prometheus", flags=(), **options):
    backfill(series, directory, **options)
    return Prometheus({}, directory, flavour, flags)


def own_series():
    """The scrape does not honour labels, the leader changes, and for four hours two replicas export."""
    yield from server_series(CARDS, HOLDS, (START, FAILOVER + 4 * HOUR), "a", {"namespace": "ops", "pod": "server-a"})
    yield from server_series(CARDS, HOLDS, (FAILOVER, END), "b", {"namespace": "ops", "pod": "server-b"})
    yield Series("gpumuster_gpu_unavailable_ratio", {"node": "small", "gpu": L4.uuid}, (END - 4 * HOUR, END))
    yield Series("gpumuster_namespace_info", {"namespace": "ci", "label_team": "tools"}, (START, END))
    yield Series("gpumuster_workload_info", {"namespace": "shared", "workload": "Job/q", "owner": "JobSet/all"},
                 (START, END))
    yield from daemon_series(CARDS, HOLDS, (START, END), restarts=[START + 5 * HOUR + 100])


@pytest.fixture(scope="module")
def own(tmp_path_factory, prometheus_flavour):
    server = serve_history(own_series(), tmp_path_factory.mktemp("own"), prometheus_flavour, gaps=[GAP])
    yield server
    server.close()


@pytest.fixture
def history(tmp_path, request):
    def start(series, **options):
        server = serve_history(series, tmp_path, **options)
        request.addfinalizer(server.close)
        return server

    return start


@pytest.fixture
def prices(tmp_path):
    def write(text):
        (tmp_path / "prices.yaml").write_text(text)
        return "--prices", tmp_path / "prices.yaml"

    return write


def test_hours_equal_a_tally_through_replicas_a_failover_a_restart_and_a_gap(own):
    answer = ask(own, "usage", *at(START, END), "--by", "namespace")
    assert column(answer, "namespace") == approx(tally(held))
    used = tally(Hold.busy)
    assert column(answer, "namespace", "used_gpu_hours") == approx(used, rel=0.01, abs=0.12)
    assert column(answer, "namespace", "energy_kwh")["vision"] == approx(45 * 0.58, rel=0.01)
    assert answer["coverage"] == approx(45 / 48)
    assert [(gap["since"][:19], gap["until"][:19])
            for gap in answer["gaps"]] == [tuple(rfc3339(one)[:19] for one in GAP)]
    total = answer["total"]
    assert (total["card_hours"], total["unavailable_gpu_hours"], total["cost"]) == (4 * 45, 4, None)
    assert total["gpu_hours"] + total["idle_gpu_hours"] + 4 == approx(4 * 45)


def test_four_quarters_come_to_one_gpu_hour(own):
    answer = ask(own, "usage", *at(START, START + HOUR), "--by", "workload", "-n", "shared")
    [row] = answer["rows"]
    assert (row["namespace"], row["workload"], row["gpu_hours"], answer["coverage"]) == ("shared", "JobSet/all", 1, 1)
    assert row["used_gpu_hours"] == approx(0.3, rel=0.02) and answer["total"]["card_hours"] is None


def test_periods_that_begin_and_end_anywhere_add_up(own):
    cuts = [START, START + 1234, START + 7 * HOUR + 17, START + 31 * HOUR + 5, END - 100, END]
    parts = [ask(own, "usage", *at(*span))["total"]["gpu_hours"] for span in zip(cuts, cuts[1:])]
    assert sum(parts) == approx(sum(tally(held).values()), abs=0.01)


def test_by_label_model_and_node_with_prices(own, prices):
    flags = (*at(START, END), *prices("currency: eur\nprices:\n  NVIDIA H100: 2.5\n  L4: 0.5\n"))
    hours = tally(held)
    teams = ask(own, "usage", *flags, "--by", "label:team")
    assert column(teams, "label", "cost") == approx(
        {"eyes": 2.5 * hours["vision"], "ears": 2.5 * hours["speech"], "tools": 0.5 * hours["ci"], None: 2.5})
    assert teams["currency"] == "EUR"
    assert column(ask(own, "usage", *flags, "--by", "node"), "node", "card_hours") == {"big": 135, "small": 45}
    assert column(ask(own, "usage", *flags, "--model", "l4"), "model") == approx({"l4": hours["ci"]})
    assert ask(own, "usage", *flags, "--label", "team=ears")["total"]["gpu_hours"] == approx(hours["speech"])
    assert "No label owner was recorded" in ask(own, "usage", *flags, "--by", "label:owner")["remarks"][-1]


def test_focus_has_every_card_hour_at_its_price(own, prices):
    text = output_of(GPUMUSTER, "usage", *at(START, END), "--by", "workload", "-o", "focus", "--prometheus", own.url,
                     *prices("currency: USD\nh100: 2.49\ndefault: 0.7\n"))
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sum(float(row["PricingQuantity"]) for row in rows) == approx(4 * 45, abs=0.01)
    for row in rows:
        assert float(row["BilledCost"]) == approx(float(row["PricingQuantity"]) * float(row["ListUnitPrice"]))
        assert row["BillingPeriodStart"] <= row["ChargePeriodStart"] < row["ChargePeriodEnd"] <= row["BillingPeriodEnd"]
    assert {row["x_Allocation"] for row in rows} == {"held", "idle", "unavailable"}


@pytest.mark.parametrize("text, cause", [
    ("h100: 2,49", "line 1: the price of h100 has a comma"), ("{h100: 2,49}", "has a comma"),
    ("h100: $2.49", "plain number"), ("h100: -1", "plain number"), ("", "a line for each model"),
    ("l4: 1\nh10: 2.49", "(line 2: h10), and none for h100"), ("currency: dollars\nh100: 1", "three letters"),
    ("a100-40gb: 1", "write a100-40gb as a100"), ("L4: 1\nnvidia l4: 2", "both the model l4")])
def test_a_bad_price_file_names_its_cause(own, prices, text, cause):
    result = run(GPUMUSTER, "usage", *at(START, START + HOUR), "--prometheus", own.url, *prices(text))
    assert result.returncode == 2 and cause in result.stderr and not result.stdout


def test_a_model_without_a_price_has_no_cost_rather_than_none(own, prices):
    answer = ask(own, "usage", *at(START, START + HOUR), *prices("h100: 2"))
    assert column(answer, "model", "cost") == {"h100": 4, "l4": None} and answer["total"]["cost"] is None


@pytest.mark.parametrize("arguments, cause", [
    (["--since", "2099-01-01"], "begins in the future"), (["--since", "1d", "--until", "2d"], "is empty"),
    (["--since", "2026-01-01T10:00"], "no time zone"), (["--since", "last month"], "write it like 30d"),
    (["--since", "2026-02-30"], "not understood"), (["--until", "1d"], "give --since"),
    (["--since", "1d", "--by", "team"], "label:KEY"),
    (["--since", "1h"], "has no record")])
def test_a_bad_period_names_its_cause(own, arguments, cause):
    result = run(GPUMUSTER, "usage", *arguments, "--prometheus", own.url, "--from", "examples/fleet")
    assert result.returncode != 0 and cause in result.stderr and not result.stdout


def test_the_end_of_retention_is_named_and_not_counted_as_idle(own):
    answer = ask(own, "usage", *at(START - 2 * DAY, START + DAY))
    assert answer["coverage"] == approx(1 / 3) and answer["total"]["card_hours"] == 4 * 24
    assert "before Prometheus's retention" in answer["remarks"][0]


def test_a_server_that_limits_queries_is_asked_in_parts_and_one_that_refuses_is_quoted(own, history):
    strict = history(own_series(), gaps=[GAP], flags=["--query.max-samples=6000"])
    assert column(ask(strict, "usage", *at(START, END), "--by", "namespace"), "namespace") == approx(tally(held))
    front = Front(own)
    front.refuse = lambda form: "allocated" in form["query"] and {"status": "error", "error": "too many series"}
    result = run(GPUMUSTER, "usage", *at(START, END), "--prometheus", front.url)
    front.refuse, front.amend = lambda form: None, lambda query, answer: answer.update(warnings=["a store is down"])
    partial = run(GPUMUSTER, "usage", *at(START, END), "--prometheus", front.url)
    front.close()
    assert (result.returncode, result.stdout) == (3, "") and "too many series" in result.stderr
    assert (partial.returncode, partial.stdout) == (3, "") and "a store is down" in partial.stderr


def test_the_recording_rules_alone_give_the_same(own, tmp_path, request):
    output_of("promtool", "tsdb", "create-blocks-from", "rules", "--url", own.url, "--start", START, "--end",
              END + 2 * HOUR, "--output-dir", tmp_path / "tsdb", MONITORING / "recording.yaml")
    recorded = Prometheus({}, tmp_path)
    request.addfinalizer(recorded.close)
    raw, answer = (ask(server, "usage", *at(START, END), "--by", "label:team") for server in (own, recorded))
    # A backfill has no staleness markers, by which the rules see a series end. So each end is five minutes late.
    for figure in ("gpu_hours", "used_gpu_hours", "energy_kwh"):
        for team in ("eyes", "ears"):
            assert column(answer, "label", figure)[team] == approx(column(raw, "label", figure)[team], rel=0.012)
    assert answer["coverage"] == approx(raw["coverage"], abs=0.002)
    first = ask(recorded, "usage", *at(START, START + HOUR), "-n", "shared")
    assert first["total"]["gpu_hours"] == 1


def test_a_scrape_without_the_pods_is_a_gap_and_two_clusters_are_refused(history):
    span = (START, START + 2 * HOUR)
    server = history([
        *server_series(CARDS, [], span), Series("gpumuster_pod_series_withheld", {"job": "gpumuster", "instance": "a"},
                                                (START, START + HOUR)),
        *(one for name in "xy" for one in server_series(CARDS, [], (END, END + HOUR), name, {"cluster": name}))])
    answer = ask(server, "usage", *at(*span))
    assert (answer["coverage"], answer["total"]["idle_gpu_hours"]) == (0.5, 4)
    both = run(GPUMUSTER, "usage", *at(END, END + HOUR), "--prometheus", server.url)
    assert both.returncode == 2 and 'several clusters (cluster="x", cluster="y")' in both.stderr
    one = ask(server, "usage", *at(END, END + HOUR), "--prometheus-selector", 'cluster="y"')
    assert one["total"]["card_hours"] == 4


def test_the_first_day_from_dcgm_exporter_and_kube_state_metrics(history):
    span = (START, START + 4 * HOUR)
    whole, sliced, hami = Card("whole", 0), Card("sliced", 0, "l4"), Card("hami", 0, "a100")
    holds = {"train": (Hold("vision", "train-7d9f8b6c5-x", whole, (START, START + 2 * HOUR), load=0.5), {"gpu": 1}),
             "a": (Hold("sliced", "a", sliced, span, load=0.9), {"gpu": 1}),
             "b": (Hold("sliced", "b", sliced, span), {"gpu": 1}),
             "part": (Hold("hami", "part", hami, span, load=0.2), {"gpu": 1, "gpumem": 20000})}
    series = [*dcgm_series([whole, sliced, hami], [hold for hold, _ in holds.values()], span),
              *(kube_series("node_status_capacity", span, units, node=card.node, resource="nvidia_com_gpu")
                for card, units in ((whole, 1), (sliced, 4), (hami, 10)))]
    for hold, requests in holds.values():
        names = {"namespace": hold.namespace, "pod": hold.pod, "uid": hold.uid}
        # A pod's requests outlast its end.
        series += [kube_series("pod_container_resource_requests", span, amount, container="main", node=hold.card.node,
                               resource=f"nvidia_com_{name}", **names) for name, amount in requests.items()]
        series += [kube_series("pod_status_phase", (hold.span[1], span[1]), phase="Succeeded", **names),
                   kube_series("pod_labels", span, label_team=hold.namespace.upper(), **names),
                   kube_series("pod_owner", span, owner_kind="ReplicaSet", owner_name="train-7d9f8b6c5", **names)]
    server = history(series, interval=60, phase=7)
    answer = ask(server, "usage", *at(*span), "--by", "label:team")
    assert column(answer, "label") == {"VISION": 2, "SLICED": 2, "HAMI": 1}
    # The exporter credits a shared card's load to one pod, which says nothing of that pod.
    assert column(answer, "label", "used_gpu_hours") == {"VISION": 1, "SLICED": None, "HAMI": None}
    assert column(answer, "label", "energy_kwh")["VISION"] == approx(0.8)
    assert (answer["coverage"], answer["total"]["card_hours"], answer["total"]["idle_gpu_hours"]) == (1, 12, 7)
    assert column(ask(server, "usage", *at(*span)), "model") == {"h100": 2, "l4": 2, "a100": 1}
    assert column(ask(server, "usage", *at(*span), "--by", "workload", "-n", "vision"), "workload") == {
        "Deployment/train": 2}


def requested(hold, units, kind="container", container="main"):
    return kube_series(f"pod_{kind}_resource_requests", hold.span, units, container=container, uid=hold.uid,
                       node=hold.card.node, resource="nvidia_com_gpu", namespace=hold.namespace, pod=hold.pod)


def test_what_changes_within_a_day_counts_from_then_on(history):
    morning, evening, day = (START, START + 4 * HOUR), (START + 4 * HOUR, START + 8 * HOUR), (START, START + 8 * HOUR)
    card = Card("a", 0)
    holds = [Hold("lab", "nb-0", card, part, 1, load, labels={"team": team})
             for part, load, team in ((morning, 1, "red"), (evening, 0.5, "blue"))]
    server = history([
        *dcgm_series([card], holds[:1], morning), requested(holds[0], 1),
        kube_series("node_status_capacity", morning, node="a", resource="nvidia_com_gpu"),
        kube_series("pod_labels", morning, namespace="lab", pod="nb-0", label_team="red"),
        *server_series([card], holds, evening), *daemon_series([card], holds, (START + 6 * HOUR, day[1]))])
    answer = ask(server, "usage", *at(*day), "--by", "label:team")
    assert (answer["coverage"], column(answer, "label")) == (1, {"red": 4, "blue": 4})
    assert column(answer, "label", "measured_gpu_hours") == approx({"red": 4, "blue": 2}, abs=0.05)
    assert column(answer, "label", "used_gpu_hours") == approx({"red": 4, "blue": 1}, abs=0.05)


def test_a_card_that_the_exporter_lost_init_containers_and_shares_that_it_cannot_match(history):
    span = (START, START + HOUR)
    cards, sliced = [Card("a", index) for index in range(4)], Card("b", 0)
    both, init = Hold("lost", "both", cards[0], span), Hold("init", "only", cards[1], span)
    sharer = Hold("unmatched", "works", sliced, span, load=0.9)
    exported = list(dcgm_series([*cards[:3], sliced], [both, sharer], span))
    zeros = [Series(one.name, one.labels | {"vgpu": "0"}, span, 0) for one in exported
             if one.name.endswith("UTIL") and one.labels["UUID"] == sliced.uuid]
    server = history([
        *exported, *zeros, requested(both, 1), requested(both, 1, kind="init_container", container="side"),
        kube_series("pod_init_container_info", span, namespace="lost", pod="both", uid=both.uid, container="side",
                    restart_policy="Always"),
        requested(init, 1, kind="init_container"), requested(sharer, 1),
        *(kube_series("node_status_capacity", span, 4, node=node, resource="nvidia_com_gpu") for node in "ab")])
    answer = ask(server, "usage", *at(*span), "--by", "namespace")
    assert column(answer, "namespace") == {"lost": 2, "init": 1, "unmatched": 0.25}
    assert column(answer, "namespace", "measured_gpu_hours") == {"lost": 1, "init": 0, "unmatched": 0}
    assert answer["total"]["card_hours"] == 5


def test_half_the_cards_lost_are_no_time_slices_and_a_gap_is_not_filled_with_whole_cards(history):
    cards = [Card("a", index) for index in range(2)]
    known, span = (START, START + 3 * HOUR), (START, START + 4 * HOUR)
    holds = [Hold("lab", "both", card, span) for card in cards]
    server = history([*dcgm_series(cards[:1], holds, span), *dcgm_series(cards[1:], holds, (START, START + HOUR)),
                      requested(Hold("lab", "both", cards[0], known), 2),
                      kube_series("node_status_capacity", known, 2, node="a", resource="nvidia_com_gpu")])
    answer = ask(server, "usage", *at(*span))
    assert (answer["total"]["gpu_hours"], answer["total"]["measured_gpu_hours"], answer["coverage"]) == (6, 4, 0.75)


def offered(node, capacity, *allocatable, resource="nvidia_com_gpu", span=(START, START + HOUR)):
    """Each of `allocatable` is a span and its units."""
    yield kube_series("node_status_capacity", span, capacity, node=node, resource=resource)
    for part, units in allocatable:
        yield kube_series("node_status_allocatable", part, units, node=node, resource=resource)


def test_a_card_that_the_device_plugin_has_withdrawn_is_unavailable(history):
    span, early, late = (START, START + HOUR), (START, START + HOUR // 2), (START + HOUR // 2, START + HOUR)
    cards = {node: [Card(node, index) for index in range(2)] for node in ("busy", "sliced", "lost", "volcano")}
    busy = Hold("lab", "busy", cards["busy"][0], span)
    server = history([
        *dcgm_series(cards["lost"], [], (START - 3 * HOUR, START - HOUR)),
        *dcgm_series([*cards["busy"], *cards["sliced"], cards["lost"][0], *cards["volcano"]], [busy], span),
        *offered("failed", 4, (early, 4), (late, 3)), *offered("unrecorded", 4),
        *offered("cordoned", 4, (span, 3)), kube_series("node_spec_unschedulable", late, node="cordoned"),
        *offered("held", 4, (span, 3)), requested(Hold("lab", "all", Card("held", 0), span), 4),
        *offered("busy", 2, (span, 1)), requested(busy, 1), *offered("sliced", 8, (span, 4)),
        *offered("lost", 2, (span, 1)), *offered("volcano", 20, (span, 10), resource="volcano_sh_vgpu_number"),
        *offered("volcano", 160000, (span, 80000), resource="volcano_sh_vgpu_memory")], phase=7)

    def hours(row):
        return tuple(row[f"{name}_hours"] for name in ("gpu", "idle_gpu", "unavailable_gpu", "card"))

    assert {row["node"]: hours(row) for row in ask(server, "usage", *at(*span), "--by", "node")["rows"]} == {
        "failed": (0, 3.5, 0.5, 4), "unrecorded": (0, 4, 0, 4), "cordoned": (0, 1.5, 2.5, 4), "held": (4, 0, 0, 4),
        "busy": (1, 0, 1, 2), "sliced": (0, 1, 1, 2), "lost": (0, 1, 1, 2), "volcano": (0, 1, 1, 2)}
    assert [hours(ask(server, "usage", *at(*span), "--gpu", card.uuid)["total"])
            for card in (*cards["busy"], cards["lost"][0])] == [(1, 0, 0, 1), (0, 0, 1, 1), (0, 1, 0, 1)]


@pytest.mark.parametrize("has_kube_state_metrics", [True, False])
def test_a_card_that_kai_has_reserved_is_held_by_an_unknown_holder(history, has_kube_state_metrics):
    span = (START, START + HOUR)
    holds = [Hold("kai-resource-reservation", "gpu-reservation-big-x", H100S[0], span, load=0.5),
             Hold("runai-reservation", "gpu-reservation-big-y", H100S[1], span),
             Hold("lab", "gpu-reservation-mine", H100S[2], span)]
    server = history([
        *dcgm_series(H100S, holds, span), kube_series("namespace_labels", span, namespace="lab", label_team="eyes"),
        kube_series("namespace_labels", span, namespace=holds[0].namespace, label_team="platform"),
        *([*offered("big", 3), *(requested(hold, 1) for hold in holds)] if has_kube_state_metrics else [])], phase=7)
    answer = ask(server, "usage", *at(*span), "--by", "namespace")
    assert column(answer, "namespace") == {"(unknown)": 2, "lab": 1}
    assert column(answer, "namespace", "used_gpu_hours")["(unknown)"] == 0.5
    assert answer["total"]["idle_gpu_hours"] == 0 and any("KAI" in remark for remark in answer["remarks"])
    assert column(ask(server, "usage", *at(*span), "--by", "label:team"), "label") == {None: 2, "eyes": 1}
    assert column(ask(server, "usage", *at(*span), "--by", "workload"), "workload") == {
        "(unknown)": 2, "Pod/gpu-reservation-mine": 1}


def test_each_card_of_a_pod_has_its_own_use(history):
    span = (START, START + HOUR)
    holds = [Hold("lab", "lopsided", card, span, load=load) for card, load in zip(H100S, (0.9, 0))]
    server = history([*server_series(H100S, holds, span), *daemon_series(H100S, holds, span)])
    used = [ask(server, "history", *at(*span), "--gpu", card.uuid)["total"]["used_gpu_hours"] for card in H100S[:2]]
    assert used == approx([0.9, 0], abs=0.02)


def test_idle_goes_by_load_over_the_whole_period(history, prices):
    now = int(time.time())
    span = (now - 5 * DAY, now + HOUR)
    seen, blind = [Card("seen", index) for index in range(5)], Card("blind", 0)
    holds = [Hold("lab", "forgotten", seen[0], span, 1, 0.9, now - 4 * DAY, "StatefulSet/forgotten"),
             Hold("lab", "paused", seen[1], span, 1, 0.9, now - 600),
             Hold("lab", "new", seen[2], (now - HOUR, span[1])),
             Hold("lab", "gone", seen[2], (span[0], now - 2 * HOUR)),
             Hold("lab", "quiet-half", seen[3], (now - 3 * DAY, span[1]), 0.5),
             Hold("lab", "busy-half", seen[3], span, 0.5, 0.5),
             Hold("lab", "unseen", blind, span)]
    server = history([*server_series([*seen, blind], holds, span), *daemon_series(seen, holds, span)], interval=60)
    answer = ask(server, "idle", "--for", "2d", *prices("h100: 2"))
    assert [(one["pod"], one["workload"], one["held"]) for one in answer["pods"]] == [
        ("forgotten", "StatefulSet/forgotten", 1), ("quiet-half", None, 0.5)]
    for one, days in zip(answer["pods"], (4, 3)):
        assert rfc3339(now - days * DAY - 120) <= one["idle_since"] <= rfc3339(now - days * DAY + HOUR + 120)
    assert answer["pods"][0]["cost"] == approx(2 * 96, abs=2.2)
    assert [one["pod"] for one in answer["unknown"]] == ["unseen"]
    assert "new" in [one["pod"] for one in ask(server, "idle", "--for", "30m")["pods"]]


def test_history_has_points_and_holders_and_a_server_gives_the_same(own, start):
    answer = ask(own, "history", *at(START, END), "--gpu", H100S[2].uuid[:12])
    assert [point["held"] for point in answer["points"]] == [0] * 20 + [0.5] * 10 + [None] * 3 + [0.5] * 7 + [0] * 8
    assert [(one["pod"], one["gpu_hours"]) for one in answer["holders"]] == [('=pod"<b>', 5), ('=pod"<b>', 3.5)]
    server = start(GPUMUSTER, "serve", "--prometheus", own.url, *ANY_PORTS).wait_until_ready()
    period = f"since={rfc3339(START)}&until={rfc3339(END)}"
    assert server.get_json(f"/api/v1/history?{period}&gpu={H100S[2].uuid}") == answer
    assert server.get_json(f"/api/v1/usage?{period}") == ask(own, "usage", *at(START, END))


def test_the_dashboard_shows_held_against_used(own):
    """The ends of backfilled series show five minutes late, so this looks between the short pods."""
    def shown(title):
        answers = [own.get("query", query=query, time=str(START + 1200))["result"]
                   for query in dashboard_queries("Use")[title]]
        return [sum(float(one["value"][1]) for one in answer) for answer in answers]

    for title in ("", ", by namespace", ", by workload", ", by card"):
        assert shown(f"Held against used{title}") == approx([2, 1.1]), title
    assert shown("Who held each card") == [2]
