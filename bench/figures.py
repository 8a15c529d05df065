"""A measured figure, and its target."""

import statistics
from dataclasses import dataclass
from typing import Iterable, Optional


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


def latency_figures(name: str, milliseconds: list[float], at_most: Optional[float] = None) -> list[Figure]:
    return [Figure(f"{name}, median of {len(milliseconds):,}", statistics.median(milliseconds), "ms"),
            Figure("The same, 99th percentile", statistics.quantiles(milliseconds, n=100)[98], "ms", at_most)]


def print_table(figures: Iterable[Figure]) -> int:
    """Each row as soon as it is measured. Returns the exit status: 1 if a target is missed."""
    print("| Measure | Result | Target |\n|---|---|---|", flush=True)
    status = 0
    for figure in figures:
        print(figure.row(), flush=True)
        status |= not figure.is_met()
    return status
