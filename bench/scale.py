"""The controller's life on a fleet, with every feature on, beside whichever peers are given."""

import time
from typing import Iterator

from harness.control_plane import ControlPlane
from harness.metrics import samples
from harness.objects import H100
from harness.program import Program
from harness.waiting import becomes, eventually

from . import churn, commands, health, idle, peers, repair
from .figures import Figure
from .fleet import ALL_LABELS, NODES, Fleet, fill

ROUTES = ["/v1/inventory", "/api/v1/status", "/api/v1/map", "/api/v1/nodes", "/api/v1/gpus", "/api/v1/pods",
          "/api/v1/health", "/api/v1/audit"]


def await_conditions(fleet: Fleet) -> None:
    def has_every_condition() -> bool:
        time.sleep(2)
        nodes = fleet.cluster.call("GET", NODES)["items"]
        return all(any(one["type"] == "GPUHealthy" for one in node["status"]["conditions"]) for node in nodes)

    eventually(has_every_condition, timeout=900)


def cold_start(fleet: Fleet, nfd_seconds: float) -> tuple[float, list[Figure]]:
    """Also gives the controller's peak."""
    before = fleet.cluster.writes_by_gpumuster("nodes")
    with fleet.awaiting(ALL_LABELS) as wait:
        started = time.perf_counter()
        with fleet.controller() as controller:
            wait()
            seconds = time.perf_counter() - started
            figures = [Figure("Cold start until every node is labelled", seconds, "s"),
                       Figure("The controller's CPU time until then", controller.cpu_seconds(), "s")]
            await_conditions(fleet)
            peak = controller.peak_mebibytes()
            assert controller.stop() == 0
    writes = fleet.cluster.writes_by_gpumuster("nodes") - before
    figures.append(Figure("Writes of each Node, of which one is of its status", writes / len(fleet.nodes), "", 1))
    if nfd_seconds:
        figures.append(Figure("How many times faster than nfd-master's", nfd_seconds / seconds, "", at_least=10))
    return peak, figures


def restart(fleet: Fleet, controller: Program, started: float, writes_before: int) -> list[Figure]:
    """Nodes are queued in order, so the last one's repair shows that all have been looked at."""
    eventually(lambda: controller.get("/readyz")[0] == 200, timeout=900)
    seconds = time.perf_counter() - started
    becomes(lambda: samples(controller.get("/metrics")[1], "gpumuster_leader"), {(): 1.0})
    fleet.cluster.set_labels(fleet.nodes[-1], {H100: None})
    eventually(lambda: H100 in fleet.cluster.labels(fleet.nodes[-1]), timeout=300)
    return [Figure("A restart until it is ready", seconds, "s"),
            Figure("Nodes written by that restart", eventually(
                lambda: fleet.cluster.writes_by_gpumuster("nodes") - writes_before) - 1, "", 0)]


def run(fleet: Fleet, others: peers.Peers, idle_seconds: int) -> Iterator[Figure]:
    if others.kubectl:
        yield from peers.kubectl(fleet, others.kubectl)
    if others.kube_state_metrics:
        yield from peers.kube_state_metrics(fleet, others.kube_state_metrics)
    nfd_seconds, figures = peers.nfd_master(fleet, others.nfd_master) if others.nfd_master else (0, [])
    yield from figures
    cold_peak, figures = cold_start(fleet, nfd_seconds)
    yield from figures
    yield from commands.measure(fleet)

    writes, started = fleet.cluster.writes_by_gpumuster("nodes"), time.perf_counter()
    with fleet.controller() as controller:
        yield from restart(fleet, controller, started, writes)
        yield churn.cost_of_a_change(fleet, controller, "The controller's CPU time for a pod's change")
        with fleet.stream_from(controller) as stream, fleet.daemon() as daemon:
            daemon.wait_until_ready()
            yield Figure("A message of Akash's stream", int(eventually(lambda: stream.output).split()[0]) / 2 ** 20,
                         "MiB", 4)
            yield churn.cost_of_a_change(fleet, controller, "A pod's change, with that stream open")
            yield from churn.measure(fleet, controller)
            yield from health.measure(fleet)
            yield from idle.measure(fleet, controller, daemon, idle_seconds)
            yield Figure("Controller, peak resident in all that", max(cold_peak, controller.peak_mebibytes()), "MiB",
                         fleet.in_proportion(48))
            sizes = [len(body) for status, body in map(controller.get, ROUTES) if status == 200]
            assert len(sizes) == len(ROUTES), "a view has failed"
            yield Figure("The largest view of the whole fleet as JSON", max(sizes) / 1e6, "MB")
            yield Figure("Controller, peak resident after serving each such view", controller.peak_mebibytes(), "MiB",
                         fleet.in_proportion(48))
        assert controller.stop() == 0
    yield from repair.measure(fleet)


def measure(cluster: ControlPlane, size: int, others: peers.Peers, idle_seconds: int) -> Iterator[Figure]:
    return run(fill(cluster, size), others, idle_seconds)
