"""How fast kernel logs are read."""

import statistics
import time
from pathlib import Path

from harness.machine import xid
from harness.program import GPUMUSTER, run

from .figures import Figure

LOG_BYTES = 200_000_000


def megabytes_a_second(path: Path, lines: list[str]) -> float:
    block = "".join(f"{line}\n" for line in lines)
    path.write_text(block * (LOG_BYTES // len(block)) + f"[9.0] {xid(7, 79)}\n")
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        assert "XID 79" in run(GPUMUSTER, "health", "--from", path).stdout
        seconds.append(time.perf_counter() - started)
    return path.stat().st_size / 1e6 / statistics.median(seconds)


def measure(directory: Path) -> list[Figure]:
    storm = [f"kern  :warn  : 2026-01-21T02:21:{line // 20:02},{line:06}+00:00 "
             + xid(line % 8, 13, f"Graphics SM Warp Exception on (GPC {line % 9}, TPC 1, SM 0): Out Of Range Address")
             for line in range(1000)]
    ordinary = [f"[{line}.123456] cni0: port {line}(veth{line:08x}) entered forwarding state" for line in range(999)]
    log = directory / "dmesg.txt"
    return [
        Figure("A kernel log of 200 MB with one XID in 1,000 lines",
               megabytes_a_second(log, [*ordinary, storm[0]]), "MB/s", at_least=200),
        Figure("One of nothing but XIDs", megabytes_a_second(log, storm), "MB/s", at_least=200),
    ]
