"""`gpumuster status` on a fleet, against the time that merely downloading its pods takes."""

import contextlib
import json
import statistics
import time
from pathlib import Path

from harness.control_plane import Session
from harness.program import GPUMUSTER

from .figures import Figure
from .fleet import Fleet

RUNS = 8


def timed(fleet: Fleet, *command: object) -> tuple[float, float, Path]:
    """Its seconds, its peak in MiB and its output. A child of Python itself would inherit Python's peak."""
    usage = fleet.cluster.directory / "usage"
    program = fleet.start("timed", "time", "-o", usage, "-f", "%e %M", *command,
                          "--kubeconfig", fleet.cluster.kubeconfig)
    assert program.process.wait() == 0, program.log
    seconds, kibibytes = usage.read_text().split()
    return float(seconds), int(kibibytes) / 1024, program.stdout_path


def pods_download(fleet: Fleet, accept: str = "application/json") -> float:
    buffer = bytearray(1 << 20)
    with contextlib.closing(Session(fleet.cluster)) as session:
        started = time.perf_counter()
        reply = session.open("GET", "/api/v1/pods", accept=accept)
        while reply.readinto(buffer):
            pass
        return time.perf_counter() - started


def measure(fleet: Fleet) -> list[Figure]:
    """Only some lists meet the API server's garbage collector, so the order varies and times are means."""
    floors, compact, times, peaks = [], [], [], []
    for number in range(RUNS):
        if number % 2 == 0:
            floors.append(pods_download(fleet))
        seconds, peak, output = timed(fleet, GPUMUSTER, "status", "-o", "json")
        assert json.loads(output.read_text())["gpus"]["cards"] == 8 * len(fleet.nodes)
        times.append(seconds)
        peaks.append(peak)
        if number % 2 == 1:
            floors.append(pods_download(fleet))
        compact.append(pods_download(fleet, "application/vnd.kubernetes.protobuf"))
    floor, status = statistics.mean(floors), statistics.mean(times)
    return [Figure(f"The floor: downloading the pod list as JSON, mean of {RUNS}", floor, "s"),
            Figure("Downloading it as protobuf, in floors", statistics.mean(compact) / floor),
            Figure(f"`gpumuster status`, mean of {RUNS}", status, "s"),
            Figure("The same, in floors", status / floor, "", 0.75),
            Figure("Its peak resident", max(peaks), "MiB", fleet.in_proportion(64))]
