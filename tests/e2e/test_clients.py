"""Slow, stuck and very many clients: none may delay labelling, or grow the controller without bound."""

import contextlib
import http.client
import resource
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import grpc
import pytest
from capped import MIB

from harness.objects import H100, add_node, h100_labels
from harness.waiting import becomes, eventually

CLUSTER_RPC = "/akash.inventory.v1.ClusterRPC"
DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
END_STREAM, END_HEADERS = 1, 4
INITIAL_WINDOW_SIZE = 4


@pytest.fixture
def connect():
    """Opens a connection that takes in little, sends it some bytes, and leaves it open until the test ends."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with contextlib.ExitStack() as held:
        def open_one(address, sent=b"", source="127.0.0.1"):
            host, port = address.split(":")
            connection = held.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.settimeout(60)
            connection.bind((source, 0))
            connection.connect((host, int(port)))
            with contextlib.suppress(ConnectionError):
                connection.sendall(sent)
            return connection

        yield open_one
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def channel(controller):
    with contextlib.ExitStack() as held:
        yield lambda: held.enter_context(grpc.insecure_channel(controller.grpc_address, [
            ("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]))


def assert_it_works(cluster, controller):
    cluster.set_labels("gpu-1", {H100: None})
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8), timeout=10)
    assert "gpu-1" in controller.inventory()


def wait_until_closed(connection):
    """Fails with the connection's timeout."""
    with contextlib.suppress(ConnectionError):
        while connection.recv(1 << 16):
            pass


def frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def frames_from(connection):
    """The kind, stream and payload of each frame that arrives."""
    reader = connection.makefile("rb")
    while head := reader.read(9):
        kind, _, stream = struct.unpack(">BBI", head[3:])
        yield kind, stream, reader.read(int.from_bytes(head[:3], "big"))


def stuck_calls(method, count):
    """An HTTP/2 client that makes calls, and gives the server no window to answer in."""
    fields = {":method": "POST", ":scheme": "http", ":path": f"{CLUSTER_RPC}/{method}", ":authority": "localhost",
              "content-type": "application/grpc", "te": "trailers"}
    block = b"".join(b"\0" + b"".join(bytes([len(text)]) + text.encode() for text in field) for field in fields.items())
    calls = (frame(HEADERS, END_HEADERS, stream, block) + frame(DATA, END_STREAM, stream, bytes(5))
             for stream in range(1, 2 * count, 2))
    return (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, 0))
            + b"".join(calls))


def test_the_idlest_of_512_http_connections_makes_room_for_the_next(cluster, controller, connect):
    before, address = controller.descriptors(), controller.http_address
    first, second, *_ = [connect(address, b"GET /healthz HTTP/1.1\r\nX-Slow: ") for _ in range(513)]
    wait_until_closed(first)
    second.sendall(b"done\r\n\r\n")
    assert second.recv(12) == b"HTTP/1.1 200"
    for _ in range(2000):
        connect(address, b"GET /")
    assert_it_works(cluster, controller)
    assert controller.descriptors() < before + 520


def test_unfinished_request_bodies_hold_a_bounded_memory(cluster, controller, connect):
    before, address = controller.peak_mebibytes(), controller.http_address
    request = f"POST /api/v1/fit HTTP/1.1\r\nContent-Length: {MIB}\r\n\r\n".encode() + bytes(MIB - 1)
    first, *_ = [connect(address, request) for _ in range(400)]
    wait_until_closed(first)
    assert_it_works(cluster, controller)
    assert controller.peak_mebibytes() < before + 128 + 32


def test_scrapers_that_never_read_delay_nothing(cluster, controller, connect):
    before, address = controller.peak_mebibytes(), controller.http_address
    for number in range(300):
        route = ("/metrics", "/api/v1/gpus", "/v1/inventory")[number % 3]
        connect(address, f"GET {route} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 50)
    eventually(lambda: assert_it_works(cluster, controller) is None)
    assert controller.peak_mebibytes() < before + 32


def test_the_35th_request_in_one_lane_gets_503_and_other_lanes_carry_on(cluster, daemon, start_controller, api_relay):
    released = threading.Event()

    def hold_back_reviews(method, path):
        if "tokenreviews" in path:
            released.wait(60)

    api_relay.answer = hold_back_reviews
    controller = start_controller(server=api_relay.url).wait_until_ready()

    def ask(number):
        with contextlib.closing(http.client.HTTPConnection(controller.http_address)) as connection:
            connection.request("GET", "/api/v1/status", headers={"Authorization": f"Bearer token-{number}"})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    with ThreadPoolExecutor(35) as pool:
        answers = as_completed([pool.submit(ask, number) for number in range(35)])
        assert next(answers).result() == (503, "too many such requests are waiting; try again\n")
        assert_it_works(cluster, controller)
        released.set()
        assert [answer.result()[0] for answer in answers] == [401] * 34


def test_the_257th_stream_is_refused_until_another_ends(channel):
    def subscribe(through):
        stream = through.unary_stream(f"{CLUSTER_RPC}/StreamCluster")(b"", timeout=120)
        assert b"gpu-1" in next(stream)
        return stream

    def is_admitted():
        try:
            return subscribe(spare)
        except grpc.RpcError as refusal:
            assert refusal.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            return False

    *full, spare = [channel() for _ in range(5)]
    streams = [subscribe(through) for through in full for _ in range(64)]
    assert not is_admitted()
    streams[0].cancel()
    eventually(is_admitted)


def test_stuck_streams_hold_back_no_other_stream(cluster, controller, connect, channel):
    before = controller.peak_mebibytes()
    for _ in range(2):
        connect(controller.grpc_address, stuck_calls("StreamCluster", 100))
    stream = channel().unary_stream(f"{CLUSTER_RPC}/StreamCluster")(b"", timeout=120)
    for number in range(10):
        add_node(cluster, f"added-{number}")
        assert any(f"added-{number}".encode() in message for message in stream)
    assert_it_works(cluster, controller)
    assert controller.peak_mebibytes() < before + 16


def test_one_clients_unread_replies_cancel_no_other_clients_reply(controller, connect):
    def answered(calls):
        connection = connect(controller.grpc_address, stuck_calls("QueryCluster", calls))
        frames, waiting = frames_from(connection), set(range(1, 2 * calls, 2))
        while waiting:
            waiting.discard(next(frames)[1])
        return connection, frames

    slow, frames = answered(1)
    flood = [answered(60) for _ in range(5)]
    slow.sendall(frame(WINDOW_UPDATE, 0, 1, struct.pack(">I", 60_000)))
    kind, _, payload = next(one for one in frames if one[1] == 1)
    assert kind == DATA and b"gpu-1" in payload
    assert next(kind for kind, stream, _ in flood[0][1] if stream) != DATA, "the flood has lost a reply"


def test_the_65th_grpc_connection_ends_the_idlest_of_the_host_that_has_most(cluster, controller, connect, channel):
    before = controller.descriptors()
    stream = channel().unary_stream(f"{CLUSTER_RPC}/StreamCluster")(b"", timeout=120)
    assert b"gpu-1" in next(stream)
    flood = [connect(controller.grpc_address, stuck_calls("QueryCluster", 0), "127.0.0.2") for _ in range(200)]
    for connection in flood[:10]:
        wait_until_closed(connection)
    add_node(cluster, "added")
    assert any(b"added" in message for message in stream)

    for connection in flood:
        connection.close()
    eventually(lambda: controller.descriptors() < before + 10)


@pytest.mark.parametrize("connections, calls", [(300, 100), (4000, 0)])
def test_very_many_grpc_clients_hold_bounded_memory_and_descriptors(cluster, controller, connect, channel, connections,
                                                                    calls):
    memory, descriptors, address = controller.peak_mebibytes(), controller.descriptors(), controller.grpc_address
    for _ in range(connections):
        connect(address, stuck_calls("QueryCluster", calls))
    assert b"gpu-1" in channel().unary_unary(f"{CLUSTER_RPC}/QueryCluster")(b"", timeout=60, wait_for_ready=True)
    assert_it_works(cluster, controller)
    assert controller.peak_mebibytes() < memory + 128
    assert controller.descriptors() < descriptors + 200
