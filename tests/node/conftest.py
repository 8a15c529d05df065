"""One guest serves every test, since a boot takes a minute. Each test but the last leaves its cards free and well."""

import pytest

from harness.objects import health_state

from .cluster import NODE, Cluster
from .gpu_node import CARDS, GpuNode
from .patience import comes_to
from .release import Release


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def node(cluster, tmp_path_factory):
    node = GpuNode(cluster, tmp_path_factory.mktemp("guest"))
    try:
        node.guest.wait_for_boot()
        yield node
    finally:
        node.guest.kill()


@pytest.fixture(scope="session")
def release(cluster, node):
    release = Release(cluster)
    comes_to(lambda: cluster.send("GET", f"/api/v1/nodes/{NODE}")[0], 200)
    cluster.set_labels(NODE, {"gpumuster.dev/no-repair": "true"})
    comes_to(release.ready, {"gpumuster", "gpumuster-node"})
    comes_to(lambda: node.read()["status"]["allocatable"].get("nvidia.com/gpu"), str(len(CARDS)))
    return release


@pytest.fixture
def driver(cluster, node, release):
    """The driver is loaded, and the Node says so."""
    node.load_driver()
    comes_to(lambda: health_state(cluster, NODE), ("True", "NoFailure"))
    comes_to(lambda: cluster.labels(NODE).get("nvidia.com/gpu.count"), str(len(CARDS)))


@pytest.fixture(autouse=True)
def logs_on_failure(request, node):
    failed_before = request.session.testsfailed
    yield
    if request.session.testsfailed > failed_before:
        print(node.logs())
