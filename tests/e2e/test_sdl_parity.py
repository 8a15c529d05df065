"""The SDL commands against the makers' expected outputs, and against their TypeScript library itself."""

import copy
import json
import random

import pytest
import yaml

from harness.program import GPUMUSTER, output_of, run
from harness.sdl import EXAMPLE, RICH, read_with_akash

VALUES = [None, True, False, 0, 1, 2, 80, -1, 1.005, 2.0, 30, 70000, 2 ** 31, "", " ", "0", "1", "80", "true", "yes",
          "off", "tcp", "Udp", "cpu", "ram", "default", "web", "large", "front", "auto", "*", "/data", "2.0", "250m",
          "2cores", "4GB", "1GiB", "1.1Gi", "16384Mi", "5x", "60s", "1h30m", "uact", "2024-01-01", "a\u2028b", [], {},
          ["off"], ["a", 1], [None], [{}], {"group": "a"}, {"buffer_size": 4096, "buffering_disable": True},
          {"buffers_number": 4}, {"buffers_number": 4, "buffers_size": 8}]
KEYS = ["proxy", "proxy_buffer_size", "interconnect", "name", "amd", "attributes", "as", "ip", "global", "other"]


def containers_in(value):
    if isinstance(value, (dict, list)):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers_in(child)


def mutated(document, draw):
    """The document with one value replaced, removed or added."""
    changed = copy.deepcopy(document)
    places = [(parent, key) for parent in containers_in(changed)
              for key in (parent if isinstance(parent, dict) else range(len(parent)))]
    parent, key = draw.choice(places)
    move = draw.random()
    if move < 0.2:
        del parent[key]
    elif move < 0.3 and isinstance(parent, dict):
        parent[draw.choice(KEYS)] = copy.deepcopy(draw.choice(VALUES))
    else:
        kind = type(parent[key])
        alike = [value for value in VALUES if type(value) is kind]
        parent[key] = copy.deepcopy(draw.choice(alike if alike and move < 0.7 else VALUES))
    return changed


def comparable(groups):
    """The two write prices and absent lists differently."""
    return [{"name": group["name"], "attributes": group["requirements"].get("attributes") or [],
             "units": [(unit["resource"], unit["count"], unit["price"]["denom"], float(unit["price"]["amount"]))
                       for unit in group["resources"]]} for group in groups]


def assert_agrees_with_the_library(paths):
    """Returns how many of the files it accepts."""
    readings = read_with_akash(paths)
    for path, expected in zip(paths, readings):
        result = run(GPUMUSTER, "sdl", "check", "--dialect", "ts", "-o", "json", path)
        report = json.loads(result.stdout)
        assert result.returncode == (0 if expected else 1), f"{path}: {report['errors']}"
        in_go = json.loads(run(GPUMUSTER, "sdl", "check", "-o", "json", path).stdout)
        codes = {warning["code"] for warning in in_go["warnings"]}
        if expected and report["version"] != expected["version"]:
            assert json.loads(output_of(GPUMUSTER, "sdl", "manifest", "--dialect", "ts", path)) == expected["manifest"]
        if expected:
            assert report["version"] == expected["version"], path
            groups = json.loads(output_of(GPUMUSTER, "sdl", "groups", "--dialect", "ts", path))
            assert comparable(groups) == comparable(expected["groups"]), path
        # By default, a warning comes exactly when the library would differ.
        if in_go["valid"] and expected:
            assert ("hash-differs" in codes) == (in_go["version"] != expected["version"]), path
            assert "refused-by-ts" not in codes, path
        elif in_go["valid"]:
            assert codes & {"refused-by-ts", "refused-by-go", "gpu-vendor-ignored"}, path
    return sum(reading is not None for reading in readings)


def test_the_ts_dialect_agrees_with_the_library_on_mutated_files(tmp_path):
    draw = random.Random(4)
    original = yaml.safe_load(RICH.read_text())
    paths = [EXAMPLE, RICH]
    for number in range(400):
        paths.append(tmp_path / f"{number}.yaml")
        paths[-1].write_text(yaml.safe_dump(mutated(original | {"version": draw.choice(["2.0", "2.1"])}, draw)))
    assert 80 < assert_agrees_with_the_library(paths) < 320


def test_the_ts_dialect_agrees_with_the_library_on_public_files(shared_data):
    paths = sorted((shared_data / "akash").glob("sdl-*/**/*.yaml"))
    assert len(paths) == 128
    assert assert_agrees_with_the_library(paths) > 50


def test_expected_manifests_groups_and_hashes(shared_data):
    parity = shared_data / "akash/sdl-parity"
    versions = json.loads((parity / "versions.json").read_text())
    assert len(versions) == 15
    for name, version in versions.items():
        source = parity / "input" / name / "input.yaml"
        for command, file in (("manifest", "manifest.json"), ("groups", "group-specs.json")):
            expected = parity / "output-fixtures" / name / file
            for given in (source, expected):
                assert json.loads(output_of(GPUMUSTER, "sdl", command, given)) == json.loads(expected.read_text()), name
        assert output_of(GPUMUSTER, "sdl", "version", "--strict", source) == version + "\n", name


@pytest.mark.parametrize("folder, count, flags, status", [
    ("sdl-parity/input/invalid", 21, [], 1),
    ("sdl-parity/input/schema-only-invalid", 6, ["--strict"], 0),
    ("sdl-unit/valid", 36, ["--strict"], 0),
    ("sdl-unit/invalid", 12, ["--strict"], 1),
])
def test_upstream_verdicts(shared_data, folder, count, flags, status):
    statuses = {path.name: run(GPUMUSTER, "sdl", "check", *flags, path).returncode
                for path in (shared_data / "akash" / folder).glob("*.yaml")}
    assert statuses == dict.fromkeys(statuses, status) and len(statuses) == count


def test_real_templates_are_read_and_only_strict_refuses_their_sizes(shared_data):
    index = json.loads((shared_data / "akash/sdl-real/index.json").read_text())
    assert len(index) == 38
    for name, expected in index.items():
        path = shared_data / "akash/sdl-real" / name
        version = output_of(GPUMUSTER, "sdl", "version", path).strip()
        assert version == expected.get("go_rules_version", version), name
        assert run(GPUMUSTER, "sdl", "check", "--strict", path).returncode == ("go_rules" in expected), name
        assert output_of(GPUMUSTER, "sdl", "render", path).startswith("---\n"), name


def test_the_librarys_own_objects_are_read_back():
    [reading] = read_with_akash([RICH])
    for document in (reading["manifest"], reading["objects"]):
        groups = json.loads(output_of(GPUMUSTER, "sdl", "groups", "-", stdin=json.dumps(document)))
        assert [unit["resource"] for unit in groups[0]["resources"]] == [
            unit["resource"] for unit in reading["groups"][0]["resources"]]
    assert output_of(GPUMUSTER, "sdl", "version", "-", stdin=json.dumps(reading["manifest"])).strip() == \
        reading["version"]
