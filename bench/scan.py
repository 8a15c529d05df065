"""What one full scan of this machine costs, and how large its report is, beside nfd-worker's if that is given."""

import statistics
import subprocess
import time
from pathlib import Path
from typing import Optional

from harness.control_plane import REPORTS, ControlPlane
from harness.nfd import features_in
from harness.objects import add_node
from harness.program import GPUMUSTER_NODE, Program, isolated_environment

from . import worker
from .figures import Figure

RUNS = 100


def median_milliseconds(commands: list[list[str]], runs: int = RUNS) -> list[float]:
    """The commands take turns, so that each meets the same noise."""
    environment = isolated_environment(worker.ENVIRONMENT)
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, samples in zip(commands, times):
            started = time.perf_counter()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
            samples.append((time.perf_counter() - started) * 1000)
    return [statistics.median(samples) for samples in times]


def stored_kilobytes(cluster: ControlPlane, path: str) -> float:
    status, body = cluster.send("GET", path)
    assert status == 200, body
    return len(body) / 1000


def measure(cluster: ControlPlane, nfd_worker: Optional[Path]) -> list[Figure]:
    commands = [[str(GPUMUSTER_NODE), "--once"]]
    if nfd_worker:
        worker.publish(nfd_worker, cluster)
        commands.append(worker.one_shot(nfd_worker, cluster, "-no-publish"))
    else:
        add_node(cluster, worker.NODE)
    daemon = Program([GPUMUSTER_NODE, "--node-name", worker.NODE, "--kubeconfig", cluster.kubeconfig],
                     cluster.directory / "daemon")
    try:
        daemon.wait_for_log("published the report")
    finally:
        daemon.kill()

    times = median_milliseconds(commands)
    size = stored_kilobytes(cluster, f"{REPORTS}/{worker.NODE}")
    figures = [Figure(f"`gpumuster-node --once`, median of {RUNS}", times[0], "ms"),
               Figure("The stored NodeReport", size, "KB")]
    if not nfd_worker:
        return figures
    peer_size = stored_kilobytes(cluster, f"{features_in()}/{worker.NODE}")
    return [figures[0], Figure("`nfd-worker -oneshot -no-publish`", times[1], "ms"),
            Figure("The scan, as a share of nfd-worker's", times[0] / times[1] * 100, "%", 50),
            figures[1], Figure("nfd-worker's stored NodeFeature", peer_size, "KB"),
            Figure("The report, as a share of that", size / peer_size * 100, "%", 25)]
