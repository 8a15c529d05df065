"""A stand-in for the kubelet's pod-resources socket, on Google's own gRPC."""

import concurrent.futures
import os

import grpc

from harness.machine import write_atomically


def field(number, value):
    payload = value.encode() if isinstance(value, str) else value
    size, length = len(payload), b""
    while size > 0x7f:
        size, length = size >> 7, length + bytes([size & 0x7f | 0x80])
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


class PodResources:
    def __init__(self, machine):
        self._directory = machine.root / "var/lib/kubelet"
        (self._directory / "pod-resources").mkdir(parents=True, exist_ok=True)
        self._pods = {}
        self.answer = lambda context: b"".join(self._pods.values())
        call = grpc.unary_unary_rpc_method_handler(lambda request, context: self.answer(context))
        self._server = grpc.server(concurrent.futures.ThreadPoolExecutor(4),
                                   [grpc.method_handlers_generic_handler("v1.PodResourcesLister", {"List": call})])
        # The whole path may be too long for a socket.
        self._handle = os.open(self._directory / "pod-resources", os.O_RDONLY)
        self._server.add_insecure_port(f"unix:/proc/self/fd/{self._handle}/kubelet.sock")
        self._server.start()

    def give(self, pod, resource, ids):
        devices = field(1, resource) + b"".join(field(2, one) for one in ids)
        self._pods[pod] = field(1, field(1, pod) + field(2, "default") + field(3, field(1, "main") + field(2, devices)))
        write_atomically(self._directory / "device-plugins/kubelet_internal_checkpoint", "{}")

    def close(self):
        self._server.stop(0).wait()
        os.close(self._handle)
