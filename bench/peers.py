"""The programs that gpumuster is compared with, on the same fleet."""

import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness.waiting import eventually, free_port

from . import manifests
from .commands import timed
from .figures import Figure
from .fleet import NFD_LABELS, Fleet


@dataclass(frozen=True)
class Peers:
    nfd_master: Optional[Path] = None
    kube_state_metrics: Optional[Path] = None
    kubectl: Optional[Path] = None


def nfd_master(fleet: Fleet, path: Path) -> tuple[float, list[Figure]]:
    """Also gives its time. It leaves the nodes as it found them."""
    with fleet.awaiting(NFD_LABELS) as wait:
        started = time.perf_counter()
        with fleet.running("nfd-master", path, "-kubeconfig", fleet.cluster.kubeconfig, "-port", free_port(),
                           env={"KUBERNETES_NAMESPACE": "default", "NODE_NAME": fleet.nodes[0]}) as master:
            wait()
            seconds = time.perf_counter() - started
            peak = master.peak_mebibytes()
    fleet.remove_labels()
    return seconds, [Figure("nfd-master, cold start until every node is labelled", seconds, "s"),
                     Figure("nfd-master, peak resident", peak, "MiB")]


def kube_state_metrics(fleet: Fleet, path: Path) -> list[Figure]:
    port = free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_every_pod() -> bool:
        time.sleep(1)
        with opener.open(f"http://127.0.0.1:{port}/metrics") as reply:
            return bool(reply.read().count(b"\nkube_pod_info{") == len(fleet.nodes) * manifests.PODS_PER_NODE)

    with fleet.running("kube-state-metrics", path, "--kubeconfig", fleet.cluster.kubeconfig,
                       "--resources", "nodes,pods", "--host", "127.0.0.1", "--port", port,
                       "--telemetry-host", "127.0.0.1", "--telemetry-port", free_port()) as exporter:
        eventually(has_every_pod, timeout=900)
        return [Figure("kube-state-metrics for nodes and pods, CPU time to its first whole scrape",
                       exporter.cpu_seconds(), "s"),
                Figure("kube-state-metrics, peak resident", exporter.peak_mebibytes(), "MiB")]


def kubectl(fleet: Fleet, path: Path) -> list[Figure]:
    seconds, peak, _ = timed(fleet, path, "--cache-dir", fleet.cluster.directory / "kubectl", "get", "nodes,pods", "-A",
                             "-o", "json")
    return [Figure("`kubectl get nodes,pods -A -o json`", seconds, "s"), Figure("Its peak resident", peak, "MiB")]
