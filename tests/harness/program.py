"""A child process whose output goes to files."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence

from .waiting import eventually

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUMUSTER_BUILD", ROOT / "build"))
GPUMUSTER = BUILD / "gpumuster"
GPUMUSTER_NODE = BUILD / "gpumuster-node"
ANY_PORTS = ["--http-address", "127.0.0.1:0", "--grpc-address", "127.0.0.1:0"]


def isolated_environment(extra: Optional[Mapping[str, object]] = None) -> dict[str, str]:
    """This environment without the user's own cluster, settings and proxies."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("KUBERNETES_") and not name.lower().endswith("_proxy") and name != "NODE_NAME"
    }
    blank = {"KUBECONFIG": "/dev/null", "GPUMUSTER_CONFIG": "/dev/null"}
    return kept | blank | {name: str(value) for name, value in (extra or {}).items()}


def run(*command: object, env: Optional[Mapping[str, object]] = None,
        stdin: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run([str(word) for word in command], env=isolated_environment(env), input=stdin,
                          capture_output=True, text=True, timeout=120, check=False)


def output_of(*command: object, env: Optional[Mapping[str, object]] = None, stdin: str = "") -> str:
    """Standard output of a command that must succeed."""
    result = run(*command, env=env, stdin=stdin)
    assert result.returncode == 0, f"{command} exited with {result.returncode}: {result.stderr}"
    return result.stdout


def mebibytes_of(pid: int, field: str) -> float:
    """A size in the process's status. Resident sizes include shared libraries."""
    match = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert match, f"process {pid} has ended"
    return int(match[1]) / 1024


class Program:
    def __init__(self, command: Sequence[object], log_prefix: Path, env: Optional[Mapping[str, object]] = None):
        self.stdout_path = Path(f"{log_prefix}.out")
        self.stderr_path = Path(f"{log_prefix}.err")
        with self.stdout_path.open("w") as stdout, self.stderr_path.open("w") as stderr:
            self.process = subprocess.Popen([str(word) for word in command], env=isolated_environment(env),
                                            stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)

    @property
    def log(self) -> str:
        return self.stderr_path.read_text(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout_path.read_text()

    def wait_for_log(self, pattern: str) -> "re.Match[str]":
        def search() -> "re.Match[str]":
            match = re.search(pattern, self.log)
            assert match, f"{pattern!r} is not in the log:\n{self.log}"
            return match

        return eventually(search)

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(timeout=15)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def children(self) -> list[int]:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def cpu_seconds(self) -> float:
        """With that of the children that it has waited for, which counts in hundredths."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        # The id of another process's CPU clock, as clock_getcpuclockid(3) makes it.
        own = time.clock_gettime(~self.process.pid << 3 | 2)
        return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def anonymous_mebibytes(self) -> float:
        """Without the pages of code, which come and go as the kernel pleases and would hide a leak or feign one."""
        return mebibytes_of(self.process.pid, "RssAnon")

    def peak_mebibytes(self) -> float:
        return mebibytes_of(self.process.pid, "VmHWM")

    @property
    def http_address(self) -> str:
        return self.wait_for_log(r"serving HTTP on (\S+)\n")[1]

    @property
    def grpc_address(self) -> str:
        return self.wait_for_log(r"serving gRPC on (\S+)\n")[1]

    def get(self, path: str, headers: Optional[dict[str, str]] = None) -> tuple[int, str]:
        return self.post(path, None, headers)

    def post(self, path: str, body: Optional[bytes], headers: Optional[dict[str, str]] = None) -> tuple[int, str]:
        """With no body it is a GET."""
        request = urllib.request.Request(f"http://{self.http_address}{path}", body, headers or {})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def get_json(self, path: str) -> Any:
        status, body = self.get(path)
        assert status == 200, body
        return json.loads(body)

    def wait_until_ready(self) -> "Program":
        eventually(lambda: self.get("/readyz")[0] == 200, timeout=90)
        return self

    def offered(self, node: str = "gpu-1") -> tuple[int, int]:
        """The node's allocatable GPUs in the inventory, and how many that describes."""
        gpu = self.inventory()[node]["resources"]["gpu"]
        return int(gpu["quantity"]["allocatable"]), len(gpu["info"] or [])

    def inventory(self) -> dict[str, Any]:
        """The nodes of /v1/inventory, by name."""
        return {node["name"]: node for node in self.get_json("/v1/inventory")["nodes"]}
