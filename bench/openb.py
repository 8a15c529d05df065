"""Alibaba's trace of a GPU-sharing cluster as Kubernetes objects, with a tally that owes nothing to gpumuster.

The trace has no placements or memory sizes, so they are made up here."""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

VOLCANO, HAMI, WHOLE = "volcano", "hami", "whole"
SLOTS = 10
# By the trace's model: how its nodes hand cards out, and each card's MiB.
MODELS = {"G2": (VOLCANO, 32768), "G3": (HAMI, 81920), "T4": (HAMI, 15360), "A10": (WHOLE, 24576),
          "P100": (WHOLE, 16384), "V100M16": (WHOLE, 16384), "V100M32": (WHOLE, 32768), "": (WHOLE, 0)}


@dataclass
class Node:
    name: str
    millicores: int
    mebibytes: int
    model: str
    # For each card, the thousandths that each of its pods holds.
    cards: list[dict[str, int]]

    @property
    def scheme(self) -> str:
        return MODELS[self.model][0]

    def card_memory(self, thousandths: int) -> int:
        return MODELS[self.model][1] * thousandths // 1000

    def uuid(self, card: int) -> str:
        return f"GPU-{self.name[-4:]}000{card}-5c87-89ac-b1a6-7b53aa24b0ec"

    def manifest(self) -> dict[str, Any]:
        count = len(self.cards)
        cores, tail = ("", "true,hami-core") if self.scheme == VOLCANO else ("100,", "0,true")
        records = "".join(f"{self.uuid(card)},{SLOTS},{self.card_memory(1000)},{cores}NVIDIA-{self.model},{tail}:"
                          for card in range(count))
        key = "volcano.sh/node-vgpu-register" if self.scheme == VOLCANO else "hami.io/node-nvidia-register"
        resource = "volcano.sh/vgpu-number" if self.scheme == VOLCANO else "nvidia.com/gpu"
        capacity = {"cpu": f"{self.millicores}m", "memory": f"{self.mebibytes}Mi", "pods": "250",
                    resource: str(count if self.scheme == WHOLE else count * SLOTS)}
        return {"metadata": {"name": self.name, "annotations": {} if self.scheme == WHOLE else {key: records}},
                "status": {"capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}]}}


@dataclass
class Pod:
    name: str
    millicores: int
    mebibytes: int
    gpus: int
    thousandths: int
    phase: str
    ends: int
    node: Optional[Node] = None
    cards: list[int] = field(default_factory=list)

    def bind(self, nodes: list[Node]) -> None:
        """To the first node with room, on its fullest cards that have it."""
        for node in nodes:
            if node.millicores < self.millicores or node.mebibytes < self.mebibytes:
                continue
            if node.scheme == WHOLE and self.gpus and self.thousandths < 1000:
                continue
            loads = sorted((-sum(pods.values()), card) for card, pods in enumerate(node.cards) if len(pods) < SLOTS)
            cards = [card for load, card in loads if self.thousandths - load <= 1000][:self.gpus]
            if len(cards) == self.gpus:
                self.node, self.cards = node, cards
                node.millicores -= self.millicores
                node.mebibytes -= self.mebibytes
                for card in cards:
                    node.cards[card][self.name] = self.thousandths
                return

    def release(self) -> None:
        for card in self.cards:
            assert self.node
            del self.node.cards[card][self.name]

    def manifest(self) -> dict[str, Any]:
        limits = {"cpu": f"{self.millicores}m", "memory": f"{self.mebibytes}Mi"}
        annotations = {}
        scheme = self.node.scheme if self.node else VOLCANO
        if self.gpus and scheme == VOLCANO:
            limits |= {"volcano.sh/vgpu-number": str(self.gpus),
                       "volcano.sh/vgpu-memory-percentage": str(self.thousandths // 10)}
        elif self.gpus:
            limits["nvidia.com/gpu"] = str(self.gpus)
        if self.node and self.gpus and scheme != WHOLE:
            share = f"NVIDIA,{self.node.card_memory(self.thousandths)},{self.thousandths // 10}"
            records = "".join(f"{self.node.uuid(card)},{share}:" for card in self.cards)
            annotations = ({"volcano.sh/vgpu-ids-new": records} if scheme == VOLCANO
                           else {"hami.io/vgpu-devices-allocated": f"{records};"})
        return {"metadata": {"name": self.name, "annotations": annotations},
                "spec": {"nodeName": self.node.name if self.node else "",
                         "containers": [{"name": "main", "image": "workload", "resources": {"limits": limits}}]}}


def read_trace(directory: Path) -> tuple[list[Node], list[Pod]]:
    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((directory / name).read_text().splitlines()))

    return ([Node(row["sn"], int(row["cpu_milli"]), int(row["memory_mib"]), row["model"],
                  [{} for _ in range(int(row["gpu"]))]) for row in rows("openb_node_list_all_node.csv")],
            [Pod(row["name"], int(row["cpu_milli"]), int(row["memory_mib"]), int(row["num_gpu"]), int(row["gpu_milli"]),
                 row["pod_phase"], int(row["deletion_time"])) for row in rows("openb_pod_list_default.csv")])


def tally(nodes: list[Node]) -> dict[tuple[str, ...], dict[Any, float]]:
    """By a family's name and the labels to sum it by, what the sums should be."""
    sums: dict[tuple[str, ...], Counter[Any]] = {}

    def add(family: str, key: Any, amount: int) -> None:
        sums.setdefault(tuple(family.split()), Counter())[key] += amount

    for node in nodes:
        for card, pods in enumerate(node.cards):
            uuid = node.uuid(card)
            memory = sum(map(node.card_memory, pods.values()))
            cores = sum(held // 10 for held in pods.values())
            add("gpumuster_gpu_info node", node.name, 1)
            add("gpumuster_gpu_slots_allocated node", node.name, len(pods))
            # Whole cards have no report here, so their size is not known.
            add("gpumuster_gpu_memory_allocated_bytes node", node.name, 0 if node.scheme == WHOLE else memory << 20)
            if node.scheme == VOLCANO:
                add("volcano_vgpu_device_allocated_memory devID", uuid, memory)
                add("volcano_vgpu_device_allocated_cores devID", uuid, cores)
                add("volcano_vgpu_device_shared_number devID", uuid, len(pods))
                for pod, held in pods.items():
                    add("volcano_vgpu_device_memory_allocation_for_a_certain_pod devID podName", (uuid, pod),
                        node.card_memory(held))
            elif node.scheme == HAMI:
                add("hami_gpu_memory_allocated_bytes device_uuid", uuid, memory << 20)
                add("hami_gpu_core_allocated_ratio device_uuid", uuid, cores)
                add("hami_gpu_shared_count device_uuid", uuid, len(pods))
    sums.setdefault(("volcano_vgpu_device_memory_allocation_for_a_certain_pod", "devID", "podName"), Counter())
    return {family: dict(counts) for family, counts in sums.items()}
