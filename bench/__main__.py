"""Runs the benchmarks and prints a Markdown table. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness.control_plane import ControlPlane

from . import deployments, health, idle, ledger, page, repair, scan
from .figures import Figure

NAMES = ["scan", "deployments", "page", "ledger", "repair", "health", "idle"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=NAMES, action="append", help="run just this one (repeatable)")
    parser.add_argument("--nodes", type=int, default=100, help="nodes of eight cards (default 100)")
    parser.add_argument("--idle-seconds", type=int, default=600, help="how long to stay idle (default 600)")
    parser.add_argument("--nfd-worker", type=Path, help="an nfd-worker to measure beside the scan")
    parser.add_argument("--openb", type=Path, help="the csv folder of Alibaba's cluster-trace-gpu-v2023, to replay")
    options = parser.parse_args()

    figures: list[Figure] = []
    for name in options.only or NAMES:
        if name == "ledger" and not options.openb:
            print("skipping ledger, which needs --openb", file=sys.stderr)
            continue
        print(f"running {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="gpumuster-bench-") as directory:
            if name in ("deployments", "page"):
                figures += (page.measure if name == "page" else deployments.measure)(Path(directory))
                continue
            with ControlPlane(Path(directory)) as cluster:
                figures += (scan.measure(cluster, options.nfd_worker) if name == "scan"
                            else ledger.measure(cluster, options.openb) if name == "ledger"
                            else repair.measure(cluster, options.nodes) if name == "repair"
                            else health.measure(cluster, options.nodes) if name == "health"
                            else idle.measure(cluster, options.nodes, options.idle_seconds))
    print("| Measure | Result | Target |\n|---|---|---|")
    for figure in figures:
        print(figure.row())
    return 0 if all(figure.is_met() for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
