"""How the controller's own costs grow from 300 nodes to 3,000."""

import statistics
from pathlib import Path
from typing import Iterator, Optional

from harness.control_plane import ControlPlane

from . import churn
from .figures import Figure
from .fleet import ALL_LABELS, fill
from .scale import ROUTES, await_conditions

SIZES = 300, 3000
# Each with its unit, and how much it may grow.
MEASURES: list[tuple[str, str, Optional[float]]] = [
    ("The controller's CPU time for a cold start", "s", 11), ("Its peak resident after each view", "MiB", 11),
    ("A deleted label is back, median", "ms", None), ("That median in floors of two bare patches", "", 1.25)]


def costs_of(directory: Path, size: int) -> tuple[float, float, float, float]:
    directory.mkdir()
    with ControlPlane(directory) as cluster:
        fleet = fill(cluster, size)
        with fleet.awaiting(ALL_LABELS) as wait, fleet.controller() as controller:
            wait()
            seconds = controller.cpu_seconds()
            await_conditions(fleet)
            assert all(controller.get(route)[0] == 200 for route in ["/metrics", *ROUTES]), "a view has failed"
            peak = controller.peak_mebibytes()
            # While a large API server is busy, every write is slow, with or without a controller.
            repaired, bare = (statistics.median(times) for times in churn.repairs(fleet))
            return seconds, peak, repaired, repaired / bare


def measure(directory: Path) -> Iterator[Figure]:
    small, large = (costs_of(directory / str(size), size) for size in SIZES)
    for (name, unit, at_most), first, second in zip(MEASURES, small, large):
        yield Figure(f"{name}, on {SIZES[0]} nodes", first, unit)
        yield Figure(f"The same on {SIZES[1]:,}", second, unit)
        yield Figure("Its growth", second / first, "", at_most)
