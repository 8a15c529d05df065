"""The ways in which a kubeconfig can say how to reach a cluster, and what is said when it is wrong."""

import base64
import json
import os
import pty
import socket
import ssl
import subprocess
import sys

import pytest

from harness.machine import write_atomically
from harness.objects import add_node, h100_labels
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, isolated_environment, output_of, run
from harness.relays import TcpRelay, refusal
from harness.waiting import becomes, eventually, free_port

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture(autouse=True)
def one_node(cluster):
    add_node(cluster, "gpu-1")


@pytest.fixture
def config(cluster, tmp_path):
    return lambda user=None, **entry: cluster.write_kubeconfig(
        tmp_path / "kubeconfig", user, {key.replace("_", "-"): value for key, value in entry.items()})


def node_names(*flags, env=None):
    return [node["name"] for node in json.loads(output_of(GPUMUSTER, "nodes", "-o", "json", *flags, env=env))["nodes"]]


def assert_fails(kubeconfig, status, *words, flags=()):
    result = run(GPUMUSTER, "status", "--kubeconfig", kubeconfig, *flags)
    assert (result.returncode, result.stdout) == (status, "")
    assert len(result.stderr.splitlines()) == 1
    assert all(word in result.stderr for word in words), result.stderr
    return result.stderr


def plugin(directory, body):
    """An exec entry for a Python script that may set `status`, and counts its runs."""
    script = directory / "plugin"
    script.write_text(f"""#!{sys.executable}
import json, os, pathlib, sys
runs = pathlib.Path(sys.argv[1])
runs.write_text((runs.read_text() if runs.exists() else "") + "x")
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
{body}
print(json.dumps({{"apiVersion": info["apiVersion"], "kind": "ExecCredential", "status": status}}))
""")
    script.chmod(0o755)
    return {"apiVersion": EXEC_VERSION, "command": "./plugin", "args": [str(directory / "runs")]}


def revoke_token_of(cluster, account):
    """Recreating a service account invalidates its tokens."""
    accounts = "/api/v1/namespaces/default/serviceaccounts"
    cluster.send("DELETE", f"{accounts}/{account}")
    cluster.call("POST", accounts, {"metadata": {"name": account}})
    cluster.send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
        "metadata": {"name": account},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "gpumuster-read"},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "default"}]})


def test_kubeconfigs_merge_with_the_first_file_winning(cluster, tmp_path):
    (tmp_path / "first").write_text(
        "current-context: mine\ncontexts: [{name: mine, context: {cluster: test, user: tester}}]\n"
        "users: [{name: tester, user: {tokenFile: token}}]\n")
    (tmp_path / "token").write_text(f"{cluster.token}\n")
    second = cluster.write_kubeconfig(tmp_path / "second", {"token": "shadowed"})
    assert node_names(env={"KUBECONFIG": f"{tmp_path}/absent:{tmp_path}/first:{second}"}) == ["gpu-1"]


def test_a_client_certificate_works_as_files_and_inline(cluster, config):
    stem = cluster.issue_certificate("client", "/O=system:masters/CN=operator")
    files = {"client-certificate": f"{stem}.crt", "client-key": f"{stem}.key"}
    assert node_names("--kubeconfig", config(files)) == ["gpu-1"]

    def encoded(path):
        with open(path, "rb") as file:
            return base64.b64encode(file.read()).decode()

    inline = config({f"{key}-data": encoded(path) for key, path in files.items()},
                    certificate_authority=None, certificate_authority_data=encoded(cluster.authority))
    assert node_names("--kubeconfig", inline) == ["gpu-1"]


def test_the_servers_name_is_verified_unless_told_otherwise(cluster, config):
    by_name = f"https://localhost:{cluster.port}"
    assert_fails(config(server=by_name), 3, "hostname mismatch", "tls-server-name")
    assert node_names("--kubeconfig", config(server=by_name, tls_server_name="api.test")) == ["gpu-1"]
    assert_fails(config(certificate_authority=None), 3, "cannot be trusted", "certificate-authority")
    assert node_names("--kubeconfig", config(certificate_authority=None, insecure_skip_tls_verify=True)) == ["gpu-1"]


def test_a_plugin_gets_its_arguments_environment_and_cluster_and_runs_once(cluster, config, tmp_path):
    entry = plugin(tmp_path, f"assert info['spec']['cluster']['server'].endswith(':{cluster.port}')\n"
                             "status = {'token': os.environ['SECRET']}")
    entry |= {"env": [{"name": "SECRET", "value": cluster.token}], "provideClusterInfo": True}
    assert node_names("--kubeconfig", config({"exec": entry})) == ["gpu-1"]
    assert (tmp_path / "runs").read_text() == "x"


def test_a_plugin_may_give_a_certificate_and_runs_again_when_it_expires(cluster, config, tmp_path):
    stem = cluster.issue_certificate("plugin", "/O=system:masters/CN=operator")
    entry = plugin(tmp_path, f"status = {{'clientCertificateData': open('{stem}.crt').read(), 'clientKeyData': "
                             f"open('{stem}.key').read(), 'expirationTimestamp': '2020-01-01T00:00:00Z'}}")
    assert node_names("--kubeconfig", config({"exec": entry})) == ["gpu-1"]
    assert len((tmp_path / "runs").read_text()) > 1


def test_a_plugin_runs_again_when_its_token_is_rejected(cluster, config, tmp_path):
    entry = plugin(tmp_path, f"status = {{'token': 'revoked' if runs.read_text() == 'x' else '{cluster.token}'}}")
    assert node_names("--kubeconfig", config({"exec": entry})) == ["gpu-1"]
    assert (tmp_path / "runs").read_text() == "xx"


def test_a_plugin_that_fails_or_is_missing_is_named(config, tmp_path):
    assert_fails(config({"exec": plugin(tmp_path, "sys.exit('please log in')")}), 3, "status 1: please log in")
    missing = {"apiVersion": EXEC_VERSION, "command": "no-such-login-tool", "installHint": "Install\nthe SDK"}
    assert_fails(config({"exec": missing}), 3, "no-such-login-tool", "Install the SDK")


def test_a_rotated_token_file_is_picked_up_by_a_running_server(cluster, config, start, tmp_path):
    revoke_token_of(cluster, "rotating")
    write_atomically(tmp_path / "token", cluster.account_token("default", "rotating"))
    server = start(GPUMUSTER, "serve", "--kubeconfig", config({"tokenFile": "token"}), "--max-api-silence", "3s",
                   *ANY_PORTS).wait_until_ready()
    revoke_token_of(cluster, "rotating")
    eventually(lambda: "401 Unauthorized" in server.get("/readyz")[1])
    write_atomically(tmp_path / "token", cluster.account_token("default", "rotating"))
    server.wait_until_ready()


def test_in_cluster_configuration(cluster, machine, start, tmp_path):
    if run("unshare", "--map-root-user", "--mount", "true").returncode != 0:
        pytest.skip("this system does not let the test mount a service account")
    account = tmp_path / "run/secrets/kubernetes.io/serviceaccount"
    write_atomically(account / "token", cluster.users["node"]["token"])
    write_atomically(account / "ca.crt", cluster.authority.read_text())
    write_atomically(account / "namespace", "gpumuster")
    start("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"',
          tmp_path / "run", GPUMUSTER_NODE, "--host-root", machine.root,
          env={"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.port, "NODE_NAME": "gpu-1"})
    eventually(lambda: cluster.call(
        "GET", "/apis/coordination.k8s.io/v1/namespaces/gpumuster/leases/gpumuster-node-gpu-1"))


def wait_for_port(port):
    eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)


def test_http_and_https_proxies(cluster, config, start, tmp_path):
    port = free_port()
    (tmp_path / "tinyproxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth me secret\n")
    start("tinyproxy", "-d", "-c", tmp_path / "tinyproxy.conf")
    wait_for_port(port)
    assert node_names("--kubeconfig", config(proxy_url=f"http://me:secret@127.0.0.1:{port}")) == ["gpu-1"]
    assert "wrong" not in assert_fails(config(proxy_url=f"http://me:wrong@127.0.0.1:{port}"), 3, "proxy", "401")

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.directory / "server.crt", cluster.directory / "server.key")
    front = TcpRelay(port, tls)
    try:
        secure = config(proxy_url=f"https://me:secret@127.0.0.1:{front.port}")
        assert node_names("--kubeconfig", secure, env={"SSL_CERT_FILE": cluster.authority}) == ["gpu-1"]
        assert front.accepted > 0
    finally:
        front.close()


def test_a_socks_proxy(config, start):
    port = free_port()
    start("microsocks", "-i", "127.0.0.1", "-p", port, "-u", "me", "-P", "p@ss")
    wait_for_port(port)
    assert node_names("--kubeconfig", config(proxy_url=f"socks5://me:p%40ss@127.0.0.1:{port}")) == ["gpu-1"]
    assert_fails(config(proxy_url=f"socks5://me:wrong@127.0.0.1:{port}"), 3, "refused the user name and password")


def test_a_path_prefix_is_kept_and_throttling_is_waited_out(config, api_relay):
    refusals = [refusal(429, "slow down", {"Retry-After": "1"})]
    api_relay.answer = lambda method, path: refusals.pop() if refusals else None
    api_relay.rewrite = lambda path: path.removeprefix("/k8s/clusters/c-1")
    assert node_names("--kubeconfig", config(server=f"{api_relay.url}/k8s/clusters/c-1/")) == ["gpu-1"]
    assert all(request.startswith("GET /k8s/clusters/c-1/api") for request in api_relay.requests)


def test_a_long_list_is_paged_and_shows_progress_on_a_terminal(cluster):
    for number in range(520):
        add_node(cluster, f"filler-{number}", labels={f"label-{i}": "v" * 60 for i in range(5)})
    reader, terminal = pty.openpty()
    result = subprocess.run([GPUMUSTER, "status", "-o", "json", "--kubeconfig", cluster.kubeconfig],
                            stdout=subprocess.PIPE, stderr=terminal, env=isolated_environment(), check=True)
    assert json.loads(result.stdout)["nodes"]["total"] == 521
    os.close(terminal)
    assert b"Reading nodes: 500" in os.read(reader, 4096)
    os.close(reader)


def test_gzip_is_asked_for_on_loopback_only_if_the_kubeconfig_says_so(cluster, config, tcp_relay):
    def bytes_read(**entry):
        before = tcp_relay.bytes_answered
        through_relay = config(server=f"https://127.0.0.1:{tcp_relay.port}", **entry)
        assert node_names("--kubeconfig", through_relay) == ["bulky", "gpu-1"]
        return tcp_relay.bytes_answered - before

    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "bulky", "annotations": {"filler": "x" * 200_000}}})
    assert bytes_read(disable_compression=False) < 100_000 < bytes_read()


def test_a_wrong_kubeconfig_exits_with_2(config, tmp_path):
    assert_fails(tmp_path / "absent", 2, "absent", "No such file")
    (tmp_path / "broken").write_text("clusters:\n- name: 'unclosed\n")
    assert_fails(tmp_path / "broken", 2, "broken", "line 3")
    assert_fails(config(), 2, "no context 'prod'", "choose one of: test", flags=["--context", "prod"])
    assert_fails(config(certificate_authority="gone.crt"), 2, "gone.crt")


def test_a_cluster_that_cannot_be_read_exits_with_3(cluster, config):
    assert_fails(config(server=f"https://127.0.0.1:{free_port()}"), 3, "cannot reach", "Connection refused")
    assert "hunter2" not in assert_fails(config({"token": "hunter2"}), 3, "401", "expired", "user 'tester'")
    assert_fails(config(cluster.users["node"]), 3, "permission is missing", '"pods"', "deploy/rbac.yaml")
    assert_fails(config({"token": cluster.token, "as": "intern"}), 3, "permission is missing", '"intern"')


def test_the_daemons_wait_for_a_wrong_kubeconfig_to_be_corrected(cluster, machine, start, tmp_path):
    path = tmp_path / "kubeconfig"
    programs = [start(GPUMUSTER, "controller", "--labels", "akash", "--kubeconfig", path, *ANY_PORTS),
                start(GPUMUSTER_NODE, "--node-name", "gpu-1", "--host-root", machine.root, "--kubeconfig", path)]
    for program in programs:
        program.wait_for_log("No such file")
    cluster.write_kubeconfig(tmp_path / "draft", {"token": "expired"}).replace(path)
    for program in programs:
        program.wait_for_log("401 Unauthorized")
    cluster.write_kubeconfig(tmp_path / "draft").replace(path)
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    for program in programs:
        assert (program.log.count("kubeconfig: No such file"), program.log.count("401 Unauthorized")) == (1, 1)
