"""What ten times as many of one thing cost, in the command or route that grows most."""

import json
import resource
from pathlib import Path
from typing import Iterator

from harness.crowds import CROWDS, Object
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, Program, run

from .figures import Figure

FEW, MANY = 1000, 10_000
COMMANDS = [["status"], ["nodes"], ["gpus"], ["pods"], ["usage"], ["stranded"], ["pending"], ["health"], ["audit"],
            ["utilization"], ["why", "default/waiting"], ["fit", str(ROOT / "examples/sdl/chat.yaml")], ["snapshot"]]
ROUTES = ["/metrics", "/v1/inventory"]
# Less than this is mostly noise, and a start of the program.
LEAST_SECONDS = 0.01


def seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(objects: list[Object], directory: Path) -> dict[str, float]:
    saved = directory / "crowd.json"
    saved.write_text(json.dumps({"kind": "List", "apiVersion": "v1", "items": objects}))
    seconds = {}
    for command in COMMANDS:
        before = seconds_of_children()
        result = run(GPUMUSTER, *command, "--from", saved)
        assert result.returncode in (0, 1, 3) and result.stdout, result.stderr
        seconds[command[0]] = seconds_of_children() - before
    server = Program([GPUMUSTER, "serve", "--from", saved, *ANY_PORTS], directory / "serve")
    try:
        server.wait_until_ready()
        for route in ROUTES:
            before = server.cpu_seconds()
            assert server.get(route)[0] == 200
            seconds[route] = server.cpu_seconds() - before
    finally:
        server.kill()
    return seconds


def measure(directory: Path) -> Iterator[Figure]:
    for name, crowd in CROWDS.items():
        few, many = (cpu_seconds(crowd(count), directory) for count in (FEW, MANY))
        ratio, worst = max((many[one] / max(few[one], LEAST_SECONDS), one) for one in many)
        yield Figure(f"{name.replace('_', ' ').capitalize()}, {MANY:,} against {FEW:,}: `{worst}`, {many[worst]:.2f} s",
                     ratio, "times", at_most=20)
