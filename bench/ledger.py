"""Replays Alibaba's trace on a real API server: whether the metrics stay right, how soon they change, their cost."""

import contextlib
import http.client
import statistics
import time
from pathlib import Path
from typing import Callable

from harness.control_plane import ControlPlane, Session
from harness.metrics import samples
from harness.program import ANY_PORTS, GPUMUSTER, Program
from harness.waiting import eventually

from .figures import Figure, latency_figures
from .openb import Node, Pod, read_trace, tally

PODS = "/api/v1/namespaces/default/pods"
EVENTS_PER_CHECKPOINT = 500
CHANGES = 500
SCRAPES = 200


class Replay:
    def __init__(self, cluster: ControlPlane, server: Program, nodes: list[Node]):
        self.send = Session(cluster).send
        self._metrics = http.client.HTTPConnection(server.http_address)
        self._nodes = nodes
        self._events = 0
        self.waiting: set[str] = set()
        self.checkpoints = 0
        self.compared = 0
        self.differences = 0

    def scrape(self) -> bytes:
        self._metrics.request("GET", "/metrics")
        return self._metrics.getresponse().read()

    def change_marker(self, present: bool) -> None:
        """Adds or removes a pod with a finding."""
        if present:
            self.send("POST", PODS, {
                "metadata": {"name": "marker", "annotations": {"volcano.sh/vgpu-ids-new": "none"}},
                "spec": {"nodeName": self._nodes[-1].name, "containers": [{"name": "main", "image": "workload"}]}})
        else:
            self.send("DELETE", f"{PODS}/marker", {"gracePeriodSeconds": 0})

    def set_marker(self, present: bool) -> bytes:
        """Gives the first scrape that shows the change."""
        self.change_marker(present)
        deadline = time.monotonic() + 60
        while (b'pod="marker"' in (text := self.scrape())) != present:
            assert time.monotonic() < deadline, "the change never showed"
        return text

    def check(self) -> None:
        """A watch keeps its order, so the first scrape with the marker must have all that came before it."""
        text = self.set_marker(True).decode()
        expected = tally(self._nodes)
        expected["gpumuster_pending_pods", "namespace"] = {"default": len(self.waiting)} if self.waiting else {}
        expected["gpumuster_ledger_findings", "pod"] = {"marker": 1}
        for family, sums in expected.items():
            found = samples(text, *family)
            self.compared += len(sums)
            self.differences += sum(found.get(key) != sums.get(key) for key in found | sums)
        self.checkpoints += 1
        self.set_marker(False)

    def start(self, pod: Pod) -> None:
        if pod.phase != "Pending":
            pod.bind(self._nodes)
        if not pod.node and pod.gpus:
            self.waiting.add(pod.name)
        self.send("POST", PODS, pod.manifest())
        self._count_event()

    def end(self, pod: Pod) -> None:
        pod.release()
        self.waiting.discard(pod.name)
        if pod.phase in ("Succeeded", "Failed"):
            self.send("PATCH", f"{PODS}/{pod.name}/status", {"status": {"phase": pod.phase}})
        else:
            self.send("DELETE", f"{PODS}/{pod.name}", {"gracePeriodSeconds": 0})
        self._count_event()

    def _count_event(self) -> None:
        self._events += 1
        if self._events % EVENTS_PER_CHECKPOINT == 0:
            self.check()


def milliseconds(runs: int, work: Callable[[int], object]) -> list[float]:
    times = []
    for run in range(runs):
        started = time.perf_counter()
        work(run)
        times.append((time.perf_counter() - started) * 1000)
    return times


def cost_when_full(cluster: ControlPlane, server: Program, replay: Replay) -> list[Figure]:
    changes = milliseconds(CHANGES, lambda run: replay.set_marker(run % 2 == 0))
    scrapes = []
    for run in range(SCRAPES):
        replay.change_marker(run % 2 == 0)
        scrapes += milliseconds(1, lambda _: replay.scrape())
    figures = [
        *latency_figures("A pod's change is in `/metrics`", changes, 100),
        Figure("A scrape with Volcano's and HAMi's gauges", len(replay.scrape()) / 1e6, "MB"),
        Figure(f"The same, each after a pod's change, median of {SCRAPES}", statistics.median(scrapes), "ms", 20),
        Figure("That controller, peak resident", server.peak_mebibytes(), "MiB")]
    plain = Program([GPUMUSTER, "serve", "--kubeconfig", cluster.kubeconfig, *ANY_PORTS], cluster.directory / "plain")
    try:
        scrape = Replay(cluster, plain.wait_until_ready(), []).scrape
        first, *later = milliseconds(SCRAPES + 1, lambda _: scrape())
        return figures + [
            Figure(f"A scrape without those gauges, median of {SCRAPES}", statistics.median(later), "ms", 20),
            Figure("The first one, which works out every node's account", first, "ms")]
    finally:
        plain.kill()


def measure(cluster: ControlPlane, trace: Path) -> list[Figure]:
    nodes, pods = read_trace(trace)
    with contextlib.ExitStack() as running:
        server = Program([GPUMUSTER, "controller", "--labels", "amd", "--compat-metrics", "volcano,hami",
                          "--kubeconfig", cluster.kubeconfig, *ANY_PORTS], cluster.directory / "controller")
        running.callback(server.kill)
        replay = Replay(cluster, server, nodes)
        for node in nodes:
            replay.send("POST", "/api/v1/nodes", node.manifest())
        cards = sum(len(node.cards) for node in nodes)
        eventually(lambda: replay.scrape().count(b"\ngpumuster_gpu_info{") == cards, timeout=120)

        for pod in pods:
            replay.start(pod)
        replay.check()
        held = sum(sum(card.values()) for node in nodes for card in node.cards) / 1000
        costs = cost_when_full(cluster, server, replay)
        for pod in sorted(pods, key=lambda pod: pod.ends):
            replay.end(pod)
        replay.check()
    return [Figure(f"Cards held once all {len(pods):,} pods exist, of {cards:,} on {len(nodes):,} nodes", held),
            Figure(f"Values compared with the tally at {replay.checkpoints} checkpoints", replay.compared),
            Figure("Values that differed", replay.differences, "", 0), *costs]
