"""`inspect`, through the real API server to a stand-in kubelet."""

import json
import threading

import pytest

from harness.gpu_pod import POD, smi_xml, token_with
from harness.program import GPUMUSTER, run


@pytest.fixture
def inspect(cluster, gpu_pod, tmp_path):
    def run_as(*flags, pod="default/trainer", roles=("gpumuster-read", "gpumuster-inspect")):
        user = {"token": token_with(cluster, "-".join(roles), *roles)}
        return run(GPUMUSTER, "inspect", pod, *flags, "--kubeconfig", cluster.write_kubeconfig(tmp_path / "user", user))

    return run_as


def findings(result):
    return result.returncode, [(one["code"], one["gpu"]) for one in json.loads(result.stdout)["findings"]]


def test_it_runs_in_the_container_that_holds_the_gpus_and_shows_memory_and_processes(inspect, gpu_pod):
    result = inspect("-o", "json")
    assert findings(result) == (0, [])
    assert gpu_pod.commands == [("default/trainer/main", ["nvidia-smi", "-q", "-x"])]
    answer = json.loads(result.stdout)
    assert [(card["uuid"], card["memory_used_bytes"], card["processes"]) for card in answer["gpus"]] == [
        (uuid, 2 << 30, [{"pid": 7, "name": "python3", "memory_bytes": 2000 << 20}]) for uuid in ("GPU-0", "GPU-1")]
    assert [grant["uuid"] for grant in answer["granted"]] == ["GPU-0", "GPU-1"]


def test_it_compares_what_the_pod_sees_with_what_it_was_given(inspect, gpu_pod):
    gpu_pod.outcome = (smi_xml(0, 5), "", 0)
    assert findings(inspect("-o", "json")) == (1, [("pod-lacks-card", "GPU-1"), ("pod-sees-more", "GPU-5")])
    assert findings(inspect("-o", "json", "-c", "proxy")) == (
        0, [("pod-sees-more", "GPU-0"), ("pod-sees-more", "GPU-5")])
    alone = json.loads(inspect("-o", "json", roles=("gpumuster-inspect",)).stdout)
    assert len(alone["gpus"]) == 2 and [one["check"] for one in alone["unchecked"]] == ["ledger"]


@pytest.mark.parametrize("outcome", [
    ("", "", 'OCI runtime exec failed: exec: "nvidia-smi": executable file not found in $PATH: unknown'),
    ("", "executable file `nvidia-smi` not found in $PATH: No such file or directory\n", 255),
    ('OCI runtime exec failed: exec: "nvidia-smi": executable file not found in $PATH\n', "", 126),
])
def test_without_nvidia_smi_it_shows_what_the_report_knows(inspect, gpu_pod, outcome):
    gpu_pod.outcome = outcome
    result = inspect()
    assert result.returncode == 3 and "has no nvidia-smi" in result.stdout
    assert "GPU-1" in result.stdout and "570.86.15" in result.stdout
    assert gpu_pod.commands[-1][1][0] == "/usr/local/nvidia/bin/nvidia-smi"


def test_each_obstacle_has_its_own_message(cluster, inspect, gpu_pod):
    def outcome(result):
        return result.returncode, result.stderr + result.stdout

    def says(result, status, words):
        assert outcome(result)[0] == status and words in outcome(result)[1], outcome(result)

    says(inspect(pod="default/other"), 3, "there is no pod default/other")
    says(inspect(pod="trainer"), 2, "is not NAMESPACE/POD")
    says(inspect("-c", "nope"), 2, "it has proxy, main")
    says(inspect(roles=("gpumuster-read",)), 3, "no permission to inspect default/trainer")
    gpu_pod.outcome = ("Failed to initialize NVML: Unknown Error\n", "", 255)
    says(inspect(), 3, "restart the pod")
    gpu_pod.outcome = (smi_xml(0, 1), "", None)
    says(inspect(), 3, "the connection ended before the command did")
    released = threading.Event()
    gpu_pod.execute = lambda *_: released.wait(30) and ("", "", None)
    says(inspect("--timeout", "300ms"), 3, "did not answer within 300ms")
    released.set()
    cluster.call("PATCH", f"{POD}/status", {"status": {"phase": "Succeeded"}})
    says(inspect(), 3, "is Succeeded, not Running")


def test_what_a_pod_prints_stays_text(inspect, gpu_pod):
    for output in (smi_xml(0, 1, process="&#27;[2Jevil"), "\x1b]0;evil\x07 is no report"):
        gpu_pod.outcome = (output, "", 0)
        shown = inspect().stdout
        assert "evil" in shown and "\x1b" not in shown and "\x07" not in shown
