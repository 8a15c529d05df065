"""TLS on the HTTP port."""

import contextlib
import socket
import ssl

import pytest

from harness.callers import curl
from harness.machine import write_atomically
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, output_of, run
from harness.waiting import becomes, eventually

SERVE = (GPUMUSTER, "serve", *ANY_PORTS, "--from", ROOT / "examples/fleet")


def make_pair(directory, name):
    """A certificate for 127.0.0.1 that is its own authority, and its key."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    output_of("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-subj",
              f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    return certificate, key


@pytest.fixture
def server(start, tmp_path):
    certificate, key = make_pair(tmp_path, "served")
    program = start(*SERVE, "--tls-cert-file", certificate, "--tls-private-key-file", key)
    eventually(lambda: curl(f"https://{program.http_address}/api/v1/pods", "--cacert", certificate)[0] == 200)
    return program


def endpoint(server):
    return "127.0.0.1", int(server.http_address.rpartition(":")[2])


def test_it_serves_the_same_as_without_tls_and_nothing_in_clear(server, start, tmp_path):
    plain = start(*SERVE).wait_until_ready()
    trusting = ("--cacert", tmp_path / "served.crt")
    for path in ("/app.js", "/api/v1/pods", "/v1/inventory", "/healthz"):
        assert curl(f"https://{server.http_address}{path}", *trusting) == plain.get(path)
        assert server.get(path) == (400, "this port serves TLS; use https://\n")
    assert curl(f"https://{server.http_address}/metrics", *trusting) == plain.get("/metrics")
    chat = ROOT / "examples/sdl/chat.yaml"
    assert curl(f"https://{server.http_address}/api/v1/fit", *trusting, "--data-binary", f"@{chat}") == plain.post(
        "/api/v1/fit", chat.read_bytes())
    assert curl(f"https://{server.http_address}/api/v1/pods", *trusting, "--interface", "127.0.0.6")[0] == 401

    context = ssl.create_default_context(cafile=tmp_path / "served.crt")
    with context.wrap_socket(socket.create_connection(endpoint(server), 20), server_hostname="127.0.0.1",
                             suppress_ragged_eofs=False) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert link.makefile("rb").read().count(b"200 OK") == 2


def test_changed_files_are_loaded_and_a_bad_pair_leaves_the_last_good_one(server, tmp_path):
    def served():
        return ssl.get_server_certificate(endpoint(server))

    first = served()
    certificate, key = make_pair(tmp_path, "renewed")
    write_atomically(tmp_path / "served.crt", certificate.read_text())
    server.wait_for_log("cannot be used together.*the last good certificate stays")
    assert served() == first
    (tmp_path / "served.key").unlink()
    server.wait_for_log("served.key.*No such file")
    assert served() == first

    # As the kubelet renews a Secret: by a link.
    (tmp_path / "served.key").symlink_to(key)
    becomes(served, certificate.read_text())


def test_stalled_and_broken_handshakes_hold_up_nobody(server, tmp_path):
    with contextlib.ExitStack() as links:
        for number in range(600):
            link = links.enter_context(socket.create_connection(endpoint(server), 20))
            link.sendall([b"", b"\x16\x03\x01\x02\x00\x01", b"\x16" + b"\xff" * 40][number % 3])
        assert curl(f"https://{server.http_address}/readyz", "--cacert", tmp_path / "served.crt") == (200, "ok\n")
        assert server.stop() == 0


def test_it_does_not_start_without_a_usable_pair(tmp_path):
    certificate, key = make_pair(tmp_path, "one")
    for flags, complaint in [
            (("--tls-cert-file", certificate), "--tls-private-key-file"),
            (("--tls-private-key-file", key), "--tls-cert-file"),
            (("--tls-cert-file", "", "--tls-private-key-file", ""), "names no file"),
            (("--tls-cert-file", tmp_path / "none", "--tls-private-key-file", key), "No such file"),
            (("--tls-cert-file", key, "--tls-private-key-file", key), "not in PEM format"),
            (("--tls-cert-file", certificate, "--tls-private-key-file", make_pair(tmp_path, "other")[1]), "together")]:
        result = run(*SERVE, *flags)
        assert result.returncode == 2 and complaint in result.stderr, result.stderr
