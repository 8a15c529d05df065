"""Requests at a steady rate, from a process of their own so that they delay no measurement."""

import contextlib
import itertools
import multiprocessing
import socket
import time
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event
from typing import Callable, Iterator, cast

from harness.control_plane import Session

from . import manifests
from .fleet import LEASES, Fleet, for_each, timestamp

LANES = 8


def send_steadily(fleet: Fleet, per_second: float, send: Callable[[Session, int, int], object],
                  sent: "Synchronized[int]", stop: Event) -> None:
    started = time.monotonic()

    def run_lane(session: Session, lane: int) -> None:
        for turn in itertools.count():
            time.sleep(max(started + (turn * LANES + lane) / per_second - time.monotonic(), 0))
            # Requests come in pairs, of which the second may undo the first.
            if turn % 2 == 0 and stop.is_set():
                return
            send(session, lane, turn)
            with sent.get_lock():
                sent.value += 1

    for_each(fleet.cluster, range(LANES), run_lane, LANES)


@contextlib.contextmanager
def steadily(fleet: Fleet, per_second: float,
             send: Callable[[Session, int, int], object]) -> Iterator[Callable[[], int]]:
    """Repeats `send(session, lane, turn)`. Gives a function that says how many have been answered."""
    forking = multiprocessing.get_context("fork")
    sent, stop = cast("Synchronized[int]", forking.Value("q", 0)), forking.Event()
    process = forking.Process(target=send_steadily, args=(fleet, per_second, send, sent, stop))
    process.start()
    try:
        yield lambda: sent.value
    finally:
        stop.set()
        process.join()
    assert process.exitcode == 0, "the requests in the background failed"


def serve_plainly(listener: socket.socket, body: bytes) -> None:
    client, _ = listener.accept()
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body
    while client.recv(1 << 16):
        client.sendall(reply)


@contextlib.contextmanager
def plain_server(body: bytes) -> Iterator[str]:
    """Answers each request of one client with the body. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("fork").Process(target=serve_plainly, args=(listener, body))
        process.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()
            process.join()


def pod_changes(fleet: Fleet, per_second: float) -> contextlib.AbstractContextManager[Callable[[], int]]:
    """Pods that hold a GPU come and go, all over the fleet."""
    def change(session: Session, lane: int, turn: int) -> None:
        pods = manifests.pods_in(manifests.NAMESPACES[lane])
        if turn % 2 == 0:
            node = fleet.nodes[(turn // 2 * LANES + lane) * 7919 % len(fleet.nodes)]
            session.send("POST", pods, manifests.pod(f"passing-{turn // 2}", node, True))
        else:
            session.send("DELETE", f"{pods}/passing-{turn // 2}", {"gracePeriodSeconds": 0})

    return steadily(fleet, per_second, change)


def heartbeats(fleet: Fleet) -> contextlib.AbstractContextManager[Callable[[], int]]:
    """Each node's once a minute, as its daemon would renew it."""
    def renew(session: Session, lane: int, turn: int) -> None:
        node = fleet.nodes[1 + (turn * LANES + lane) % (len(fleet.nodes) - 1)]
        session.send("PATCH", f"{LEASES}/gpumuster-node-{node}", {"spec": {"renewTime": timestamp()}})

    return steadily(fleet, len(fleet.nodes) / 60, renew)
