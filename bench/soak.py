"""Runs two controllers and six daemons on a real control plane under faults, and checks how they end."""

import argparse
import contextlib
import functools
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

from harness.control_plane import REPORTS, ControlPlane
from harness.machine import Machine, xid
from harness.nfd import install_nfd_crds
from harness.objects import H100, add_node, health_condition
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, Program, output_of
from harness.relays import TcpRelay
from harness.waiting import becomes, eventually

from . import manifests
from .figures import Figure, print_table
from .fleet import EVERY_FEATURE
from .scale import ROUTES

# Nothing changes on the quiet nodes, so no fault may lead to a write of their labels.
BUSY, QUIET = ["busy-a", "busy-b", "busy-c"], ["quiet-a", "quiet-b", "quiet-c"]
# These suffer every fault but SIGKILL, which would hide a leak.
SURVIVORS = {"controller-a": "The controller", "busy-a": "The daemon"}
STEP_SECONDS = 0.5
HEALING_SECONDS = 180


class Member:
    """A program that reaches the API server through a relay of its own."""

    def __init__(self, cluster: ControlPlane, name: str, command: list[object], env: Optional[dict[str, str]] = None):
        self.relay = TcpRelay(cluster.port)
        kubeconfig = cluster.write_kubeconfig(cluster.directory / f"{name}.kubeconfig",
                                              cluster={"server": f"https://127.0.0.1:{self.relay.port}"})
        self._start = functools.partial(Program, [*command, "--kubeconfig", kubeconfig], cluster.directory / name, env)
        self.program = self._start()
        self.usage: list[tuple[float, int]] = []

    def kill_and_restart(self) -> None:
        self.program.kill()
        self.program = self._start()

    def close(self) -> None:
        self.program.kill()
        self.relay.close()


class Soak:
    def __init__(self, cluster: ControlPlane, seed: int):
        self.cluster, self.dice = cluster, random.Random(seed)
        self.faults: Counter[str] = Counter()
        self.machines = {name: Machine(cluster.directory / f"{name}.root").boot() for name in BUSY + QUIET}
        self.foreign: dict[str, str] = {}
        self.stream: Optional[Program] = None
        install_nfd_crds(cluster)
        for name in self.machines:
            add_node(cluster, name)
        self.members = {name: Member(cluster, name, [GPUMUSTER_NODE, "--node-name", name, "--host-root", machine.root,
                                                     "--interval", "2s"], machine.env)
                        for name, machine in self.machines.items()}
        for name in ("controller-a", "controller-b"):
            self.members[name] = Member(cluster, name, [GPUMUSTER, "controller", *EVERY_FEATURE, *ANY_PORTS])

    def close(self) -> None:
        for member in self.members.values():
            member.close()
        if self.stream:
            self.stream.kill()

    def change_something(self) -> None:
        node, pods = self.dice.choice(BUSY), manifests.pods_in("default")
        pod, choice = f"pod-{self.dice.randrange(24)}", self.dice.random()
        if choice < 0.05:
            self.cluster.set_labels(node, {H100: None})
        elif choice < 0.1:
            self.cluster.set_labels(node, {"example.com/foreign": str(choice)})
            self.foreign[node] = str(choice)
        elif choice < 0.12:
            machine = self.machines[node]
            machine.unplug(7) if self.cards_of(node) == 8 else machine.plug(7)
            machine.describe_h100s(*["ok"] * self.cards_of(node))
        elif choice < 0.14:
            self.machines[node].log(xid(0, 13))
        elif self.cluster.send("POST", pods, manifests.pod(pod, node, True))[0] == 409:
            self.cluster.send("DELETE", f"{pods}/{pod}", {"gracePeriodSeconds": 0})

    def cards_of(self, node: str) -> int:
        return len(list(self.machines[node].bus.iterdir()))

    def work_for(self, seconds: float, is_api_up: bool = True) -> None:
        """The cluster's ordinary life: changes, scrapes, views and a client of Akash's stream."""
        served = self.members["controller-a"].program
        for _ in range(round(seconds / STEP_SECONDS)):
            time.sleep(STEP_SECONDS)
            for name, member in self.members.items():
                assert member.program.process.poll() is None, f"{name} has ended:\n{member.program.log[-3000:]}"
                member.usage.append((member.program.anonymous_mebibytes(), member.program.descriptors()))
            assert served.get(self.dice.choice(["/metrics", *ROUTES]))[0] in (200, 503)
            if not self.stream or self.stream.process.poll() is not None:
                self.stream = Program([sys.executable, "-m", "bench.stream", served.grpc_address],
                                      self.cluster.directory / "stream")
            if is_api_up:
                self.change_something()

    def kill(self, names: list[str]) -> None:
        self.members[self.dice.choice([name for name in names if name not in SURVIVORS])].kill_and_restart()

    def kill_api_server(self) -> None:
        self.cluster.kill_api()
        self.work_for(self.dice.uniform(1, 45), is_api_up=False)
        self.cluster.start_api()

    def some_relays(self) -> list[TcpRelay]:
        return [member.relay for member in self.members.values() if self.dice.random() < 0.5]

    def on_some_relays(self, act: Callable[[TcpRelay], None]) -> None:
        for relay in self.some_relays():
            act(relay)

    def stall(self) -> None:
        with contextlib.ExitStack() as stalled:
            for relay in self.some_relays():
                relay.stall()
                stalled.callback(relay.resume)
            self.work_for(self.dice.uniform(2, 40))

    def make_trouble(self, seconds: float) -> None:
        troubles: dict[str, Callable[[], object]] = {
            "SIGKILLs of a controller": lambda: self.kill(["controller-b"]),
            "SIGKILLs of a daemon": lambda: self.kill(list(self.machines)),
            "SIGKILLs of the API server": self.kill_api_server,
            "Stalls of the proxies": self.stall,
            "Cuts of their connections": lambda: self.on_some_relays(TcpRelay.cut_open_connections),
            "Silencings of their connections": lambda: self.on_some_relays(TcpRelay.silence_open_connections),
        }
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name in self.dice.sample(list(troubles), len(troubles)):
                troubles[name]()
                self.faults[name] += 1
                self.work_for(self.dice.uniform(1, 15))

    def check_nodes(self) -> bool:
        for name, machine in self.machines.items():
            labels = self.cluster.labels(name)
            assert labels.get(H100) == str(self.cards_of(name)), f"{name}: {labels}"
            assert labels.get("example.com/foreign") == self.foreign.get(name), f"{name}: {labels}"
            has_all = self.cards_of(name) == 8
            assert health_condition(self.cluster, name).get("status") == str(has_all), name
            scanned = json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))
            stored = self.cluster.call("GET", f"{REPORTS}/{name}")
            assert all(stored["spec"][part] == scanned["spec"][part] for part in ("pci", "nvml")), name
        return True

    def await_healing(self) -> float:
        """Until the Nodes are right, and each controller serves what one that has just started does."""
        started = time.monotonic()
        eventually(self.check_nodes, HEALING_SECONDS)
        fresh = Program([GPUMUSTER, "controller", "--dry-run", *EVERY_FEATURE, *ANY_PORTS, "--kubeconfig",
                         self.cluster.kubeconfig], self.cluster.directory / "fresh")
        try:
            for name in ("controller-a", "controller-b"):
                old = self.members[name].program
                eventually(lambda: picture_of(old) == picture_of(fresh), HEALING_SECONDS)
            # A dry run also prints the plan for each failed node that the bounds of repair keep waiting.
            waiting = {one["node"] for one in fresh.get_json("/api/v1/repairs")["repairs"] if one["reason"]}
            becomes(lambda: "\n".join(line for line in fresh.output.splitlines()
                                      if line.partition("  repair would ")[0] not in waiting), "")
        finally:
            fresh.kill()
        return time.monotonic() - started


def picture_of(controller: Program) -> list[Any]:
    return [controller.inventory(), controller.get_json("/api/v1/pods")["pods"],
            controller.get_json("/api/v1/nodes")["nodes"]]


def growth_of(name: str, usage: list[tuple[float, int]]) -> Iterator[Figure]:
    """From the median of the run's second sixth, when all has been used once, to that of its last."""
    sixth = len(usage) // 6
    for column, (what, unit, slack) in enumerate([("anonymous memory", "MiB", 1), ("descriptors", "", 2)]):
        early, late = (statistics.median(sample[column] for sample in part)
                       for part in (usage[sixth:2 * sixth], usage[-sixth:]))
        yield Figure(f"{name} that is never killed, {what} early on", early, unit)
        yield Figure("The same at the end", late, unit, early + slack)


def measure(cluster: ControlPlane, minutes: float, seed: int) -> Iterator[Figure]:
    with contextlib.closing(Soak(cluster, seed)) as soak:
        soak.await_healing()
        patches = sum(map(cluster.label_patches_of, QUIET))
        soak.make_trouble(minutes * 60)
        yield from (Figure(name, count) for name, count in sorted(soak.faults.items()))
        yield Figure("From the end of the faults until all is right", soak.await_healing(), "s", HEALING_SECONDS)
        yield Figure("Label writes on the nodes where nothing changed",
                     sum(map(cluster.label_patches_of, QUIET)) - patches, "", 0)
        for name, title in SURVIVORS.items():
            yield from growth_of(title, soak.members[name].usage)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how long the faults last (default 30)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and changes (default 1)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gpumuster-soak-") as directory, ControlPlane(Path(directory)) as cluster:
        return print_table(measure(cluster, options.minutes, options.seed))


if __name__ == "__main__":
    sys.exit(main())
