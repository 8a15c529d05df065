"""What a release left in a cluster must open whole in every later one."""

import json

import pytest

from harness.objects import add_report, health_condition
from harness.program import GPUMUSTER, ROOT, output_of
from harness.waiting import becomes

STORED = sorted((ROOT / "tests/e2e/formats").glob("node-and-report-*.json"))
FOREIGN = {"example.com/foreign": "kept"}


@pytest.fixture(params=STORED, ids=lambda path: path.stem)
def stored(request):
    node, report = json.loads(request.param.read_text())["items"]
    del node["metadata"]["resourceVersion"]
    return node, report


def test_a_stored_report_gives_the_labels_and_the_verdict_that_it_gave(cluster, start_controller, stored):
    node, report = stored
    labels, conditions = node["metadata"]["labels"], node["status"]["conditions"]
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "gpu-1", "labels": FOREIGN},
                                           "status": node["status"] | {"conditions": conditions[1:]}})
    add_report(cluster, "gpu-1", report["spec"])
    start_controller(labels="akash,nfd,gfd,amd")
    del labels["nvidia.com/gfd.timestamp"]
    becomes(lambda: labels.items() - cluster.labels("gpu-1").items(), set())
    becomes(lambda: health_condition(cluster).get("message"), conditions[0]["message"])


def test_a_stored_record_of_ownership_lists_all_that_was_written(cluster, stored):
    cluster.call("POST", "/api/v1/nodes", stored[0])
    output_of(GPUMUSTER, "prune", "--apply", "--force", "--kubeconfig", cluster.kubeconfig)
    assert cluster.labels("gpu-1") == FOREIGN
