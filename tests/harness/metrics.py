"""Prometheus's text format, and a real Prometheus."""

import http.server
import json
import re
import threading
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from .control_plane import ControlPlane
from .machine import address_of
from .program import ROOT, Program
from .waiting import eventually, free_port

LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def samples(text: str, name: str, *keys: str) -> dict[Any, float]:
    """A family's values, summed by those labels: by the value of one, or by a tuple of several."""
    sums: dict[Any, float] = {}
    for labels, value in re.findall(rf"^{name}(?:\{{(.*)\}})? (\S+)$", text, re.MULTILINE):
        named = dict(LABEL.findall(labels))
        key = named[keys[0]] if len(keys) == 1 else tuple(named[key] for key in keys)
        sums[key] = sums.get(key, 0) + float(value)
    return sums


def scrape_token(cluster: ControlPlane) -> str:
    """Of the account that deploy/monitoring ships."""
    cluster.send("POST", "/api/v1/namespaces", {"metadata": {"name": "monitoring"}})
    cluster.kubectl("apply", "-f", ROOT / "deploy/monitoring/scrape-account.yaml")
    return cluster.account_token("monitoring", "gpumuster-scrape")


class Exporter:
    """Serves whatever `text` holds."""

    def __init__(self, text: str = ""):
        self.text = text
        exporter = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.end_headers()
                self.wfile.write(exporter.text.encode())

            def log_message(self, *_: object) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def dcgm_scrape(node: str, cards: int, changes: dict[int, dict[str, float]] | None = None) -> str:
    """Of healthy H100s named as a Machine names them, but for the `changes` to some of them."""
    healthy = {"GPU_TEMP": 40.0, "GPU_UTIL": 90, "FB_USED": 60000, "FB_FREE": 21000, "XID_ERRORS": 0,
               "CLOCK_THROTTLE_REASONS": 0, "PCIE_REPLAY_COUNTER": 0}
    return "".join(f'DCGM_FI_DEV_{name}{{gpu="{slot}",UUID="GPU-{slot}",pci_bus_id="0000{address_of(slot).upper()}",'
                   f'modelName="NVIDIA H100 80GB HBM3",Hostname="{node}"}} {value}\n'
                   for slot in range(cards) for name, value in (healthy | (changes or {}).get(slot, {})).items())


def scraping(**jobs: str) -> dict[str, Any]:
    """A configuration that scrapes each job's address five times a second."""
    return {"scrape_configs": [{"job_name": job, "scrape_interval": "200ms", "static_configs": [{"targets": [address]}]}
                               for job, address in jobs.items()]}


class Prometheus:
    def __init__(self, config: dict[str, Any], directory: Path):
        (directory / "prometheus.json").write_text(json.dumps(config))
        self._address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self.program = Program(["prometheus", f"--config.file={directory}/prometheus.json",
                                f"--storage.tsdb.path={directory}/tsdb", f"--web.listen-address={self._address}"],
                               directory / "prometheus")
        eventually(lambda: self.values("vector(1)") == [1])

    def query(self, expression: str) -> Any:
        url = f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
            return json.load(reply)["data"]["result"]

    def values(self, expression: str) -> list[float]:
        return sorted(float(one["value"][1]) for one in self.query(expression))
