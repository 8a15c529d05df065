"""Nodes and pods of the size that they have in a real cluster."""

import hashlib
from typing import Any

NAMESPACES = [f"team-{number}" for number in range(20)]
PODS_PER_NODE = 30
# Each holds one of the node's eight cards.
GPU_PODS_PER_NODE = 6


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def node(name: str) -> dict[str, Any]:
    resources = {"cpu": "192", "memory": "2Ti", "ephemeral-storage": "7Ti", "pods": "110", "nvidia.com/gpu": "8",
                 "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    conditions = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    return {
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
                       "node.kubernetes.io/instance-type": "h100-8", "topology.kubernetes.io/zone": "zone-a"},
            "annotations": {"node.alpha.kubernetes.io/ttl": "0",
                            "volumes.kubernetes.io/controller-managed-attach-detach": "true"}},
        "status": {
            "capacity": resources, "allocatable": resources,
            "addresses": [{"type": "Hostname", "address": name}],
            "conditions": [{"type": kind, "status": status, "reason": f"Kubelet{kind}", "message": "as it should be"}
                           for kind, status in conditions.items()],
            "nodeInfo": {"machineID": digest(name)[:32], "bootID": digest(name)[32:], "kubeletVersion": "v1.34.3"},
            "images": [{"names": [f"registry.example/image-{number}@sha256:{digest(number)}"], "sizeBytes": 10 ** 9}
                       for number in range(10)]}}


def pod(name: str, node_name: str, has_gpu: bool) -> dict[str, Any]:
    """About 4.5 KB as the API server returns it."""
    workload = f"service-{digest(name)[:2]}"
    amounts = {"cpu": "4", "memory": "16Gi"} | ({"nvidia.com/gpu": "1"} if has_gpu else {})
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    return {
        "metadata": {
            "name": name,
            "labels": {"app.kubernetes.io/name": workload, "pod-template-hash": "5d8f7c9b6"},
            "annotations": {"checksum/config": digest(workload), "prometheus.io/scrape": "true"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{workload}-5d8f7c9b6",
                                 "uid": digest(workload)[:36], "controller": True}]},
        "spec": {
            "nodeName": node_name,
            "containers": [{
                "name": "main", "image": f"registry.example/{workload}@sha256:{digest(workload)}",
                "ports": [{"name": "http", "containerPort": 8080}],
                "env": [{"name": f"SETTING_{number}", "value": digest(name, number)[:24]} for number in range(7)],
                "resources": {"limits": amounts}, "livenessProbe": probe, "readinessProbe": probe,
                "volumeMounts": [{"name": "config", "mountPath": "/etc/service"}]}],
            "volumes": [{"name": "config", "configMap": {"name": workload}}]}}


def pods_in(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def heartbeat(node_name: str, renewed: str) -> dict[str, Any]:
    """It lasts for a day, since no daemon renews it."""
    return {"metadata": {"name": f"gpumuster-node-{node_name}", "labels": {"gpumuster.dev/heartbeat": "true"}},
            "spec": {"holderIdentity": node_name, "leaseDurationSeconds": 86400, "renewTime": renewed}}
