"""The chart, installed on the real node."""

import json
import re
import urllib.request
from typing import Any

from harness.chart import CHART
from harness.program import Program, output_of
from harness.waiting import eventually

from .cluster import Cluster
from .gpu_node import DESCRIPTION, DRIVER_ROOT
from .patience import PATIENCE

# Every label family, the condition and repair. The daemon keeps its interval of a minute.
VALUES = {
    "image": {"repository": "localhost/gpumuster"},
    "labelFamilies": ["akash", "nfd", "gfd", "amd"],
    "akash": {"createService": False},
    "repair": {"level": "reboot", "quietPeriod": "1s"},
    "server": {"replicas": 1},
    "node": {"env": [{"name": "STANDIN_NVML", "value": f"/host{DRIVER_ROOT}/{DESCRIPTION}"}]},
}


class Release:
    def __init__(self, cluster: Cluster):
        self._cluster = cluster
        output_of("helm", "install", "gpumuster", CHART, "--namespace", "gpumuster", "--create-namespace",
                  "--values", CHART / "values-nfd.yaml", "--values", "-", stdin=json.dumps(VALUES),
                  env={"KUBECONFIG": cluster.kubeconfig, "HOME": cluster.directory})

    def containers(self) -> dict[str, Any]:
        """The status of each that the kubelet has told of, by the namespace of its pod."""
        pods = self._cluster.call("GET", "/api/v1/pods?fieldSelector=metadata.namespace!=default")["items"]
        return {pod["metadata"]["namespace"]: status
                for pod in pods for status in pod["status"].get("containerStatuses", [])}

    def ready(self) -> set[str]:
        return {namespace for namespace, status in self.containers().items() if status["ready"]}

    def get(self, path: str) -> Any:
        """The server's JSON, by way of `kubectl port-forward`."""
        forward = Program(["kubectl", "--kubeconfig", self._cluster.kubeconfig, "--cache-dir",
                           self._cluster.directory / "kubectl", "--namespace", "gpumuster", "port-forward",
                           "--address", "127.0.0.1", "service/gpumuster", ":8080"], self._cluster.directory / "forward")
        try:
            eventually(lambda: "->" in forward.output or forward.process.poll() is not None, PATIENCE)
            address = re.search(r"from (\S+) ->", forward.output)
            assert address, forward.log
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://{address[1]}{path}", timeout=60) as reply:
                return json.load(reply)
        finally:
            forward.kill()

    def offered(self) -> list[int]:
        """The allocatable GPUs of each node in Akash's inventory."""
        return [int(node["resources"]["gpu"]["quantity"]["allocatable"]) for node in self.get("/v1/inventory")["nodes"]]
