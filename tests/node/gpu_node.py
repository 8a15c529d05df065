"""The guest as a node with four cards: its driver, its kernel log and its pods."""

import shlex
from pathlib import Path
from typing import Any

from harness.control_plane import REPORTS
from harness.machine import Machine, write_atomically
from harness.program import ROOT, output_of

from .cluster import NODE, Cluster
from .patience import comes_to
from .qemu import Guest

CARDS = [f"GPU-{slot}" for slot in range(4)]
DRIVER_ROOT = "/run/nvidia/driver"
# What the stand-in NVML reads, in the driver's root.
DESCRIPTION = "loaded.txt"
PODS = "/api/v1/namespaces/default/pods"


class GpuNode:
    """It starts with the image of this build, and with no driver."""

    def __init__(self, cluster: Cluster, directory: Path):
        self.cluster = cluster
        files = directory / "files"
        cluster.write_kubelet_files(files / "etc/kubernetes")
        output_of(ROOT / "scripts/build-image", files / "images/gpumuster.tar")
        driver = Machine(files / "opt/driver", h100s=0)
        driver.install_driver("usr/lib/x86_64-linux-gnu")
        driver.describe_h100s(*["ok"] * len(CARDS))
        # The daemon runs it in the driver's root, which therefore needs a shell.
        write_atomically(driver.root / "usr/bin/nvidia-smi", '#!/bin/sh\necho "$*" >>/calls\n')
        (driver.root / "usr/bin/nvidia-smi").chmod(0o755)
        self.guest = Guest(directory, files, cluster.port, cluster.kubelet_port)

    def read(self) -> Any:
        return self.cluster.call("GET", f"/api/v1/nodes/{NODE}")

    def report(self) -> Any:
        return self.cluster.call("GET", f"{REPORTS}/{NODE}")["spec"]

    def boot_id(self) -> str:
        return self.guest.shell("cat /proc/sys/kernel/random/boot_id").strip()

    def load_driver(self, version: str = "570.86.15") -> None:
        """As the GPU operator's driver container does, which mounts its root. One that is loaded already stays."""
        self.guest.shell(f"""
            [ ! -d {DRIVER_ROOT}/usr ] || exit 0
            (echo driver {version} 12080 && cat /opt/driver/nvml.txt) >/opt/driver/{DESCRIPTION}
            mkdir -p /opt/driver/bin && cp /bin/busybox /opt/driver/bin/sh
            modprobe nvidia
            mkdir -p {DRIVER_ROOT}
            mount --bind /opt/driver {DRIVER_ROOT}""")

    def unload_driver(self) -> None:
        self.guest.shell(f"[ ! -d {DRIVER_ROOT}/usr ] || {{ umount -l {DRIVER_ROOT} && rmmod nvidia; }}")

    def log_as_driver(self, line: str) -> None:
        self.guest.shell(f"echo {shlex.quote(line)} >/sys/module/nvidia/parameters/say")

    def log_as_program(self, line: str) -> None:
        """It asks for the driver's facility and level."""
        self.guest.shell(f"echo {shlex.quote('<4>' + line)} >/dev/kmsg")

    def run_pods(self, **gpus: int) -> dict[str, list[str]]:
        """Starts a pod of each name, and returns the cards that its container finds it was given."""
        for name, count in gpus.items():
            self.cluster.call("POST", PODS, {"metadata": {"name": name}, "spec": {
                "terminationGracePeriodSeconds": 1,
                "containers": [{"name": "main", "image": "localhost/busybox:1",
                                "resources": {"limits": {"nvidia.com/gpu": count}}}]}})
        comes_to(lambda: {self.cluster.call("GET", f"{PODS}/{name}")["status"]["phase"] for name in gpus}, {"Running"})
        return {name: sorted(self.cluster.kubectl("exec", name, "--", "sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES")
                             .strip().split(",")) for name in gpus}

    def deploy(self, name: str) -> None:
        """One pod with one card, which is replaced when it is evicted."""
        self.cluster.call("POST", "/apis/apps/v1/namespaces/default/deployments", {"metadata": {"name": name}, "spec": {
            "selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": {
                "terminationGracePeriodSeconds": 1,
                "containers": [{"name": "main", "image": "localhost/busybox:1",
                                "resources": {"limits": {"nvidia.com/gpu": 1}}}]}}}})

    def running(self) -> dict[str, tuple[str, str]]:
        """By Deployment: its running pod, and that pod's container."""
        return {pod["metadata"]["labels"]["app"]: (pod["metadata"]["name"], status["containerID"])
                for pod in self.cluster.call("GET", PODS)["items"] if "deletionTimestamp" not in pod["metadata"]
                for status in pod["status"].get("containerStatuses", []) if status["ready"]}

    def run_processes(self, card: str, **uses: tuple[int, int]) -> None:
        """Makes the driver list each pod's first process on that card, with its MiB and its load, and no other."""
        commands = [f"sed -i /^process/d /opt/driver/{DESCRIPTION}"]
        for name, (mebibytes, load) in uses.items():
            container = self.cluster.call("GET", f"{PODS}/{name}")["status"]["containerStatuses"][0]["containerID"]
            pid = f"$(cat /run/containerd/*/k8s.io/{container.split('//')[1]}/init.pid)"
            commands.append(f'sed -i "/ {card} /a process {pid} {mebibytes} {load}" /opt/driver/{DESCRIPTION}')
        self.guest.shell("\n".join(commands))

    def scrape(self) -> str:
        """The daemon's metrics."""
        [daemon] = self.cluster.call("GET", "/api/v1/namespaces/gpumuster-node/pods")["items"]
        return self.guest.shell(f"busybox wget -q -O - http://{daemon['status']['podIP']}:8082/metrics")

    def logs(self) -> str:
        """For a test that failed."""
        events = self.cluster.kubectl("get", "pods,events", "--all-namespaces")
        if not self.guest.is_running():
            return events
        return events + self.guest.shell("""
            for log in /var/log/*.log /var/log/pods/*/*/*.log; do
              echo "--- $log"
              grep -v -e level=info -e '^I[0-9]' "$log" | tail -n 30 | cut -c -300
            done""")
