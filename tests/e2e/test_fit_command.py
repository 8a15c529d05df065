"""`fit` and `sdl` as commands, and POST /api/v1/fit."""

import concurrent.futures
import gzip
import json
import random

import pytest

from harness.program import ANY_PORTS, GPUMUSTER, ROOT, output_of, run
from harness.sdl import EXAMPLE, RICH, profile, sdl_of

FLEET = ROOT / "examples/fleet"
TWO_SERVICES = json.dumps(sdl_of({"obtaingpu": profile(gpus=1), "nogpu": profile()}))


def fit(text, *flags, source=FLEET):
    result = run(GPUMUSTER, "fit", "--from", source, "-", "-o", "json", *flags, stdin=text)
    return result.returncode, json.loads(result.stdout)


@pytest.fixture
def server(start):
    return start(GPUMUSTER, "serve", "--from", FLEET, *ANY_PORTS).wait_until_ready()


def test_an_sdl_its_manifest_and_its_groups_are_placed_alike():
    manifest = json.loads(output_of(GPUMUSTER, "sdl", "manifest", "-", stdin=TWO_SERVICES))
    manifest[0]["services"][0]["resources"]["gpu"] = None
    manifest[0]["services"].reverse()
    groups = output_of(GPUMUSTER, "sdl", "groups", "-", stdin=TWO_SERVICES)
    for text, names in ((TWO_SERVICES, ["nogpu", "obtaingpu"]), (json.dumps(manifest), ["nogpu", "obtaingpu"]),
                        (groups, ["resource-1", "resource-2"])):
        status, answer = fit(text)
        assert (status, answer["fits"], answer["reasons"]) == (0, True, [])
        assert [(one["service"], one["count"], one["gpu_model"]) for one in answer["placements"]] == [
            (names[0], 1, None), (names[1], 1, "h100")]


def test_exit_statuses(tmp_path):
    status, answer = fit(json.dumps(sdl_of({"big": profile(gpus=8)})))
    assert (status, answer["fits"], answer["placements"]) == (1, False, [])
    assert answer["reasons"][0]["action"] == "lower the GPUs of big from 8 to 5"
    assert fit("kind: Service")[0] == 3
    assert run(GPUMUSTER, "fit", "--from", FLEET, "-", stdin="version: 9").returncode == 1
    assert run(GPUMUSTER, "fit", "--from", FLEET, tmp_path / "absent").returncode == 2
    assert run(GPUMUSTER, "fit", "--from", FLEET, EXAMPLE, "--group", "other").returncode == 2
    assert [run(GPUMUSTER, "sdl", command, "-", stdin="version: 9").returncode
            for command in ("check", "manifest", "groups", "version", "render")] == [1] * 5


def test_amd_is_placed_on_amd_and_rendered_for_it():
    text = TWO_SERVICES.replace("nvidia", "amd")
    _, answer = fit(text)
    assert (answer["placements"][1]["node"], answer["warnings"][0]["code"]) == ("mi300x-1", "gpu-vendor-ignored")
    rendered = output_of(GPUMUSTER, "sdl", "render", "-", "--from", FLEET, stdin=text)
    assert "amd.com/gpu" in rendered and "vendor.amd.model.mi300x" in rendered and "nvidia" not in rendered


def test_the_servers_own_inventory_and_status_are_sources(server, tmp_path):
    (tmp_path / "inventory.json").write_text(server.get("/v1/inventory")[1])
    (tmp_path / "status.json").write_text(
        output_of("grpcurl", "-plaintext", server.grpc_address, "akash.provider.v1.ProviderRPC.GetStatus"))
    for source in (FLEET, tmp_path / "inventory.json", tmp_path / "status.json"):
        _, answer = fit(EXAMPLE.read_text(), "--copies", source=source)
        assert (answer["copies"], answer["copies_exact"], answer["placements"][0]["node"]) == (2, True, "h100-2")
    assert "only 'audit', 'fit'" in run(GPUMUSTER, "nodes", "--from", tmp_path / "status.json").stderr


def test_a_real_providers_status(shared_data):
    source = shared_data / "akash/status/getstatus-grpcurl-3node-t4.json"
    status, answer = fit(TWO_SERVICES, source=source)
    assert status == 1 and answer["reasons"][0]["summary"] == "obtaingpu needs 1 GPU (any nvidia), and none is free"
    assert fit(json.dumps(sdl_of({"web": profile(1)})), "--copies", source=source)[1]["copies"] == 4 + 3 + 2


def test_passwords_are_only_in_the_manifest_and_the_pull_secret():
    for command in (["sdl", "check"], ["sdl", "check", "-o", "json"], ["sdl", "groups"], ["sdl", "render"],
                    ["fit", "--from", FLEET, "-o", "json"], ["sdl", "manifest"]):
        result = run(GPUMUSTER, *command, RICH)
        assert ("not-a-password" in result.stdout + result.stderr) == ("manifest" in command) and result.stdout


def test_the_route_answers_as_the_command_does(server):
    _, expected = fit(EXAMPLE.read_text(), "--copies")
    for body in (EXAMPLE.read_bytes(), EXAMPLE.read_text().replace("\n", "\r\n").encode("utf-16")):
        status, reply = server.post("/api/v1/fit?copies", body)
        assert (status, json.loads(reply)) == (200, expected)
    assert server.get("/api/v1/fit")[0] == 405
    assert server.post("/api/v1/fit", b"", {"Origin": "https://elsewhere.example"})[0] == 403
    assert server.post("/api/v1/fit?budget=999999999999", EXAMPLE.read_bytes())[0] == 400
    status, reply = server.post("/api/v1/fit", EXAMPLE.read_bytes().replace(b"128Gi", b"lots"))
    assert (status, [error["text"].strip() for error in json.loads(reply)["errors"]]) == (400, ["size: lots"])


def test_bad_requests_do_not_disturb_good_ones(server):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    bad = [bomb.encode(), b"[" * 500_000, random.Random(1).randbytes(100_000), gzip.compress(b" " * 50_000_000), b"",
           TWO_SERVICES.replace('"count": 1', '"count": 1e400').encode(), b'[{"name": "g", "services": [null, 1]}]']
    bodies = [body for one in bad * 3 for body in (one, TWO_SERVICES.encode())]
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        statuses = [status for status, _ in pool.map(lambda body: server.post("/api/v1/fit", body), bodies)]
    assert statuses == [400, 200] * len(bad) * 3
    assert server.stop() == 0
