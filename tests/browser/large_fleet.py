"""A made-up fleet as large as one likes, as kubectl would save it."""

import json
from pathlib import Path

PRODUCTS = ["NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB", "NVIDIA-L40S"]


def write_large_fleet(path: Path, nodes: int) -> Path:
    """Nodes gpu-0 and up, of eight cards. Seven in eight have a pod, which holds from one to seven of them."""
    resources = {"cpu": "96", "memory": "1Ti", "pods": "110", "nvidia.com/gpu": "8"}
    items: list[object] = []
    for number in range(nodes):
        name, held = f"gpu-{number}", number * 5 % 8
        labels = {"nvidia.com/gpu.product": PRODUCTS[number * len(PRODUCTS) // nodes], "nvidia.com/gpu.count": "8"}
        items.append({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
                      "spec": {"unschedulable": number % 97 == 96},
                      "status": {"capacity": resources, "allocatable": resources,
                                 "conditions": [{"type": "Ready", "status": "True"}]}})
        if held:
            container = {"name": "main", "resources": {"limits": {"cpu": "8", "nvidia.com/gpu": str(held)}}}
            items.append({"apiVersion": "v1", "kind": "Pod",
                          "metadata": {"namespace": f"team-{number % 40}", "name": f"job-{number}"},
                          "spec": {"nodeName": name, "containers": [container]}, "status": {"phase": "Running"}})
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path
