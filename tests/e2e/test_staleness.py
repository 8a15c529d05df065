"""A server says when its answers are old, and reads its files again when they change."""

import json
from datetime import datetime, timezone

import pytest

from harness.objects import add_node
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, run
from harness.waiting import becomes, eventually


def saved(*names):
    return json.dumps({"kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}} for name in names]})


def names_in(server):
    return [one["name"] for one in server.get_json("/api/v1/nodes")["nodes"]]


@pytest.mark.parametrize("outage", ["hangs", "is gone"])
def test_answers_say_since_when_they_are_old_long_before_the_server_gives_up(cluster, kubeconfig, tcp_relay, start,
                                                                             outage):
    add_node(cluster, "gpu-1")
    path = kubeconfig("controller", server=f"https://127.0.0.1:{tcp_relay.port}")
    server = start(GPUMUSTER, "serve", "--kubeconfig", path, "--max-api-silence", "1h", *ANY_PORTS).wait_until_ready()
    eventually(lambda: "stale" not in server.get_json("/api/v1/nodes"))

    tcp_relay.stall() if outage == "hangs" else tcp_relay.close()
    began = datetime.now(timezone.utc)
    stale = eventually(lambda: server.get_json("/api/v1/nodes").get("stale"))
    assert datetime.fromisoformat(stale["since"]) <= began and names_in(server) == ["gpu-1"]
    relayed = run(GPUMUSTER, "nodes", "--via", f"http://{server.http_address}")
    assert relayed.returncode == 3 and f"Out of date since {stale['since'][:19]}" in relayed.stdout

    if outage == "hangs":
        tcp_relay.resume()
        eventually(lambda: "stale" not in server.get_json("/api/v1/nodes"))


def test_a_server_that_nobody_asks_takes_no_pulse(cluster, kubeconfig, start):
    before = cluster.requests_naming("gpumuster-pulse")
    server = start(GPUMUSTER, "serve", "--kubeconfig", kubeconfig("controller"), *ANY_PORTS).wait_until_ready()
    add_node(cluster, "gpu-1")
    eventually(lambda: 'node="gpu-1"' in server.get("/metrics")[1])
    assert cluster.requests_naming("gpumuster-pulse") == before
    assert names_in(server) == ["gpu-1"]
    eventually(lambda: cluster.requests_naming("gpumuster-pulse") > before)


def test_saved_files_are_read_again_and_a_broken_one_leaves_the_last_good_answer(start, tmp_path):
    folder = tmp_path / "saved"
    folder.mkdir()
    (folder / "a.json").write_text(saved("one", "two"))
    server = start(GPUMUSTER, "serve", "--from", folder, *ANY_PORTS).wait_until_ready()
    watch = start(GPUMUSTER, "nodes", "--watch", "--from", folder)
    first = server.get_json("/api/v1/map")["read_at"]

    (folder / "a.json").write_text(saved("two", "three"))
    becomes(lambda: names_in(server), ["three", "two"])
    (folder / "b.json").write_text(saved("four"))
    becomes(lambda: names_in(server), ["four", "three", "two"])
    assert server.get_json("/api/v1/map")["read_at"] > first
    eventually(lambda: "four" in watch.output)

    (folder / "a.json").write_text(saved("two", "three")[:-20])
    assert "a.json" in eventually(lambda: server.get_json("/api/v1/nodes").get("stale"))["reason"]
    assert names_in(server) == ["four", "three", "two"]
    (folder / "a.json").unlink()
    becomes(lambda: names_in(server), ["four"])
    assert "stale" not in server.get_json("/api/v1/nodes")


@pytest.mark.parametrize("example", ["fleet", "shared-gpus.yaml", "jobs.yaml", "use"])
def test_a_relayed_table_is_the_one_that_the_files_give(start, example):
    files = ("--from", ROOT / "examples" / example)
    server = start(GPUMUSTER, "serve", *files, *ANY_PORTS).wait_until_ready()
    for view in ("gpus", "nodes", "pods", "pending", "jobs", "models", "stranded", "top", "usage"):
        direct, relayed = (run(GPUMUSTER, view, "-o", "csv", *source)
                           for source in (files, ("--via", f"http://{server.http_address}")))
        assert (relayed.returncode, relayed.stdout.count("\n")) == (direct.returncode, direct.stdout.count("\n")), view
