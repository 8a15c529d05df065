"""Made-up SDLs, and Akash's own reading of them."""

import json
from pathlib import Path
from typing import Any, Optional, Sequence

from .program import ROOT, output_of

READ_SDL = ROOT / "tests/akash_client/read_sdl.js"
EXAMPLE = ROOT / "examples/sdl/chat.yaml"
RICH = ROOT / "tests/fuzz/seeds/deployments/rich.yaml"


def read_with_akash(paths: Sequence[Path]) -> list[Any]:
    """For each file its version, manifest and groups, or None if the library refuses it."""
    return [json.loads(line) for line in output_of("node", READ_SDL, *paths).split("\n")[:-1]]


def profile(cpu: object = 1, memory: str = "1Gi", gpus: int = 0, models: Optional[list[dict[str, str]]] = None,
            storage: object = None) -> dict[str, Any]:
    resources = {"cpu": {"units": cpu}, "memory": {"size": memory}, "storage": storage or {"size": "1Gi"}}
    if gpus:
        resources["gpu"] = {"units": gpus, "attributes": {"vendor": {"nvidia": models}}}
    return {"resources": resources}


def sdl_of(profiles: dict[str, Any], counts: Optional[dict[str, int]] = None) -> dict[str, Any]:
    """A service for each profile, under the same name. As JSON it is also YAML."""
    return {
        "version": "2.0",
        "services": {name: {"image": "workload", "expose": [{"port": 80, "to": [{"global": True}]}]}
                     for name in profiles},
        "profiles": {
            "compute": profiles,
            "placement": {"here": {"pricing": {name: {"denom": "uakt", "amount": 100} for name in profiles}}},
        },
        "deployment": {name: {"here": {"profile": name, "count": (counts or {}).get(name, 1)}} for name in profiles},
    }
