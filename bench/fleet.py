"""A labelled fleet with one real daemon; the other nodes' reports are copies of its own."""

import contextlib
import json
import random
from dataclasses import dataclass
from typing import Iterator

from harness.control_plane import ControlPlane
from harness.machine import Machine, write_atomically
from harness.nfd import PREFIX, install_nfd_crds
from harness.objects import add_node, add_report, h100_labels
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, Program, output_of
from harness.waiting import eventually

OTHER_FAMILIES = {"nvidia.com/gpu.count": "8", f"{PREFIX}kernel-config.NO_HZ": "true"}


@dataclass(frozen=True)
class Fleet:
    nodes: list[str]
    machine: Machine
    controller: Program
    daemon: Program


def add_distribution_kernel(machine: Machine) -> None:
    """A made-up configuration as large as Ubuntu's, whose 10,000 options make it the bulkiest feature by far."""
    draw = random.Random(1)
    words = ["".join(draw.choices("ABCDEFGHIKLMNOPRSTUVX0123", k=draw.randint(3, 7))) for _ in range(3000)]
    options = sorted("_".join([draw.choice(words[:150]), *draw.choices(words, k=2)]) for _ in range(10_000))
    write_atomically(machine.root / "proc/sys/kernel/osrelease", "6.8.0-1-generic\n")
    write_atomically(machine.root / "boot/config-6.8.0-1-generic",
                     "".join(f"CONFIG_{name}={draw.choice('ym')}\n" for name in options) + "CONFIG_NO_HZ=y\n")


@contextlib.contextmanager
def labelled_fleet(cluster: ControlPlane, size: int) -> Iterator[Fleet]:
    machine = Machine(cluster.directory / "machine")
    add_distribution_kernel(machine)
    install_nfd_crds(cluster)
    machine.boot()
    spec = json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env))["spec"]
    nodes = [f"gpu-{number}" for number in range(size)]
    for name in nodes:
        add_node(cluster, name)
    for name in nodes[1:]:
        add_report(cluster, name, spec)

    with contextlib.ExitStack() as running:
        access = ["--kubeconfig", cluster.kubeconfig]
        controller = Program([GPUMUSTER, "controller", "--labels", "akash,nfd,gfd,amd", *access, *ANY_PORTS],
                             cluster.directory / "controller")
        running.callback(controller.kill)
        daemon = Program([GPUMUSTER_NODE, "--node-name", nodes[0], "--host-root", machine.root, *access,
                          "--http-address", "127.0.0.1:0", "--compat-metrics", "dcgm"],
                         cluster.directory / "daemon", machine.env)
        running.callback(daemon.kill)
        for name in nodes:
            eventually(lambda: (h100_labels(8) | OTHER_FAMILIES).items() <= cluster.labels(name).items())
        assert "DCGM_FI_DEV_GPU_TEMP" in daemon.get("/metrics")[1]
        yield Fleet(nodes, machine, controller, daemon)
