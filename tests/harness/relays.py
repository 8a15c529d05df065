"""Servers on loopback that stand between a program and the API server, and misbehave on request."""

import contextlib
import http.client
import http.server
import json
import select
import socket
import ssl
import threading
from typing import Any, Callable, Optional

from .control_plane import ControlPlane


class TcpRelay:
    """Passes bytes to a port, after ending TLS if it is given a context."""

    def __init__(self, target_port: int, tls: Optional[ssl.SSLContext] = None):
        self._target_port = target_port
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.accepted = 0
        self.bytes_answered = 0
        self._silent_below: float = 0
        self._sockets: set[socket.socket] = set()
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def silence_open_connections(self) -> None:
        """They stay open and never carry another byte, as after a lost NAT entry. New ones work."""
        self._silent_below = self.accepted

    def silence_everything(self) -> None:
        self._silent_below = float("inf")

    def stall(self) -> None:
        """Holds all bytes back until resume()."""
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def cut_open_connections(self) -> None:
        for open_socket in list(self._sockets):
            with contextlib.suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
        self.cut_open_connections()
        self.resume()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client, self.accepted), daemon=True).start()
                self.accepted += 1

    def _serve(self, client: socket.socket, number: int) -> None:
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            client = held.enter_context(self._tls.wrap_socket(client, server_side=True) if self._tls else client)
            server = held.enter_context(socket.create_connection(("127.0.0.1", self._target_port)))
            peers = {client: server, server: client}
            self._sockets.update(peers)
            held.callback(self._sockets.difference_update, peers)
            while True:
                for source in select.select(list(peers), [], [])[0]:
                    data = source.recv(1 << 20)
                    self._flowing.wait()
                    if number < self._silent_below:
                        while client.recv(1 << 20):
                            pass
                        return
                    if not data:
                        return
                    self.bytes_answered += len(data) if source is server else 0
                    peers[source].sendall(data)


# A status code, headers and a JSON body.
Answer = tuple[int, dict[str, str], Any]


def refusal(code: int, reason: str, headers: Optional[dict[str, str]] = None) -> Answer:
    return code, headers or {}, {"kind": "Status", "status": "Failure", "code": code, "message": reason}


class HttpServer:
    """Answers each request with what `answer(method, path)` returns."""

    def __init__(self, answer: Callable[[str, str], Optional[Answer]]):
        self.answer = answer
        self.requests: list[str] = []
        outer = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                outer.requests.append(f"{self.command} {self.path}")
                with contextlib.suppress(OSError, http.client.HTTPException):
                    outer._handle(self)

            do_POST = do_PATCH = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _handle(self, request: http.server.BaseHTTPRequestHandler) -> None:
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        answer = self.answer(request.command, request.path)
        if answer is None:
            return self._pass_on(request, body)
        code, headers, document = answer
        request.send_response(code)
        for name, value in headers.items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(json.dumps(document).encode())

    def _pass_on(self, request: http.server.BaseHTTPRequestHandler, body: bytes) -> None:
        request.send_error(404)


class ApiRelay(HttpServer):
    """The real API server, as its administrator, for each request to which `answer` returns None."""

    def __init__(self, cluster: ControlPlane):
        self._cluster = cluster
        self.rewrite: Callable[[str], str] = lambda path: path
        super().__init__(lambda method, path: None)

    def _pass_on(self, request: http.server.BaseHTTPRequestHandler, body: bytes) -> None:
        with contextlib.closing(self._cluster.connect()) as upstream:
            upstream.request(request.command, self.rewrite(request.path), body, {
                "Authorization": f"Bearer {self._cluster.token}",
                **{name: request.headers[name] for name in ("Content-Type", "User-Agent") if name in request.headers},
            })
            reply = upstream.getresponse()
            request.send_response(reply.status)
            request.end_headers()
            while piece := reply.read1():
                request.wfile.write(piece)
