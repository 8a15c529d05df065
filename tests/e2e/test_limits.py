"""The limits of files, reports and captures, each just past its edge."""

import base64
import gzip
import json
import os
import random

import pytest

from capped import GIB, KIB, MIB, aliases, answer, capped, only_past, padded, said
from harness.machine import write_atomically
from harness.program import GPUMUSTER_NODE

NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}
DROP_INS = "etc/kubernetes/node-feature-discovery"


def node_with(**metadata):
    return json.dumps(NODE | {"metadata": {"name": "n"} | metadata})


def status_of(text, **options):
    return said("status", "--from", "-", stdin=text, **options)


def test_a_saved_file_of_4_gib_is_refused_unread(tmp_path):
    path = tmp_path / "nodes.json"
    path.touch()
    os.truncate(path, 4 * GIB)
    assert "larger than the limit of 4GiB" in said("status", "--from", path)


def test_a_saved_file_that_unpacks_to_4_gib_is_refused_without_being_held(tmp_path):
    path = tmp_path / "nodes.json.gz"
    path.write_bytes(gzip.compress(b" " * (16 * MIB)) * 256)
    assert "larger than the limit of 4GiB" in said("status", "--from", path, mebibytes=256)


def test_a_large_packed_file_is_read_whole(tmp_path):
    path = tmp_path / "nodes.json.gz"
    path.write_bytes(gzip.compress(b"[") + gzip.compress(b" " * MIB) * 70 + gzip.compress(f"{node_with()}]".encode()))
    assert [node["name"] for node in answer("nodes", "--from", path, mebibytes=256)["nodes"]] == ["n"]


def test_one_json_object_may_have_32_mib():
    only_past(32 * MIB, "larger than the limit of 32 MiB",
              lambda size: status_of(padded(node_with()[:-1], size - 1) + "}", mebibytes=512))


@pytest.mark.parametrize("command, flag, text", [
    ("status", "--catalog", "{}"), ("status", "--akash-config", "version: v1\n"),
    ("why n", "--nfd-config", "core: {}\n"), ("status", "--kubeconfig", "{}")])
def test_a_configuration_file_may_have_16_mib(tmp_path, command, flag, text):
    def attempt(size):
        (tmp_path / "file").write_text(padded(text, size, "\n"))
        return said(*command.split(), "--from", "-", flag, tmp_path / "file", stdin=node_with())

    only_past(16 * MIB, "larger than the limit of 16MiB", attempt)


def test_yaml_may_be_100_levels_deep():
    only_past(100, "more than 100 levels deep",
              lambda depth: status_of(f"kind: Node\nx: {'[' * (depth - 1)}1{']' * (depth - 1)}"))


def test_yaml_aliases_may_expand_to_64_mib():
    assert "aliases expand" not in status_of(aliases(63 * MIB), mebibytes=512)
    assert "aliases expand to more than 64 MiB" in status_of(aliases(64 * MIB))


AKASH = "akash.network/capabilities.gpu.vendor"
GFD = {"nvidia.com/gpu.product": "Tesla-T4", "nvidia.com/gpu.count": "257"}


@pytest.mark.parametrize("labels", [
    GFD, {f"{AKASH}.nvidia.model.t4": "257"}, {f"{AKASH}.nvidia.model.t4": "256", f"{AKASH}.nvidia.model.l4": "1"},
    GFD | {f"{AKASH}.amd.model.mi100": "1"}])
def test_labels_give_a_node_256_cards(labels):
    assert len(answer("gpus", "--from", "-", stdin=node_with(labels=labels))["gpus"]) == 256


def report_with(spec):
    return status_of(node_with() + json.dumps({"kind": "NodeReport", "metadata": {"name": "n"}, "spec": spec}))


@pytest.mark.parametrize("edge, words, spec", [
    (512, "longer than 512 bytes", lambda size: {"machine": "x" * size}),
    (4096, "more than 4096 entries", lambda count: {"memory": {"numaNodes": [{}] * count}}),
    (1 << 50, "between 0 and 2^50", lambda number: {"memory": {"totalBytes": number}})])
def test_a_reports_texts_lists_and_numbers(edge, words, spec):
    only_past(edge, words, lambda size: report_with(spec(size)))


def test_a_feature_may_unpack_to_4_mib():
    def attempt(size):
        packed = base64.b64encode(gzip.compress(padded('{"attributes":{}}', size).encode())).decode()
        spec = {"features": {"items": [{"name": "kernel.config", "gzip": packed}]}}
        report = json.dumps({"kind": "NodeReport", "metadata": {"name": "n"}, "spec": spec})
        return said("why", "n", "--labels", "nfd", "--from", "-", stdin=node_with() + report)

    only_past(4 * MIB, "larger than the limit of 4MiB", attempt)


def features_of(machine):
    return capped("--once", "--host-root", machine.root, program=GPUMUSTER_NODE, mebibytes=64).stdout


def test_the_daemon_leaves_out_a_feature_above_192_kib(machine):
    def attempt(size):
        # Random bytes take a little more than their own size in base64, even once compressed.
        noise = base64.b64encode(random.Random(1).randbytes(size * 3 // 4)).decode()
        write_atomically(machine.root / "proc/config.gz", f"CONFIG_NOISE={noise}\n")
        return features_of(machine)

    assert "larger than 192 KiB" not in attempt(188 * KIB)
    assert "kernel.config is larger than 192 KiB" in attempt(192 * KIB)


def test_a_feature_file_may_have_64_kib(machine):
    def attempt(size):
        write_atomically(machine.root / DROP_INS / "features.d/large", padded("key=value\n", size, "\n"))
        return features_of(machine)

    assert '"key"' in attempt(64 * KIB)
    past = attempt(64 * KIB + 1)
    assert "features.d/large is larger than 64 KiB" in past and '"key"' not in past


def smi(cards, fields=""):
    return "<nvidia_smi_log>" + "".join(f"<gpu><uuid>GPU-{card}</uuid>{fields}</gpu>" for card in range(cards)) \
        + "</nvidia_smi_log>"


def health_of(text, **options):
    return said("health", "--from", "-", stdin=text, **options)


def test_nvidia_smis_output_may_have_64_mib_and_256_cards():
    only_past(64 * MIB, "larger than 64 MiB", lambda size: health_of(padded(smi(1), size), mebibytes=384))
    only_past(256, "more than 256 cards", lambda cards: health_of(smi(cards)))


def xids(*codes, host="n"):
    return "".join(f"Feb 23 16:24:18 {host} kernel: NVRM: Xid (PCI:0000:{card:02x}:00): {code}, text\n"
                   for card, code in enumerate(codes))


def findings_of(text):
    return answer("health", "--from", "-", stdin=text)["findings"]


def test_a_log_keeps_128_incidents_and_a_failure_pushes_out_a_notice():
    assert [one["xid"] for one in findings_of(xids(*[13] * 129))] == [13] * 128
    assert [one["xid"] for one in findings_of(xids(*[13] * 128, 79))] == [79] + [13] * 127


def test_a_log_may_name_10_000_hosts():
    only_past(10_000, "more than 10000 hosts",
              lambda hosts: health_of("".join(xids(13, host=f"h{host}") for host in range(hosts)), mebibytes=256))


def test_a_machine_keeps_its_256_gravest_findings():
    hot = "".join(f'DCGM_FI_DEV_GPU_TEMP{{UUID="GPU-{card}",Hostname="n"}} 85\n' for card in range(256))
    findings = findings_of(hot + 'DCGM_FI_DEV_ROW_REMAP_FAILURE{UUID="GPU-255",Hostname="n"} 1\n')
    assert [one["severity"] for one in findings] == ["failed"] + ["warning"] * 255


def test_a_finding_keeps_10_lines_of_evidence(tmp_path):
    for witness in range(11):
        (tmp_path / f"{witness}.prom").write_text(f'DCGM_FI_DEV_GPU_TEMP{{UUID="GPU-0",Hostname="n"}} {81 + witness}\n')
        (tmp_path / f"{witness}.log").write_text(xids(79).replace("text", f"text {witness}"))
    assert max(len(one["evidence"]) for one in answer("health", "--from", tmp_path)["findings"]) == 10


def register(cards, mebibytes=1024):
    return {"volcano.sh/node-vgpu-register": "".join(f"c{card},300,{mebibytes},T,true:" for card in range(cards))}


def test_a_node_may_register_512_cards_of_16_tib():
    def gpus_with(annotations):
        return answer("gpus", "--from", "-", stdin=node_with(annotations=annotations))

    for at, past, kept in [(register(512), register(513), 512), (register(1, 1 << 24), register(1, (1 << 24) + 1), 0)]:
        assert gpus_with(at)["findings"] == []
        document = gpus_with(past)
        assert (len(document["gpus"]), [one["code"] for one in document["findings"]]) == (
            kept, ["registration-malformed"])


def test_an_assignment_may_have_256_records():
    def attempt(records):
        assigned = {"volcano.sh/vgpu-ids-new": "".join(f"c{card},NVIDIA,1,0:" for card in range(records))}
        pod = {"kind": "Pod", "metadata": {"name": "p", "annotations": assigned},
               "spec": {"nodeName": "n", "containers": [{"name": "main"}]}}
        return json.dumps(answer("gpus", "--from", "-", stdin=node_with(annotations=register(300)) + json.dumps(pod)))

    only_past(256, "more than 256 records", attempt)
