"""What `sdl check` costs beside Akash's TypeScript library, and a fit of 20 services on a large fleet."""

import http.client
import json
import random
import statistics
import time
from pathlib import Path
from typing import Any

from harness.program import ANY_PORTS, GPUMUSTER, Program
from harness.sdl import EXAMPLE, READ_SDL, profile, sdl_of

from .figures import Figure
from .scan import median_milliseconds

NODES = 5000
PODS_PER_NODE = 30
SERVICES = 20
CHECK_RUNS = 20
FIT_RUNS = 200
CARDS = [("h100", "80Gi"), ("a100", "80Gi"), ("a100", "40Gi"), ("l40s", "48Gi"), ("t4", "16Gi")]


def busy_fleet() -> list[dict[str, Any]]:
    """Four nodes in five have eight cards. Each is loaded at random, so hardly two have the same room."""
    draw = random.Random(1)
    objects: list[dict[str, Any]] = []
    for number in range(NODES):
        name = f"node-{number}"
        gpus = 8 if number % 5 else 0
        model, ram = draw.choice(CARDS)
        key = f"akash.network/capabilities.gpu.vendor.nvidia.model.{model}"
        labels = {"akash.network": "true"} | ({key: "8", f"{key}.ram.{ram}": "8"} if gpus else {})
        resources = {"cpu": "96", "memory": "768Gi", "ephemeral-storage": "2Ti", "pods": "110", "nvidia.com/gpu": gpus}
        objects.append({"kind": "Node", "metadata": {"name": name, "labels": labels},
                        "status": {"allocatable": resources, "conditions": [{"type": "Ready", "status": "True"}]}})
        held = draw.randint(1, 8) if gpus else 0
        for pod in range(PODS_PER_NODE):
            requests = {"cpu": f"{draw.randint(100, 5000)}m", "memory": f"{draw.randint(100, 40_000)}Mi",
                        "nvidia.com/gpu": int(pod < held)}
            objects.append({"kind": "Pod", "metadata": {"name": f"{name}-{pod}"},
                            "spec": {"nodeName": name, "containers": [{"resources": {"requests": requests}}]}})
    return objects


def twenty_services(largest_gpus: int) -> bytes:
    """All different; half have GPUs, and the first has `largest_gpus`."""
    draw = random.Random(2)
    profiles = {}
    for number in range(SERVICES):
        model, ram = draw.choice(CARDS)
        models = draw.choice([None, [{"model": model}], [{"model": model, "ram": ram}, {"model": "rtx4090"}]])
        gpus = largest_gpus if number == 0 else draw.randint(1, 6) * (number % 2)
        profiles[f"s{number}"] = profile(draw.randint(1, 24), f"{draw.randint(1, 128)}Gi", gpus, models)
    return json.dumps(sdl_of(profiles, {name: draw.randint(1, 20) for name in profiles})).encode()


def fit_milliseconds(server: Program, body: bytes, fits: bool, runs: int) -> float:
    connection = http.client.HTTPConnection(server.http_address)
    samples = []
    for _ in range(runs):
        started = time.perf_counter()
        connection.request("POST", "/api/v1/fit", body)
        reply = connection.getresponse().read()
        samples.append((time.perf_counter() - started) * 1000)
        assert json.loads(reply)["fits"] is fits, reply
    connection.close()
    return statistics.median(samples)


def measure(directory: Path) -> list[Figure]:
    ours, theirs = median_milliseconds(
        [[str(GPUMUSTER), "sdl", "check", str(EXAMPLE)], ["node", str(READ_SDL), str(EXAMPLE)]], CHECK_RUNS)
    figures = [Figure(f"`gpumuster sdl check`, median of {CHECK_RUNS}", ours, "ms"),
               Figure("Akash's TypeScript library on the same file", theirs, "ms"),
               Figure("The check, as a share of the library's", ours / theirs * 100, "%", 2)]

    saved = directory / "fleet.json"
    saved.write_text(json.dumps({"kind": "List", "items": busy_fleet()}))
    server = Program([GPUMUSTER, "serve", "--from", saved, *ANY_PORTS], directory / "server")
    try:
        server.wait_until_ready()
        return figures + [
            Figure(f"The first fit on {NODES:,} nodes, which adds up every node's pods",
                   fit_milliseconds(server, twenty_services(7), True, 1), "ms"),
            Figure(f"A fit of {SERVICES} services on them, median of {FIT_RUNS}",
                   fit_milliseconds(server, twenty_services(7), True, FIT_RUNS), "ms", 10),
            Figure("A refusal of them, with its reasons and the smallest change",
                   fit_milliseconds(server, twenty_services(8), False, FIT_RUNS), "ms", 10)]
    finally:
        server.kill()
