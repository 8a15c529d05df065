"""A stand-in for a kubelet's exec endpoint, to which the real API server passes WebSockets."""

import base64
import hashlib
import http.server
import json
import ssl
import struct
import threading
import urllib.parse
from typing import Callable

from .control_plane import ControlPlane

BINARY, CONTINUATION, CLOSE, PING = 2, 0, 8, 9
# What a command printed and its exit status. With None for that, the connection is cut before the status; text is
# the runtime's reason for not running it.
Outcome = tuple[str, str, int | str | None]


def frame(opcode: int, payload: bytes, final: bool = True) -> bytes:
    size = bytes([len(payload)]) if len(payload) < 126 else struct.pack("!BQ", 127, len(payload)) \
        if len(payload) > 0xffff else struct.pack("!BH", 126, len(payload))
    return bytes([opcode | (0x80 if final else 0)]) + size + payload


def frames_of(outcome: Outcome) -> bytes:
    """With an empty first message, a ping and fragments, all of which a client must take."""
    output, errors, code = outcome
    half = len(output) // 2
    sent = (frame(BINARY, b"\x01") + frame(BINARY, b"\x01" + output[:half].encode(), final=False) + frame(PING, b"")
            + frame(CONTINUATION, output[half:].encode()) + frame(BINARY, b"\x02" + errors.encode()))
    if code is None:
        return sent
    status = json.dumps({"status": "Success"} if code == 0 else {
        "status": "Failure", "reason": "InternalError", "message": code} if isinstance(code, str) else {
        "status": "Failure", "reason": "NonZeroExitCode", "message": "command terminated with non-zero exit code",
        "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]}}).encode()
    return sent + frame(BINARY, b"\x03" + status[:9]) + frame(BINARY, b"\x03" + status[9:]) + frame(CLOSE, b"\x03\xe8")


class Kubelet:
    def __init__(self, cluster: ControlPlane, node: str, execute: Callable[[str, list[str]], Outcome]):
        """`execute` gets NAMESPACE/POD/CONTAINER and the command."""
        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            timeout = 30

            def do_GET(self) -> None:
                url = urllib.parse.urlsplit(self.path)
                outcome = execute(url.path.removeprefix("/exec/"), urllib.parse.parse_qs(url.query)["command"])
                key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
                self.send_response(101)
                self.send_header("Upgrade", "websocket")
                self.send_header("Connection", "Upgrade")
                self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
                self.send_header("Sec-WebSocket-Protocol", self.headers["Sec-WebSocket-Protocol"])
                self.end_headers()
                self.wfile.write(frames_of(outcome))
                # The client's pong, and then its close. Closing with those unread would reset the connection.
                self.rfile.read(6 if outcome[2] is None else 14)
                self.close_connection = True

            def log_message(self, *_: object) -> None:
                pass

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cluster.directory / "server.crt", cluster.directory / "server.key")
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        cluster.call("PATCH", f"/api/v1/nodes/{node}/status", {"status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_port}}}})

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
