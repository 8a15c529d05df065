"""Fills an API server with a fleet. One node has a real daemon; the rest have what it and nfd-worker publish."""

import contextlib
import datetime
import json
import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Sequence, TypeVar

from harness.control_plane import REPORTS, ControlPlane, Session
from harness.machine import Machine, write_atomically
from harness.nfd import API, LISTS, PREFIX, add_rules, features_in, install_nfd_crds, nfd_object, term
from harness.objects import add_storage_class, h100_labels
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, Program, output_of

from . import manifests

T = TypeVar("T")

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
NFD_LABELS = {f"{PREFIX}kernel-config.NO_HZ": "true", f"{PREFIX}has-nvidia": "true"}
ALL_LABELS = h100_labels(8) | {"nvidia.com/gpu.count": "8"} | NFD_LABELS
EVERY_FEATURE = ["--labels", "akash,nfd,gfd,amd", "--compat-metrics", "volcano,hami,dcgm", "--enable-taints",
                 "--taint-failed", "--repair", "reboot"]
KERNELS = 4
# With them a NodeFeature is stored as 100 KB.
KERNEL_OPTIONS = 1820


@dataclass(frozen=True)
class Fleet:
    cluster: ControlPlane
    nodes: list[str]
    machine: Machine

    def in_proportion(self, target: float) -> float:
        """A target for 1,000 nodes, which a larger fleet may exceed by as much as it is larger."""
        return target * max(len(self.nodes) / 1000, 1)

    def start(self, name: str, *command: object, env: Any = None) -> Program:
        return Program(command, self.cluster.directory / name, env)

    @contextlib.contextmanager
    def running(self, name: str, *command: object, env: Any = None) -> Iterator[Program]:
        program = self.start(name, *command, env=env)
        try:
            yield program
            assert not program.process.poll(), f"{name} has failed: {program.log}"
        finally:
            program.kill()

    def controller(self) -> contextlib.AbstractContextManager[Program]:
        return self.running("controller", GPUMUSTER, "controller", *EVERY_FEATURE, *ANY_PORTS,
                            "--kubeconfig", self.cluster.kubeconfig)

    def daemon(self) -> contextlib.AbstractContextManager[Program]:
        return self.running("daemon", GPUMUSTER_NODE, "--node-name", self.nodes[0], "--host-root", self.machine.root,
                            "--kubeconfig", self.cluster.kubeconfig, "--http-address", "127.0.0.1:0",
                            "--compat-metrics", "dcgm", env=self.machine.env)

    def stream_from(self, controller: Program) -> contextlib.AbstractContextManager[Program]:
        """A client of Akash's stream, which prints the size of each message and takes none above 4 MiB."""
        return self.running("stream", sys.executable, "-m", "bench.stream", controller.grpc_address)

    @contextlib.contextmanager
    def awaiting(self, labels: dict[str, str]) -> Iterator[Callable[[], None]]:
        """Gives a function that returns once every node has gained the labels."""
        selector = ",".join(f"{key}%3D{value}" for key, value in labels.items())
        with contextlib.closing(Session(self.cluster)) as session:
            first = session.watch(NODES, f"labelSelector={selector}", METADATA_ONLY)

            def events() -> Iterator[dict[str, Any]]:
                yield from first
                # A busy server ends watches. One from version 0 begins with every node that already matches.
                while True:
                    yield from session.watch(NODES, f"labelSelector={selector}", METADATA_ONLY, version="0")

            def wait() -> None:
                missing, coming = set(self.nodes), events()
                while missing:
                    missing.discard(next(coming)["object"]["metadata"]["name"])

            yield wait

    def remove_labels(self) -> None:
        """Makes every node as it was created."""
        def renew(session: Session, name: str) -> None:
            metadata = json.loads(session.send("GET", f"{NODES}/{name}"))["metadata"]
            fresh = manifests.node(name)
            session.send("PATCH", f"{NODES}/{name}/status", {
                "metadata": {part: dict.fromkeys(metadata[part]) | fresh["metadata"][part]
                             for part in ("labels", "annotations")},
                "status": {"conditions": fresh["status"]["conditions"]}})

        for_each(self.cluster, self.nodes, renew)


def for_each(cluster: ControlPlane, items: Sequence[T], work: Callable[[Session, T], object], lanes: int = 8) -> None:
    def run(lane: int) -> None:
        with contextlib.closing(Session(cluster)) as session:
            for item in items[lane::lanes]:
                work(session, item)

    with ThreadPoolExecutor(lanes) as pool:
        list(pool.map(run, range(lanes)))


def timestamp() -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def install_kernel(machine: Machine, number: int, size: int) -> None:
    """A made-up configuration, which is the bulkiest feature by far."""
    draw = random.Random(number)
    words = ["".join(draw.choices("ABCDEFGHIKLMNOPRSTUVX0123", k=draw.randint(3, 7))) for _ in range(3000)]
    options = sorted("_".join([draw.choice(words[:150]), *draw.choices(words, k=2)]) for _ in range(size))
    write_atomically(machine.root / "proc/sys/kernel/osrelease", f"6.8.0-{number}-generic\n")
    write_atomically(machine.root / f"boot/config-6.8.0-{number}-generic",
                     "".join(f"CONFIG_{name}={draw.choice('ym')}\n" for name in options) + "CONFIG_NO_HZ=y\n")


def published_with(machine: Machine, kernel: int) -> tuple[str, str]:
    """The specs of a NodeReport and a NodeFeature, as text."""
    install_kernel(machine, kernel, KERNEL_OPTIONS)
    report = output_of(GPUMUSTER_NODE, "--once", "--node-name", "node-name", "--host-root", machine.root,
                       env=machine.env)
    feature = output_of(GPUMUSTER, "scan", "-o", "nodefeature", "--host-root", machine.root, env=machine.env)
    return json.dumps(json.loads(report)["spec"]), json.dumps(json.loads(feature)["spec"])


def card_of(node: str, slot: int) -> str:
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{node}.{slot}')}"


def add_node(session: Session, number: int, name: str, report: str, feature: str) -> None:
    uid = json.loads(session.send("POST", NODES, manifests.node(name)))["metadata"]["uid"]
    for slot in range(8):
        report = report.replace(f'"GPU-{slot}"', f'"{card_of(name, slot)}"')
    session.send("POST", REPORTS, {
        "apiVersion": "gpumuster.dev/v1alpha1", "kind": "NodeReport", "spec": json.loads(report),
        "metadata": {"name": name,
                     "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}]}})
    session.send("POST", LEASES, manifests.heartbeat(name, timestamp()))
    session.send("POST", features_in(), nfd_object(
        "NodeFeature", name, json.loads(feature.replace("node-name", name)), labels={f"{LISTS}node-name": name},
        annotations={f"{LISTS}worker.version": "v0.18.0"}))
    for place in range(manifests.PODS_PER_NODE):
        pods = manifests.pods_in(manifests.NAMESPACES[(number + place) % len(manifests.NAMESPACES)])
        pod = f"service-5d8f7c9b6-{number:05}-{place:02}"
        session.send("POST", pods, manifests.pod(pod, name, place < manifests.GPU_PODS_PER_NODE))
        if place < manifests.GPU_PODS_PER_NODE:
            session.send("PATCH", f"{pods}/{pod}/status", {"status": {"phase": "Running"}})


def fill(cluster: ControlPlane, size: int) -> Fleet:
    machine = Machine(cluster.directory / "machine").boot()
    write_atomically(machine.root / "etc/hostname", "node-name\n")
    specs = [published_with(machine, kernel) for kernel in range(KERNELS)]
    # The daemon's own is as large as Ubuntu's.
    install_kernel(machine, KERNELS, 10_000)

    install_nfd_crds(cluster)
    add_storage_class(cluster, "beta3")
    has_nvidia = [term("pci.device", vendor="10de")]
    add_rules(cluster, "gpus",
              {"name": "nvidia", "labels": {f"{PREFIX}has-nvidia": "true"}, "matchFeatures": has_nvidia})
    cluster.call("POST", f"{API}/namespaces/default/nodefeaturegroups", nfd_object(
        "NodeFeatureGroup", "gpus", {"featureGroupRules": [{"name": "nvidia", "matchFeatures": has_nvidia}]}))
    for name in manifests.NAMESPACES:
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    nodes = [f"gpu-{number:05}" for number in range(size)]
    for_each(cluster, range(size), lambda session, at: add_node(session, at, nodes[at], *specs[at % KERNELS]))
    return Fleet(cluster, nodes, machine)
