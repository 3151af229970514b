"""The few forms that a quantity can take. The verbs know these, and no family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Eq, Expr, Symbol

#: Values of parameters, as mpmath numbers at the working precision.
Point = Mapping[Symbol, Any]
#: What the user assigned: numbers, ±oo or expressions in other parameters.
Given = Mapping[Symbol, Expr]


@dataclass(frozen=True)
class Step:
    """One line of a derivation: what was done, and what it gave."""

    description: str
    equations: tuple[Eq | Expr, ...] = ()


@dataclass(frozen=True)
class Condition:
    """The quantity exists only where `positive` > 0; `otherwise` tells the user why not."""

    positive: Expr
    otherwise: str


@dataclass(frozen=True)
class ClosedForm:
    """An explicit expression in the parameters. It may hold Gaussian integrals."""

    expression: Expr
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class IndexedArray:
    """An entry, such as dQ[i, j], as sums over units of named kernels. `kernels` defines each of them."""

    indices: tuple[Symbol, ...]
    expression: Expr
    kernels: tuple[Eq, ...]
    #: The same, with the kernels written out in the entries of the state, such as Q[i, k].
    written_out: Expr


@dataclass(frozen=True)
class Regime:
    """`value` where all `equations` vanish. There are as many equations as unknowns, possibly none."""

    unknowns: tuple[Symbol, ...]
    equations: tuple[Expr, ...]
    value: Expr


@dataclass(frozen=True)
class Solution:
    """The regime that holds at a point, and its unknowns, close enough for Newton's method to finish.

    A solver that has the quantity itself to float accuracy gives `value` and an estimate of its
    `error`, and nothing is polished unless more digits are asked for.
    """

    regime: str
    unknowns: Mapping[Symbol, Any] = field(default_factory=dict)
    value: float | None = None
    error: float | None = None


@dataclass(frozen=True)
class Implicit:
    """A root, a fixed point, a saddle point or an optimum: a system of equations in each of its regimes.

    `locate(point, near)` is the rule that picks the regime and the branch, and `rule` says it in words.
    `near` is the solution at a neighbouring point, or None; it may speed the search but not change its
    result. Regimes are derived only when they are needed.
    """

    parameters: tuple[Symbol, ...]
    regimes: Mapping[str, Callable[[], Regime]]
    locate: Callable[[Point, Solution | None], Solution]
    rule: str


@dataclass(frozen=True)
class Procedure:
    """A float that only an algorithm gives."""

    parameters: tuple[Symbol, ...]
    compute: Callable[[Point], float]


Form = ClosedForm | IndexedArray | Implicit | Procedure
