"""How soon a fault reaches its Node."""

import contextlib
import json
import statistics
import time

from harness.control_plane import Session
from harness.machine import xid
from harness.objects import health_condition
from harness.program import GPUMUSTER, output_of
from harness.waiting import becomes, eventually

from .figures import Figure
from .fleet import NODES, Fleet

# A round writes the condition and the taint twice each, and after 20 such writes a node is held to one in 30 s.
ROUNDS = 4


def measure(fleet: Fleet) -> list[Figure]:
    """The controller and the daemon must be running."""
    milliseconds = []
    for number in range(ROUNDS):
        becomes(lambda: health_condition(fleet.cluster, fleet.nodes[0]).get("status", ""), "True")
        with contextlib.closing(Session(fleet.cluster)) as session:
            events = session.watch(NODES)
            started = time.perf_counter()
            fleet.machine.log(xid(number % 8, 79))
            next(event for event in events if "XID 79" in json.dumps(event["object"]["status"]["conditions"]))
            milliseconds.append((time.perf_counter() - started) * 1000)
        eventually(lambda: "unschedulable" in fleet.cluster.call("GET", f"{NODES}/{fleet.nodes[0]}")["spec"])
        fleet.cluster.call("PATCH", f"{NODES}/{fleet.nodes[0]}", {"spec": {"unschedulable": None}})
        output_of(GPUMUSTER, "acknowledge", fleet.nodes[0], "--kubeconfig", fleet.cluster.kubeconfig)
    return [Figure(f"From an XID 79 line to the Node's condition, median of {ROUNDS}",
                   statistics.median(milliseconds), "ms"),
            Figure("The same, slowest", max(milliseconds), "ms", 250)]
