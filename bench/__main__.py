"""Runs the benchmarks and prints a Markdown table. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterable, Iterator

from harness.control_plane import ControlPlane

from . import deployments, growth, history, jobs, kueue, ledger, logs, page, scale, scan, sizes
from .figures import Figure, print_table
from .peers import Peers

SELF_CONTAINED: dict[str, Callable[[Path], Iterable[Figure]]] = {
    "deployments": deployments.measure, "page": page.measure, "logs": logs.measure, "growth": growth.measure,
    "jobs": jobs.measure, "sizes": sizes.measure}
NAMES = ["fleet", "scan", "ledger", "kueue", "history", *SELF_CONTAINED]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=NAMES, action="append", help="run just this one (repeatable)")
    parser.add_argument("--nodes", type=int, default=1000, help="the fleet's size; each has 30 pods (default 1000)")
    parser.add_argument("--idle-seconds", type=int, default=180, help="how long to stay idle (default 180)")
    parser.add_argument("--openb", type=Path, help="the csv folder of Alibaba's cluster-trace-gpu-v2023, to replay")
    parser.add_argument("--kueue", type=Path, nargs=2, metavar=("PROGRAM", "CRDS"),
                        help="Kueue's manager and the folder of its CRDs, to compare reasons with")
    parser.add_argument("--record", type=Path, metavar="FILE", help="where to keep what that Kueue says, for the tests")
    for peer in ("nfd-master", "nfd-worker", "kube-state-metrics", "kubectl"):
        parser.add_argument(f"--{peer}", type=Path, metavar="PATH", help="measure this program in the same run")
    options = parser.parse_args()
    if options.nodes < 2 or options.idle_seconds < 1:
        parser.error("it takes at least two nodes and one idle second")
    return options


def measure(name: str, directory: Path, options: argparse.Namespace) -> Iterator[Figure]:
    if name in SELF_CONTAINED:
        yield from SELF_CONTAINED[name](directory)
        return
    if name == "history":
        yield from history.measure(directory, options.openb)
        return
    if name == "kueue":
        yield from kueue.measure(options.kueue[0], options.kueue[1], options.record)
        return
    peers = Peers(options.nfd_master, options.kube_state_metrics, options.kubectl)
    with ControlPlane(directory) as cluster:
        yield from (scan.measure(cluster, options.nfd_worker) if name == "scan"
                    else ledger.measure(cluster, options.openb) if name == "ledger"
                    else scale.measure(cluster, options.nodes, peers, options.idle_seconds))


def measure_all(options: argparse.Namespace) -> Iterator[Figure]:
    for name in options.only or NAMES:
        if name == "ledger" and not options.openb:
            print("skipping ledger, which needs --openb", file=sys.stderr)
            continue
        if name == "kueue" and not options.kueue:
            print("skipping kueue, which needs --kueue", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory(prefix="gpumuster-bench-") as directory:
            yield from measure(name, Path(directory), options)


if __name__ == "__main__":
    sys.exit(print_table(measure_all(parse_options())))
