import itertools
import json
import shutil
from pathlib import Path

import pytest

from harness.control_plane import BUDGETS, HISTORIES, REPORTS, ControlPlane
from harness.gpu_pod import GpuPod
from harness.machine import Machine
from harness.nfd import API, POLICIES, RULES, features_in, install_nfd_crds
from harness.objects import STORAGE_CLASSES, add_namespace, add_node, add_report, h100_labels
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, ROOT, Program, output_of
from harness.relays import ApiRelay, TcpRelay
from harness.waiting import becomes, eventually


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        plane.kubectl("apply", "-f", ROOT / "deploy/rbac.yaml", "-f", ROOT / "deploy/rbac-repair.yaml")
        add_namespace(plane, "tenant")
        # Each program runs with only the permissions that those files give it.
        plane.users = {name: {"token": plane.account_token("gpumuster", f"gpumuster-{name}")}
                       for name in ("controller", "node")}
        yield plane


@pytest.fixture
def cluster(control_plane):
    """The control plane, emptied."""
    for path in ("/api/v1/nodes", REPORTS, HISTORIES, BUDGETS, STORAGE_CLASSES, "/api/v1/persistentvolumes"):
        control_plane.call("DELETE", path)
    for namespace in ("default", "gpumuster", "tenant"):
        control_plane.call("DELETE", f"/api/v1/namespaces/{namespace}/pods", {"gracePeriodSeconds": 0})
        control_plane.call("DELETE", f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")
    # Some of these have no CRD yet.
    for path in (RULES, POLICIES, features_in(), features_in("gpumuster"), features_in("tenant"),
                 f"{API}/namespaces/default/nodefeaturegroups",
                 "/api/v1/namespaces/kube-system/configmaps/volcano-vgpu-device-config",
                 "/api/v1/namespaces/gpumuster/configmaps", "/apis/apps/v1/namespaces/default/daemonsets"):
        control_plane.send("DELETE", path)
    return control_plane


@pytest.fixture
def nfd(cluster):
    """The cluster, with NFD's CRDs."""
    install_nfd_crds(cluster)
    return cluster


@pytest.fixture
def start(tmp_path):
    """Starts programs, which are killed after the test. Their logs are shown if it fails."""
    started = []

    def start_program(*command, env=None):
        started.append(Program(command, tmp_path / f"{len(started)}-{Path(command[0]).name}", env))
        return started[-1]

    yield start_program
    for program in started:
        status = program.process.poll()
        program.kill()
        print(f"--- {program.stderr_path.name}, with the exit status {status}\n{program.log[-6000:]}")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    """Writes the kubeconfig of one of the two service accounts, with keys of its cluster entry replaced."""
    numbers = itertools.count()

    def write(account, **entry):
        path = tmp_path / f"kubeconfig-{next(numbers)}"
        return cluster.write_kubeconfig(path, cluster.users[account], entry, "gpumuster")

    return write


@pytest.fixture
def start_controller(start, kubeconfig):
    def start_one(*flags, labels="akash", **entry):
        return start(GPUMUSTER, "controller", *(["--labels", labels] if labels else []), *ANY_PORTS,
                     "--kubeconfig", kubeconfig("controller", **entry), *flags)

    return start_one


@pytest.fixture
def start_daemon(start, kubeconfig):
    def start_one(machine, *flags, name="gpu-1", interval="200ms", **entry):
        return start(GPUMUSTER_NODE, "--node-name", name, "--host-root", machine.root, "--interval", interval,
                     "--kubeconfig", kubeconfig("node", **entry), *flags, env=machine.env)

    return start_one


@pytest.fixture
def daemon(cluster, machine, start_daemon):
    """The node gpu-1 with eight H100s, and its daemon."""
    add_node(cluster, "gpu-1")
    return start_daemon(machine)


@pytest.fixture
def controller(cluster, daemon, start_controller):
    """A controller that has labelled gpu-1, and given it its condition."""
    program = start_controller()
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8))
    program.wait_for_log("labelled gpu-1.*h100")
    program.wait_for_log("gpu-1: condition GPUHealthy")
    return program


@pytest.fixture
def settle(cluster):
    """Returns once the controller has dealt with all that came before, by having it label one more node."""
    numbers = itertools.count()

    def wait():
        name = f"zz-marker-{next(numbers)}"
        add_node(cluster, name, gpus=0)
        eventually(lambda: "akash.network" in cluster.labels(name))
        cluster.call("DELETE", f"/api/v1/nodes/{name}")

    return wait


@pytest.fixture
def gpu_pod(cluster, tmp_path):
    """The node gpu-1 with a report of two healthy cards, and a pod that holds both."""
    machine = Machine(tmp_path / "two-cards", h100s=2).boot()
    add_node(cluster, "gpu-1", gpus=2)
    report = output_of(GPUMUSTER_NODE, "--once", "--host-root", machine.root, env=machine.env)
    add_report(cluster, "gpu-1", json.loads(report)["spec"])
    pod = GpuPod(cluster)
    yield pod
    pod.kubelet.close()


@pytest.fixture
def tcp_relay(cluster):
    relay = TcpRelay(cluster.port)
    yield relay
    relay.close()


@pytest.fixture
def api_relay(cluster):
    relay = ApiRelay(cluster)
    yield relay
    relay.close()


@pytest.fixture(scope="module", params=["prometheus", "prometheus3", *filter(shutil.which, ["thanos"])])
def prometheus_flavour(request):
    """Nothing installs Thanos, so it is tried only where it is on PATH."""
    if request.param == "prometheus3" and not shutil.which(request.param):
        pytest.skip("prometheus3 is not on PATH")
    return request.param


@pytest.fixture
def shared_data():
    directory = ROOT.parent / "shared/data"
    if not directory.is_dir():
        pytest.skip("the third-party captures in ../shared/data are not here")
    return directory
