"""A measured figure, and the readings of a process from which figures are made."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: Optional[float] = None
    at_least: Optional[float] = None

    def is_met(self) -> bool:
        return ((self.at_most is None or self.value <= self.at_most)
                and (self.at_least is None or self.value >= self.at_least))

    def row(self) -> str:
        def text(number: float) -> str:
            return f"{number:.3g} {self.unit}".strip() if number < 1000 else f"{number:,.0f} {self.unit}".strip()

        bounds = [f"{name} {text(bound)}" for name, bound in (("at most", self.at_most), ("at least", self.at_least))
                  if bound is not None]
        return f"| {self.name} | {text(self.value)} | {', '.join(bounds)}{'' if self.is_met() else ': MISSED'} |"


def peak_mebibytes(pid: int) -> float:
    """The most that has been resident, shared libraries included."""
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert match, f"process {pid} has ended"
    return int(match[1]) / 1024
