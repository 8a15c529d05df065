"""An input that does not fit in memory is refused by name, with the limit."""

import gzip
import json
import os

import pytest

from capped import GIB, MIB, answer, capped, only_past, said
from harness.crowds import node
from harness.program import ANY_PORTS, GPUMUSTER, ROOT, run

FLEET = ROOT / "examples/fleet"
CHAT = ROOT / "examples/sdl/chat.yaml"
ULIMIT = ["prlimit", "--as=2000000000", "--cpu=20", "--core=0"]
# The file goes last.
READERS = [
    ["status", "--from"], ["health", "--from"], ["snapshot", "--from"], ["scan", "--from"], ["fit", CHAT, "--from"],
    ["serve", *ANY_PORTS, "--from"], ["fit", "--from", FLEET], ["sdl", "check"], ["sdl", "check", CHAT, "--groups"],
    ["status", "--kubeconfig"], ["rules", "test", "--rules", CHAT, "--features"],
    ["why", "h100-1", "--from", FLEET, "--nfd-config"],
    *(["audit", "--from", FLEET, flag] for flag in ("--catalog", "--akash-config", "--akash", "--metrics"))]


def assert_refused(result, name):
    assert result.returncode == 2 and str(name) in result.stderr and "the limit of" in result.stderr, result.stderr


@pytest.mark.parametrize("words", READERS, ids=lambda words: f"{words[0]} {getattr(words[-1], 'name', words[-1])}")
def test_a_file_of_3_gib_and_an_endless_one(words, tmp_path):
    path = tmp_path / "large.json"
    path.touch()
    os.truncate(path, 3 * GIB)
    assert_refused(run(*ULIMIT, GPUMUSTER, *words, path), path)
    assert_refused(capped(*words, "/dev/zero"), "/dev/zero")


def test_an_endless_pipe():
    result = run("sh", "-c", 'yes | "$@"', "sh", *ULIMIT, GPUMUSTER, "status", "--from", "-")
    assert_refused(result, "standard input")
    assert "ulimit -v" in result.stderr


def test_a_small_file_that_unpacks_to_more_than_the_memory(tmp_path):
    path = tmp_path / "nodes.json.gz"
    path.write_bytes(gzip.compress(b" " * (16 * MIB)) * 16)
    assert_refused(capped("status", "--from", path), path)


@pytest.mark.parametrize("start, item, end", [
    ("", "- a\n", ""), ("", "- {}\n", ""), ("kind: List\nitems:\n", "- 1\n", ""), ("kind: Node\nx:\n", "- a\n", ""),
    ("[", "a,", "a]"), ("[", "{},", "{}]"), ("", "kind: a\n---\n", "")])
def test_a_list_of_30_mib_of_nothing(start, item, end, tmp_path):
    path = tmp_path / "list.yaml"
    path.write_text(start + item * (30 * MIB // len(item)) + end)
    assert_refused(run(*ULIMIT, GPUMUSTER, "status", "--from", path), path)


def test_a_yaml_document_may_have_a_million_values_and_a_list_of_objects_any_number():
    only_past(1_000_000, "limit of 1000000 values",
              lambda values: said("status", "--from", "-", stdin="x:\n" + "- a\n" * (values - 3), mebibytes=384))
    items = "".join(f"- {json.dumps(node(f'n{number}') | {'x': [0] * 1000})}\n" for number in range(1100))
    assert len(answer("nodes", "--from", "-", stdin=items)["nodes"]) == 1100


def test_running_out_of_memory_after_the_reading_is_a_refusal_too(tmp_path):
    path = tmp_path / "nodes.json"
    labels = {"nvidia.com/gpu.product": "Tesla-T4", "nvidia.com/gpu.count": "256"}
    path.write_text(json.dumps([node(f"n{number}", labels=labels) for number in range(2000)]))
    assert_refused(capped("gpus", "--from", path, mebibytes=64), path)


def test_nvidia_smis_xml_is_held_one_look_at_a_time():
    def look(celsius, elements):
        return (f"<?xml version='1.0' ?>\n<nvidia_smi_log><gpu><uuid>GPU-0</uuid>{'<a>1</a>' * elements}"
                f"<temperature><gpu_temp>{celsius} C</gpu_temp></temperature></gpu></nvidia_smi_log>\n")

    looped = look(40, 8000) * 980 + look(99, 0)
    findings = answer("health", "--from", "-", stdin=looped, mebibytes=256)["findings"]
    assert [one["code"] for one in findings] == ["temperature"]
    assert_refused(capped("health", "--from", "-", stdin=look(40, 60 * MIB // 8), mebibytes=256), "standard input")
