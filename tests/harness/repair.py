"""A made-up node that can be reset and rebooted, and what a test needs to follow its repair."""

import functools
import json
import uuid
from pathlib import Path
from typing import Any, Callable, Optional

from .control_plane import ControlPlane
from .machine import Machine, address_of, write_atomically
from .objects import add_node, set_running
from .program import Program
from .waiting import eventually

PODS = "/api/v1/namespaces/default/pods"
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
# It notes its arguments, and does what the machine's file of its name and `.does` says.
PROGRAM = """#!/bin/sh
echo "${{0##*/}} $*" >>{root}/calls
[ ! -f "$0.does" ] || . "$0.does"
"""


def repair_of(node: Any) -> Any:
    return json.loads(node["metadata"].get("annotations", {}).get("gpumuster.dev/repair", '{"steps": []}'))


def steps_of(node: Any) -> list[str]:
    return [step["step"] for step in repair_of(node)["steps"]]


class RepairableNode:
    """Its two cards have UUIDs of their own. No kubelet runs, so its pods end when they are told to."""

    def __init__(self, cluster: ControlPlane, name: str, root: Path, start_daemon: Callable[..., Program],
                 level: str = "reboot", labels: Optional[dict[str, str]] = None):
        self.cluster, self.name = cluster, name
        self.uuids = [f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{slot}.{name}')}" for slot in range(2)]
        self.machine = Machine(root, h100s=2).boot()
        self.describe()
        for program in ("usr/bin/nvidia-smi", "usr/sbin/reboot"):
            write_atomically(root / program, PROGRAM.format(root=root))
            (root / program).chmod(0o755)
        add_node(cluster, name, gpus=2, labels=labels)
        self._start = functools.partial(start_daemon, self.machine, "--repair", level, name=name)
        self.daemon = self._start()

    def describe(self, *lines: str) -> None:
        """Further lines are about the last card."""
        self.machine.describe_to_nvml(*(f"gpu {address_of(slot)} 2330 {card} 81559 ok NVIDIA H100 80GB HBM3"
                                        for slot, card in enumerate(self.uuids)), *lines)

    def make(self, program: str, script: str) -> None:
        """Has `nvidia-smi` or `reboot` do that."""
        write_atomically(next(self.machine.root.glob(f"usr/*/{program}")).with_suffix(".does"), script)

    def calls(self, word: str = "") -> list[str]:
        path = self.machine.root / "calls"
        return [line.strip() for line in (path.read_text().splitlines() if path.exists() else []) if word in line]

    def restart_daemon(self) -> None:
        self.daemon.kill()
        self.daemon = self._start()

    def power_cycle(self, *lines: str) -> None:
        self.daemon.kill()
        self.machine.boot(str(uuid.uuid4()))
        self.describe(*lines)
        self.daemon = self._start()

    def read(self) -> Any:
        return self.cluster.call("GET", f"/api/v1/nodes/{self.name}")

    def steps(self) -> list[str]:
        return steps_of(self.read())

    def step(self) -> Any:
        return repair_of(self.read())["steps"][-1]

    def is_cordoned(self) -> bool:
        return bool(self.read()["spec"].get("unschedulable"))

    def add_pod(self, name: str, gpus: int = 1, owner: Optional[dict[str, Any]] = None,
                labels: Optional[dict[str, str]] = None, **spec: Any) -> None:
        """An empty owner makes a bare pod."""
        owners = [OWNER] if owner is None else [owner] if owner else []
        self.cluster.call("POST", PODS, {
            "metadata": {"name": name, "ownerReferences": owners, "labels": labels or {"app": name}},
            "spec": {"nodeName": self.name, **spec, "containers": [
                {"name": "main", "image": "workload", "resources": {"limits": {"nvidia.com/gpu": str(gpus)}}}]}})
        set_running(self.cluster, f"{PODS}/{name}")

    def evicted(self) -> list[str]:
        pods = self.cluster.call("GET", f"{PODS}?fieldSelector=spec.nodeName={self.name}")["items"]
        return [pod["metadata"]["name"] for pod in pods if "deletionTimestamp" in pod["metadata"]]

    def let_go(self, *names: str) -> None:
        """The kubelet's part, once just those pods have been evicted."""
        eventually(lambda: self.evicted() == sorted(names))
        for name in names:
            self.cluster.call("DELETE", f"{PODS}/{name}", {"gracePeriodSeconds": 0})
