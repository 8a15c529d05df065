"""Who gets the metrics that name a namespace or a pod."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.callers import curl
from harness.gpu_pod import token_with
from harness.metrics import samples, scrape_token
from harness.objects import add_node, add_pod
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, run
from harness.relays import refusal
from harness.waiting import becomes, eventually

GAUGE = "gpumuster_pod_series_withheld"
NAMES_TENANT = re.compile(r'(?i)(namespace|pod|podname)="[^"]')


def scrape(server, token=""):
    """As a caller that is not admitted without a token."""
    status, text = curl(f"http://{server.http_address}/metrics", "--interface", "127.0.0.6", token=token)
    assert status == 200
    return text


def withheld(text):
    return {reason for reason, value in samples(text, GAUGE, "reason").items() if value}


def series(text):
    return {line for line in text.splitlines() if not line.startswith(("#", GAUGE))}


@pytest.fixture
def tenant(cluster):
    """A pod that holds a card, one that waits, and one with a finding."""
    add_node(cluster, "gpu-1")
    add_pod(cluster, "secret-job", "gpu-1", {"nvidia.com/gpu": "1"})
    add_pod(cluster, "secret-wait", "", {"nvidia.com/gpu": "9"})
    add_pod(cluster, "secret-share", "gpu-1", {"volcano.sh/vgpu-number": "1"},
            annotations={"volcano.sh/vgpu-ids-new": "x"})


@pytest.fixture
def serve(tenant, start, kubeconfig):
    def start_one(*flags, **entry):
        server = start(GPUMUSTER, "serve", *ANY_PORTS, "--kubeconfig", kubeconfig("controller", **entry), *flags)
        eventually(lambda: "secret-job" in server.get("/metrics")[1])
        return server

    return start_one


@pytest.mark.parametrize("example", ["fleet", "shared-gpus.yaml"])
def test_a_stranger_gets_exactly_the_series_that_name_no_namespace_or_pod(start, example):
    server = start(GPUMUSTER, "serve", *ANY_PORTS, "--from", ROOT / "examples" / example).wait_until_ready()
    whole, rest = server.get("/metrics")[1], scrape(server)
    assert (withheld(whole), withheld(rest)) == (set(), {"no-token"})
    assert series(rest) == {line for line in series(whole) if not NAMES_TENANT.search(line)} != series(whole)
    check = run("promtool", "check", "metrics", stdin=rest)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_another_tools_series_are_as_open_as_that_tools(start):
    server = start(GPUMUSTER, "serve", *ANY_PORTS, "--from", ROOT / "examples/shared-gpus.yaml",
                   "--compat-metrics", "volcano,hami,hami-legacy").wait_until_ready()
    named = [{line for line in series(text) if NAMES_TENANT.search(line)}
             for text in (server.get("/metrics")[1], scrape(server))]
    assert named[1] and named[1] == {line for line in named[0] if not line.startswith("gpumuster_")}


def test_a_token_must_be_allowed_to_get_metrics_or_to_read_the_fleet(cluster, serve):
    server = serve()
    for token, reason in (("", "no-token"), ("not-a-token", "denied"), (token_with(cluster, "nobody"), "denied")):
        text = scrape(server, token)
        assert withheld(text) == {reason} and "gpumuster_gpu_info{" in text
        assert "secret" not in text and '"default"' not in text
    scraper = scrape_token(cluster)
    for token in (scraper, token_with(cluster, "reader", "gpumuster-read")):
        becomes(lambda: withheld(scrape(server, token)), set())
        text = scrape(server, token)
        assert samples(text, "gpumuster_pod_gpu_allocated_ratio", "pod")["secret-job"] == 1
        assert samples(text, "gpumuster_pending_pods", "namespace") == {"default": 1}
        assert "secret-share" in samples(text, "gpumuster_ledger_findings", "pod")
    assert curl(f"http://{server.http_address}/api/v1/pods", token=scraper)[0] == 403


def test_public_metrics_opens_them_and_nothing_else(serve):
    server = serve("--public-metrics")
    for token in ("", "not-a-token"):
        text = scrape(server, token)
        assert "secret-job" in text and withheld(text) == set()
    assert curl(f"http://{server.http_address}/api/v1/pods", "--interface", "127.0.0.6")[0] == 401


def test_reviews_that_fail_or_hang_mean_no_and_still_every_scrape_is_answered(cluster, serve, api_relay):
    server = serve(server=api_relay.url)
    assert withheld(scrape(server, cluster.token)) == set()
    for review in ("tokenreviews", "subjectaccessreviews"):
        api_relay.answer = lambda method, path: refusal(500, "broken") if review in path else None
        text = scrape(server, cluster.token)
        assert withheld(text) == {"review-failed"} and "secret" not in text

    entered, released = threading.Event(), threading.Event()

    def hang(method, path):
        if "reviews" in path:
            entered.set()
            released.wait(60)

    api_relay.answer = hang
    # More than may wait for reviews.
    with ThreadPoolExecutor(50) as pool:
        try:
            waiting = [pool.submit(scrape, server, cluster.token) for _ in range(50)]
            assert entered.wait(30)
            assert withheld(scrape(server)) == {"no-token"} and not all(one.done() for one in waiting)
            assert [withheld(one.result()) for one in waiting] == [{"review-failed"}] * 50
        finally:
            released.set()
