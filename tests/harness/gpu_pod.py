"""A running pod with GPUs, behind the stand-in kubelet."""

from .control_plane import ControlPlane
from .kubelet import Kubelet, Outcome
from .machine import address_of
from .objects import set_running

POD = "/api/v1/namespaces/default/pods/trainer"


def smi_xml(*slots: int, process: str = "python3") -> str:
    """What `nvidia-smi -q -x` prints of those cards of a Machine."""
    return "<nvidia_smi_log>" + "".join(
        f'<gpu id="0000{address_of(slot)}"><product_name>NVIDIA H100 80GB HBM3</product_name><uuid>GPU-{slot}</uuid>'
        "<fb_memory_usage><total>81559 MiB</total><used>2048 MiB</used></fb_memory_usage>"
        "<temperature><gpu_temp>50 C</gpu_temp></temperature><processes><process_info><pid>7</pid>"
        f"<process_name>{process}</process_name><used_memory>2000 MiB</used_memory></process_info></processes></gpu>"
        for slot in slots) + "</nvidia_smi_log>"


class GpuPod:
    """default/trainer on gpu-1, whose second container holds two cards. Any command in it has `outcome`."""

    def __init__(self, cluster: ControlPlane):
        self.outcome: Outcome = (smi_xml(0, 1), "", 0)
        self.commands: list[tuple[str, list[str]]] = []
        cluster.call("POST", POD.removesuffix("/trainer"), {"metadata": {"name": "trainer"}, "spec": {
            "nodeName": "gpu-1",
            "containers": [{"name": "proxy", "image": "proxy"},
                           {"name": "main", "image": "job", "resources": {"limits": {"nvidia.com/gpu": "2"}}}]}})
        set_running(cluster, POD)
        self.kubelet = Kubelet(cluster, "gpu-1", lambda container, command: self.execute(container, command))

    def execute(self, container: str, command: list[str]) -> Outcome:
        self.commands.append((container, command))
        return self.outcome


def token_with(cluster: ControlPlane, name: str, *cluster_roles: str) -> str:
    """Of a service account in default that is bound to those roles."""
    cluster.send("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": name}})
    for role in cluster_roles:
        cluster.send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
            "metadata": {"name": f"{name}-{role}"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]})
    return cluster.account_token("default", name)
