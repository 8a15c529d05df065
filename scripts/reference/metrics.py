"""The metrics, as the programs themselves export them."""

import json
import re
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from .markdown import Entry, codes, table

PORTS = ["--http-address", "127.0.0.1:0", "--grpc-address", "127.0.0.1:0"]
# The examples have no finding of the ledger's, and a metric's labels show only in its series.
POD_WITH_A_FINDING = {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"nodeName": "v100-1", "containers": [
    {"name": "a", "resources": {"limits": {"volcano.sh/vgpu-number": "1"}}}]}}
# Nothing listens there. A controller exports its own metrics all the same.
NO_CLUSTER = {"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
              "clusters": [{"name": "a", "cluster": {"server": "http://127.0.0.1:1"}}]}


def scrape(command: list[str], awaited: str) -> str:
    """Runs a server until its metrics have that text."""
    with subprocess.Popen([*command, *PORTS], stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stderr or [] if "serving HTTP on" in line)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline:
                with opener.open(f"http://{address}/metrics", timeout=30) as reply:
                    text: str = reply.read().decode()
                if awaited in text:
                    return text
            raise TimeoutError(f"{command} exports no {awaited}")
        finally:
            server.kill()


def server_metrics(gpumuster: Path, root: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        pod, kubeconfig = Path(folder, "pod.json"), Path(folder, "kubeconfig")
        pod.write_text(json.dumps(POD_WITH_A_FINDING))
        kubeconfig.write_text(json.dumps(NO_CLUSTER))
        sources = [root / "examples/fleet", root / "examples/shared-gpus.yaml", pod]
        text = scrape([str(gpumuster), "serve", *(f"--from={one}" for one in sources)], "gpumuster_gpu_info{")
        text += scrape([str(gpumuster), "controller", f"--kubeconfig={kubeconfig}"], "gpumuster_watch_errors_total{")
    labels: dict[str, dict[str, None]] = {}
    for name, pairs in re.findall(r"^(\w+)\{(.*)\} ", text, re.MULTILINE):
        labels.setdefault(name, {}).update(dict.fromkeys(re.findall(r'(?:^|",)(\w+)="', pairs)))
    helps = dict(re.findall(r"^# HELP (\w+) (.*)", text, re.MULTILINE))
    return table(["Metric", "Labels", "Meaning"],
                 ([f"`{name}`", codes(labels.get(name, [])), helps[name]] for name in sorted(helps)))


def readings(reference: Entry) -> str:
    def row(one: Entry) -> list[str]:
        return [f"`gpumuster_card_{one['name']}`", one["dcgmName"] and f"`DCGM_FI_DEV_{one['dcgmName']}`", one["help"]]

    return table(["Metric", "With `--compat-metrics dcgm`", "Meaning"], map(row, reference["readings"]))
