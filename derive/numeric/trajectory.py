"""What a family's runner is asked for, and what it gives back."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from derive.core.domains import NON_NEGATIVE, Domain, Domains
from derive.core.errors import InputError

MAX_POINTS = 100_000
MAX_CELLS = 20_000_000
TARGETS = ("auto", "numpy", "numba")
SEED = Domain(NON_NEGATIVE.lower, includes_lower=True, integer=True)

#: An expression, or nested lists of them.
Setting = Any
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class RunOptions:
    until: float
    points: int = 501
    log_time: bool = False
    #: The inputs of a simulated network, or the size of an ensemble of weights.
    simulate: int | None = None
    repeats: int = 1
    reduced: bool = False
    #: None leaves it to the runner.
    tolerance: float | None = None
    #: The error at which a run has converged.
    threshold: float = 1e-8
    target: str = "auto"
    #: How many runs share the cost of compiling.
    ensemble: int = 1

    def __post_init__(self) -> None:
        limits = {
            "until": (0 < self.until < inf, "positive and finite"),
            "points": (2 <= self.points <= MAX_POINTS, f"between 2 and {MAX_POINTS:,}"),
            "simulate": (self.simulate is None or self.simulate >= 2, "at least 2"),
            "repeats": (self.repeats >= 1, "at least 1"),
            "tolerance": (
                self.tolerance is None or 1e-13 <= self.tolerance <= 1e-3,
                "between 1e-13 and 1e-3",
            ),
            "threshold": (0 < self.threshold < inf, "positive and finite"),
            "target": (self.target in TARGETS, f"one of {', '.join(TARGETS)}"),
        }
        for name, (holds, described) in limits.items():
            if not holds:
                raise InputError(f"--{name} must be {described}, not {getattr(self, name)}.")

    def times(self, columns: int) -> np.ndarray:
        rows = self.points * self.ensemble
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"{rows} rows of {columns} numbers are past the limit of {MAX_CELLS:,}. Lower --points."
            )
        if self.log_time:
            return np.append(0, np.geomspace(self.until, min(0.1, self.until / 1000), self.points - 1)[::-1])
        return np.append(self.until * np.arange(self.points - 1) / (self.points - 1), self.until)


@dataclass(frozen=True)
class Trajectory:
    """`groups` are columns that belong in one panel. The column `watched` tells runs apart."""

    clock: str
    times: np.ndarray
    groups: dict[str, Columns]
    watched: str
    summary: dict[str, float]
    #: Groups that are drawn on a logarithmic axis.
    decaying: Collection[str] = ()
    #: Other accounts of some columns, such as "simulated", at the same times.
    beside: dict[str, Columns] = field(default_factory=dict)
    #: Vector fields (x, y, u, v) in the plane of two named coordinates.
    fields: dict[str, tuple[np.ndarray, ...]] = field(default_factory=dict)
    plane: tuple[str, ...] = ()
    #: Assignments that continue the run from its end.
    state: dict[str, Any] = field(default_factory=dict)
    #: Why the run is a divergence, if it is one.
    divergence: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Runner:
    """`domains` has every name that a run takes. Those in `arrays` take lists."""

    domains: Domains
    run: Callable[[Mapping[str, Setting], RunOptions], Trajectory]
    arrays: Collection[str] = ()


def number(settings: Mapping[str, Setting], name: str, default: float | None = None) -> float:
    value: Expr | None = settings.get(name)
    if value is None and default is not None:
        return default
    if value is None or not value.is_number:
        missing = name if value is None else min(map(str, value.atoms(Symbol)))
        raise InputError(f"no value for {missing}. Add {missing}=….")
    return float(value)
