"""Who is admitted without a token: only the server's own user and root, connecting directly."""

import json
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from harness.callers import IS_ROOT, curl
from harness.nginx import nginx
from harness.program import ANY_PORTS, GPUMUSTER, ROOT
from harness.waiting import eventually

FLEET = ROOT / "examples/fleet"
INSPECT = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
    "name": "inspect_gpu_pod", "arguments": {"namespace": "default", "pod_name": "trainer"}}})
OWNER, NEIGHBOUR = 61001, 61002
ADMITTED, REFUSED = (200, 200, True), (401, 401, False)
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can act as another user")


@pytest.fixture
def serve(cluster, gpu_pod, start):
    """With an administrator's kubeconfig, which may exec."""
    return lambda *flags: start(GPUMUSTER, "serve", "--kubeconfig", cluster.kubeconfig, *ANY_PORTS, *flags)


def outcome(address, *flags, **who):
    """The statuses of a view and of an exec, and whether the metrics name a pod."""
    eventually(lambda: "gpumuster_gpu_info{" in curl(f"http://{address}/metrics")[1])
    status, metrics = curl(f"http://{address}/metrics", *flags, **who)
    assert status == 200
    return (curl(f"http://{address}/api/v1/pods", *flags, **who)[0],
            curl(f"http://{address}/mcp", "--json", INSPECT, *flags, **who)[0], "gpumuster_pod_gpu_" in metrics)


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("settings", [
    "", "proxy_bind 127.0.0.6; proxy_http_version 1.1;",
    "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;"], ids=["default", "sidecar", "forwarding"])
def test_behind_nginx_that_runs_as_the_servers_user_a_token_is_needed(cluster, gpu_pod, serve, tmp_path, settings):
    server = serve()
    with nginx(tmp_path, server.http_address, settings) as proxy:
        assert (outcome(proxy), gpu_pod.commands) == (REFUSED, [])
        assert outcome(proxy, "--header", "Origin: https://fleet.example", token=cluster.token) == ADMITTED
        assert gpu_pod.commands
        assert [curl(f"http://{proxy}{path}")[0] for path in ("/", "/readyz", "/v1/inventory")] == [200] * 3
    assert outcome(server.http_address) == ADMITTED


def test_require_token_shuts_out_a_proxy_that_cannot_be_told_apart(cluster, gpu_pod, serve, tmp_path):
    server = serve("--require-token")
    with nginx(tmp_path, server.http_address, "proxy_http_version 1.1;") as proxy:
        assert (outcome(proxy), outcome(server.http_address), gpu_pod.commands) == (REFUSED, REFUSED, [])
        assert "--require-token" in curl(f"http://{proxy}/api/v1/pods")[1]
        assert outcome(proxy, token=cluster.token) == ADMITTED


def test_any_forwarding_header_takes_a_token_even_if_it_is_empty(serve):
    address = serve().http_address
    for header in ("Forwarded: for=127.0.0.1", "X-Forwarded-For;", "x-forwarded-proto: https", "X-Real-IP: 127.0.0.1",
                   "Via: 1.1 proxy", "X-Envoy-Attempt-Count: 1", "CF-Connecting-IP: ::1", "True-Client-IP: ::1"):
        assert outcome(address, "--header", header) == REFUSED, header


def test_another_sites_page_is_refused_even_where_a_proxy_adds_a_token(cluster, serve):
    address = serve().http_address
    page = ("--header", "Origin: http://localhost:9", "--header", "Sec-Fetch-Site: same-site")
    assert outcome(address, *page)[:2] == outcome(address, *page, token=cluster.token)[:2] == (403, 403)
    assert outcome(address, "--header", "Host: rebound.example") == (403, 403, False)


@needs_root
@pytest.mark.parametrize("listens, dialled", [
    ("127.0.0.1", "127.0.0.1"), ("127.0.0.2", "127.0.0.2"), ("[::1]", "[::1]"), ("127.0.0.1", "[::ffff:127.0.0.1]"),
    ("[::ffff:127.0.0.1]", "127.0.0.1")])
def test_of_the_machines_users_only_the_servers_own_and_root_need_no_token(start, listens, dialled):
    if "[" in listens + dialled and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        server = start("setpriv", f"--reuid={OWNER}", f"--regid={OWNER}", "--clear-groups",
                       shutil.copy(GPUMUSTER, directory), "serve", "--http-address", f"{listens}:0",
                       "--grpc-address", "127.0.0.1:0", "--from", shutil.copytree(FLEET, f"{directory}/fleet"))
        address = f"{dialled}:{server.http_address.rpartition(':')[2]}"
        assert [outcome(address, user=user) for user in (OWNER, 0, NEIGHBOUR)] == [ADMITTED, ADMITTED, REFUSED]


@needs_root
def test_a_socket_that_was_closed_before_its_request_is_read_is_not_taken_for_roots(gpu_pod, serve):
    server = serve()
    assert outcome(server.http_address, user=NEIGHBOUR) == REFUSED
    server.process.send_signal(signal.SIGSTOP)
    assert curl(f"http://{server.http_address}/mcp", "--json", INSPECT, "--max-time", "0.5", user=NEIGHBOUR)[0] == 0
    server.process.send_signal(signal.SIGCONT)
    assert outcome(server.http_address) == ADMITTED
    assert server.stop() == 0 and len(gpu_pod.commands) == 1
