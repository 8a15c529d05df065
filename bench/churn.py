"""How soon labels are repaired and metrics change while pods come and go, and what each change costs."""

import contextlib
import http.client
import time

from harness.control_plane import Session
from harness.objects import H100
from harness.program import Program

from . import background, manifests
from .figures import Figure, latency_figures
from .fleet import METADATA_ONLY, NODES, Fleet

CHANGES_PER_SECOND = 100
ROUNDS = 500
# So that the measurement is a small load beside the pods'.
ROUNDS_PER_SECOND = 10
COST_SECONDS = 20


def pause_after(started: float) -> None:
    time.sleep(max(started + 1 / ROUNDS_PER_SECOND - time.perf_counter(), 0))


def repairs(fleet: Fleet) -> list[float]:
    milliseconds = []
    with contextlib.closing(Session(fleet.cluster)) as watcher, contextlib.closing(Session(fleet.cluster)) as session:
        events = watcher.watch(NODES, f"labelSelector={H100}", METADATA_ONLY)
        for number in range(ROUNDS):
            name = fleet.nodes[number * 7919 % len(fleet.nodes)]
            started = time.perf_counter()
            session.send("PATCH", f"{NODES}/{name}", {"metadata": {"labels": {H100: None}}})
            next(event for event in events if (event["type"], event["object"]["metadata"]["name"]) == ("ADDED", name))
            milliseconds.append((time.perf_counter() - started) * 1000)
            pause_after(started)
    return milliseconds


class Scraper:
    """Reads whole scrapes into one buffer, since allocating megabytes would take longer than the server does."""

    def __init__(self, server: Program):
        self._connection = http.client.HTTPConnection(server.http_address)
        self._buffer = bytearray()
        self.size = 0

    def scrape(self) -> None:
        self._connection.request("GET", "/metrics")
        reply = self._connection.getresponse()
        self.size = int(reply.headers["Content-Length"])
        self._buffer += bytes(max(self.size - len(self._buffer), 0))
        assert reply.readinto(memoryview(self._buffer)[:self.size]) == self.size

    def shows(self, text: bytes) -> bool:
        self.scrape()
        return self._buffer.rfind(text, 0, self.size) >= 0


def changes_in_metrics(fleet: Fleet, scraper: Scraper) -> list[float]:
    milliseconds = []
    pods = manifests.pods_in("default")
    with contextlib.closing(Session(fleet.cluster)) as session:
        for number in range(ROUNDS):
            pod = manifests.pod("watched", fleet.nodes[number * 7919 % len(fleet.nodes)], True)
            exists = number % 2 == 0
            started = time.perf_counter()
            if exists:
                session.send("POST", pods, pod)
            else:
                session.send("DELETE", f"{pods}/watched", {"gracePeriodSeconds": 0})
            while scraper.shows(b'pod="watched"') != exists:
                assert time.perf_counter() < started + 60, "the change never showed"
            milliseconds.append((time.perf_counter() - started) * 1000)
            pause_after(started)
    return milliseconds


def cost_of_a_change(fleet: Fleet, controller: Program, name: str) -> Figure:
    with background.pod_changes(fleet, CHANGES_PER_SECOND) as sent:
        before = controller.cpu_seconds()
        time.sleep(COST_SECONDS)
        return Figure(name, (controller.cpu_seconds() - before) / sent() * 1000, "ms")


def measure(fleet: Fleet, controller: Program) -> list[Figure]:
    # The first scrape works out every node's account.
    controller.get("/metrics")
    with background.pod_changes(fleet, CHANGES_PER_SECOND) as sent:
        started = time.perf_counter()
        repaired = repairs(fleet)
        scraper = Scraper(controller)
        scraper.scrape()
        shown = changes_in_metrics(fleet, scraper)
        rate = sent() / (time.perf_counter() - started)
    return [Figure("Pod changes a second during the next two", round(rate), "", at_least=CHANGES_PER_SECOND * 0.98),
            *latency_figures("A deleted label is back", repaired, 100),
            *latency_figures("A pod's change is in `/metrics`", shown, 100),
            Figure("That scrape", scraper.size / 1e6, "MB")]
