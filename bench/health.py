"""How soon a fault reaches its Node, and how fast logs are read."""

import contextlib
import json
import statistics
import time
from pathlib import Path

from harness.control_plane import ControlPlane
from harness.machine import xid
from harness.objects import health_condition
from harness.program import GPUMUSTER, output_of, run
from harness.waiting import becomes

from .figures import Figure
from .fleet import labelled_fleet

# Few enough that the controller does not take so many changes of one node for a fight.
ROUNDS = 8
LOG_BYTES = 200_000_000


def latencies(cluster: ControlPlane, size: int) -> list[float]:
    milliseconds = []
    with labelled_fleet(cluster, size) as fleet:
        for number in range(ROUNDS):
            becomes(lambda: health_condition(cluster, fleet.nodes[0]).get("status", ""), "True")
            version = cluster.call("GET", "/api/v1/nodes?limit=1")["metadata"]["resourceVersion"]
            with contextlib.closing(cluster.connect()) as watch:
                watch.request("GET", f"/api/v1/nodes?watch=true&resourceVersion={version}",
                              headers={"Authorization": f"Bearer {cluster.token}"})
                events = watch.getresponse()
                started = time.perf_counter()
                fleet.machine.log(xid(number % 8, 79))
                while "XID 79" not in json.dumps(json.loads(events.readline())["object"]["status"]["conditions"]):
                    pass
                milliseconds.append((time.perf_counter() - started) * 1000)
            output_of(GPUMUSTER, "acknowledge", fleet.nodes[0], "--kubeconfig", cluster.kubeconfig)
    return milliseconds


def megabytes_a_second(path: Path, lines: list[str]) -> float:
    block = "".join(f"{line}\n" for line in lines)
    path.write_text(block * (LOG_BYTES // len(block)) + f"[9.0] {xid(7, 79)}\n")
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        assert "XID 79" in run(GPUMUSTER, "health", "--from", path).stdout
        seconds.append(time.perf_counter() - started)
    return path.stat().st_size / 1e6 / statistics.median(seconds)


def measure(cluster: ControlPlane, size: int) -> list[Figure]:
    milliseconds = latencies(cluster, size)
    storm = [f"kern  :warn  : 2026-01-21T02:21:{line // 20:02},{line:06}+00:00 "
             + xid(line % 8, 13, f"Graphics SM Warp Exception on (GPC {line % 9}, TPC 1, SM 0): Out Of Range Address")
             for line in range(1000)]
    ordinary = [f"[{line}.123456] cni0: port {line}(veth{line:08x}) entered forwarding state" for line in range(999)]
    log = cluster.directory / "dmesg.txt"
    return [
        Figure(f"From an XID 79 line to the Node's condition, median of {ROUNDS}",
               statistics.median(milliseconds), "ms"),
        Figure("The same, slowest", max(milliseconds), "ms", 250),
        Figure("A kernel log of 200 MB with one XID in 1,000 lines",
               megabytes_a_second(log, [*ordinary, storm[0]]), "MB/s", at_least=200),
        Figure("One of nothing but XIDs", megabytes_a_second(log, storm), "MB/s", at_least=200),
    ]
