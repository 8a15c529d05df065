"""How soon labels are repaired and metrics change while pods come and go, and what each change costs."""

import contextlib
import http.client
import time
from typing import Optional

from harness.control_plane import Session
from harness.objects import H100
from harness.program import Program

from . import background, manifests
from .figures import Figure, latency_figures
from .fleet import METADATA_ONLY, NODES, Fleet

CHANGES_PER_SECOND = 100
ROUNDS = 500
# So that the measurement is a small load beside the pods'.
ROUNDS_PER_SECOND = 15
COST_SECONDS = 20


def pause_after(started: float) -> None:
    time.sleep(max(started + 1 / ROUNDS_PER_SECOND - time.perf_counter(), 0))


def repairs(fleet: Fleet) -> tuple[list[float], list[float]]:
    """Also gives the floor, in turns with it: a label that is deleted and put back with no controller in between."""
    repaired, bare = [], []
    with contextlib.closing(Session(fleet.cluster)) as watcher, contextlib.closing(Session(fleet.cluster)) as session:
        events = watcher.watch(NODES, "", METADATA_ONLY)

        def milliseconds_until_back(name: str, key: str, *values: Optional[str]) -> float:
            started = time.perf_counter()
            for value in values:
                session.send("PATCH", f"{NODES}/{name}", {"metadata": {"labels": {key: value}}})
            labels = (event["object"]["metadata"]["labels"] for event in events
                      if event["object"]["metadata"]["name"] == name)
            next(one for one in labels if key not in one)
            next(one for one in labels if key in one)
            milliseconds = (time.perf_counter() - started) * 1000
            pause_after(started)
            return milliseconds

        for number in range(ROUNDS):
            name = fleet.nodes[number * 7919 % len(fleet.nodes)]
            repaired.append(milliseconds_until_back(name, H100, None))
            bare.append(milliseconds_until_back(name, "kubernetes.io/os", None, "linux"))
    return repaired, bare


class Scraper:
    """Reads whole scrapes into one buffer, since allocating megabytes would take longer than the server does."""

    def __init__(self, address: str):
        self._connection = http.client.HTTPConnection(address)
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


def changes_in_metrics(fleet: Fleet, scraper: Scraper, plain: Scraper) -> tuple[list[float], list[float]]:
    """Also gives the floor, in turns with it: the same write, and then a download that takes no work to serve."""
    pods = manifests.pods_in("default")
    with contextlib.closing(Session(fleet.cluster)) as session:
        def milliseconds_of(number: int, name: str, source: Scraper) -> float:
            pod = manifests.pod(name, fleet.nodes[number * 7919 % len(fleet.nodes)], True)
            exists = number % 2 == 0
            started = time.perf_counter()
            if exists:
                session.send("POST", pods, pod)
            else:
                session.send("DELETE", f"{pods}/{name}", {"gracePeriodSeconds": 0})
            while source.shows(b'pod="watched"') != exists and source is scraper:
                assert time.perf_counter() < started + 60, "the change never showed"
            milliseconds = (time.perf_counter() - started) * 1000
            pause_after(started)
            return milliseconds

        pairs = [(milliseconds_of(number, "watched", scraper), milliseconds_of(number, "bare", plain))
                 for number in range(ROUNDS)]
    return [first for first, _ in pairs], [second for _, second in pairs]


def against_floor(name: str, floor: str, times: tuple[list[float], list[float]], at_most: float) -> list[Figure]:
    ours, bare = latency_figures(name, times[0]), latency_figures(f"The floor: {floor}", times[1])
    return [*ours, *bare, Figure("The first 99th percentile, in floors", ours[1].value / bare[1].value, "", at_most)]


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
        scraper = Scraper(controller.http_address)
        scraper.scrape()
        with background.plain_server(controller.get("/metrics")[1].encode()) as address:
            shown = changes_in_metrics(fleet, scraper, Scraper(address))
        rate = sent() / (time.perf_counter() - started)
    return [Figure("Pod changes a second during the next two", round(rate), "", at_least=CHANGES_PER_SECOND * 0.98),
            *against_floor("A deleted label is back", "two bare patches in a row", repaired, 1.3),
            *against_floor("A pod's change is in `/metrics`", "that write and a download of that size", shown, 1.5),
            Figure("That scrape", scraper.size / 1e6, "MB")]
