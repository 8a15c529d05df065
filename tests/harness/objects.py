"""Kubernetes objects. No kubelet runs, so nodes and pods are given their status here."""

from typing import Any, Optional

from .control_plane import REPORTS, ControlPlane

H100 = "akash.network/capabilities.gpu.vendor.nvidia.model.h100"
STORAGE_CLASSES = "/apis/storage.k8s.io/v1/storageclasses"


def h100_labels(count: int) -> dict[str, str]:
    counts = {key: str(count) for key in (H100, f"{H100}.interface.sxm", f"{H100}.ram.80Gi")}
    return counts | {"akash.network": "true", "nvidia.com/gpu.present": "true"}


def add_node(cluster: ControlPlane, name: str, gpus: int = 8, labels: Optional[dict[str, str]] = None) -> None:
    resources = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "1Ti", "pods": "110", "nvidia.com/gpu": str(gpus)}
    cluster.call("POST", "/api/v1/nodes", {
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": resources, "allocatable": resources,
                   "conditions": [{"type": "Ready", "status": "True"}]},
    })


def add_pod(cluster: ControlPlane, name: str, node: str, limits: dict[str, str], namespace: str = "default",
            annotations: Optional[dict[str, str]] = None) -> str:
    """Returns the pod's path."""
    container = {"name": "main", "image": "workload", "resources": {"limits": limits}}
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.call("POST", pods, {"metadata": {"name": name, "annotations": annotations},
                                "spec": {"nodeName": node, "containers": [container]}})
    return f"{pods}/{name}"


def set_running(cluster: ControlPlane, pod: str) -> None:
    cluster.call("PATCH", f"{pod}/status", {"status": {"phase": "Running"}})


def health_condition(cluster: ControlPlane, node: str = "gpu-1") -> dict[str, str]:
    """Empty if it has none."""
    conditions = cluster.call("GET", f"/api/v1/nodes/{node}")["status"]["conditions"]
    return next((one for one in conditions if one["type"] == "GPUHealthy"), {})


def health_state(cluster: ControlPlane, node: str = "gpu-1") -> tuple[Optional[str], Optional[str]]:
    condition = health_condition(cluster, node)
    return condition.get("status"), condition.get("reason")


def is_tainted(cluster: ControlPlane, node: str = "gpu-1") -> bool:
    taints = cluster.call("GET", f"/api/v1/nodes/{node}")["spec"].get("taints", [])
    return any(taint["key"] == "gpumuster.dev/gpu-failed" for taint in taints)


def add_namespace(cluster: ControlPlane, name: str) -> None:
    """It may be there already, since no namespace ever goes without a controller manager."""
    cluster.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})


def add_storage_class(cluster: ControlPlane, name: str, labelled: bool = True) -> None:
    cluster.call("POST", STORAGE_CLASSES, {
        "metadata": {"name": name, "labels": {"akash.network": "true"} if labelled else {}},
        "provisioner": "rancher.io/local-path",
    })


def add_report(cluster: ControlPlane, name: str, spec: dict[str, Any]) -> None:
    cluster.call("POST", REPORTS, {
        "apiVersion": "gpumuster.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": name}, "spec": spec,
    })
