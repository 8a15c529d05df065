"""Prometheus's text format, and a real Prometheus."""

import json
import re
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from .program import Program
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


class Prometheus:
    def __init__(self, config: dict[str, Any], directory: Path):
        (directory / "prometheus.json").write_text(json.dumps(config))
        self._address = f"127.0.0.1:{free_port()}"
        self.program = Program(["prometheus", f"--config.file={directory}/prometheus.json",
                                f"--storage.tsdb.path={directory}/tsdb", f"--web.listen-address={self._address}"],
                               directory / "prometheus")
        eventually(lambda: self.values("vector(1)") == [1])

    def query(self, expression: str) -> Any:
        url = f"http://{self._address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
            return json.load(reply)["data"]["result"]

    def values(self, expression: str) -> list[float]:
        return sorted(float(one["value"][1]) for one in self.query(expression))
