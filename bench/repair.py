"""How soon a failure cordons its node, and what comes of many failures at once."""

import contextlib
import json
import time
import uuid
from typing import Any, Callable, Iterator

from harness.control_plane import BUDGETS, REPORTS, Session
from harness.machine import Machine, address_of, xid
from harness.metrics import samples
from harness.objects import health_condition
from harness.program import GPUMUSTER, GPUMUSTER_NODE, Program, output_of
from harness.waiting import becomes, eventually

from .figures import Figure, latency_figures
from .fleet import METADATA_ONLY, NODES, Fleet, card_of

DAEMONS = 200


def start_daemon(fleet: Fleet, name: str, stack: contextlib.ExitStack) -> tuple[Machine, Program]:
    machine = Machine(fleet.cluster.directory / f"machine-{uuid.uuid4()}").boot()
    machine.describe_to_nvml(*(f"gpu {address_of(slot)} 2330 {card_of(name, slot)} 81559 ok NVIDIA H100 80GB HBM3"
                               for slot in range(8)))
    return machine, stack.enter_context(fleet.running(
        f"daemon-{name}", GPUMUSTER_NODE, "--node-name", name, "--host-root", machine.root, "--repair", "reboot",
        "--kubeconfig", fleet.cluster.kubeconfig, "--http-address", "127.0.0.1:0", env=machine.env))


def await_leading(fleet: Fleet, controller: Program, names: list[str]) -> None:
    eventually(lambda: controller.get("/readyz")[0] == 200, timeout=900)
    becomes(lambda: samples(controller.get("/metrics")[1], "gpumuster_leader"), {(): 1.0})
    eventually(lambda: all(health_condition(fleet.cluster, name).get("status") == "True" for name in names),
               timeout=300)


def cordon_milliseconds(fleet: Fleet, name: str, machine: Machine) -> float:
    """Leaves the node well and in service again."""
    with contextlib.closing(Session(fleet.cluster)) as session:
        events = session.watch(NODES, f"fieldSelector=metadata.name%3D{name}")
        started = time.perf_counter()
        machine.log(xid(0, 79))
        next(event for event in events if event["object"]["spec"].get("unschedulable"))
        milliseconds = (time.perf_counter() - started) * 1000
    fleet.cluster.call("PATCH", f"{NODES}/{name}", {"spec": {"unschedulable": None}})
    output_of(GPUMUSTER, "acknowledge", name, "--kubeconfig", fleet.cluster.kubeconfig)
    becomes(lambda: health_condition(fleet.cluster, name).get("status", ""), "True")
    eventually(lambda: not fleet.cluster.call("GET", f"{BUDGETS}/cluster")["spec"]["slots"])
    return milliseconds


def seconds_until_all(fleet: Fleet, machines: dict[str, Machine]) -> tuple[float, float]:
    """Until the last report is stored, and until the last condition is."""
    def await_all(events: Iterator[Any], shows: Callable[[Any], bool]) -> float:
        missing = set(machines)
        while missing:
            if shows(changed := next(events)["object"]):
                missing.discard(changed["metadata"]["name"])
        return time.perf_counter() - started

    with contextlib.closing(Session(fleet.cluster)) as first, contextlib.closing(Session(fleet.cluster)) as second:
        reports, nodes = first.watch(REPORTS, accept=METADATA_ONLY), second.watch(NODES)
        started = time.perf_counter()
        for machine in machines.values():
            machine.log(xid(1, 79))
        return (await_all(reports, lambda _: True),
                await_all(nodes, lambda node: "XID 79" in json.dumps(node["status"]["conditions"])))


def measure(fleet: Fleet) -> Iterator[Figure]:
    """It leaves nodes failed, so it comes last."""
    names = fleet.nodes[-min(DAEMONS, len(fleet.nodes) - 1):]
    with contextlib.ExitStack() as stack:
        machines = {}
        for name in names:
            machines[name], daemon = start_daemon(fleet, name, stack)
            daemon.wait_until_ready()
        with fleet.controller() as controller:
            await_leading(fleet, controller, names)
            yield from latency_figures("From an XID 79 line to the cordon",
                                       [cordon_milliseconds(fleet, *one) for one in machines.items()], 100)
            stored, written = seconds_until_all(fleet, machines)
            yield Figure(f"The floor: {len(names)} daemons that fail at once have stored their reports", stored, "s")
            yield Figure("All of those Nodes have the condition", written, "s", 2)
            eventually(lambda: samples(controller.get("/metrics")[1], "gpumuster_repair_stopped") == {(): 1.0})
            nodes = fleet.cluster.call("GET", NODES)["items"]
            yield Figure("Nodes that were cordoned before repair stopped",
                         sum(bool(node["spec"].get("unschedulable")) for node in nodes), "", 2)
            assert controller.stop() == 0
