"""The size at which Akash's clients take no inventory."""

import json
import re

from harness.machine import write_atomically
from harness.objects import h100_labels
from harness.program import ANY_PORTS, GPUMUSTER, run


def test_the_log_warns_before_the_inventory_outgrows_its_client(start, tmp_path):
    def serve(count):
        resources = {"cpu": "64", "memory": "1Ti", "nvidia.com/gpu": "8"}
        nodes = [{"apiVersion": "v1", "kind": "Node",
                  "metadata": {"name": f"{'.'.join(['x' * 60] * 4)}-{number}", "labels": h100_labels(8)},
                  "status": {"capacity": resources, "allocatable": resources,
                             "conditions": [{"type": "Ready", "status": "True"}]}} for number in range(count)]
        write_atomically(tmp_path / f"{count}.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
        server = start(GPUMUSTER, "serve", "--from", tmp_path / f"{count}.json", *ANY_PORTS).wait_until_ready()
        return server, run("grpcurl", "-plaintext", server.grpc_address, "akash.inventory.v1.ClusterRPC/QueryCluster")

    server, answer = serve(8000)
    assert "larger than max" in answer.stderr
    room = int(re.search(r"is larger than the 4 MiB .* about (\d+) nodes", server.log)[1])
    server, answer = serve(room)
    assert answer.returncode == 0 and "is nearing the 4 MiB" in server.log
    assert "4 MiB" not in serve(room // 2)[0].log
