"""The order-parameter ODEs as a flow of one vector: in full, or reduced by the symmetric ansatz."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from types import ModuleType
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Expr, Symbol

from codegen.function import compile_function
from derive.core.calculus import jacobian, nodes, substitute
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.integration import Field
from derive.online.reduction import ERROR, order_parameters, reduced
from derive.online.rule import Rule
from derive.online.runs.start import Start
from derive.online.symbols import C, Q, R, S

#: Sums over K² units cancel, so for more units than this the reduced equations get more digits.
MAX_FLOAT_UNITS = 30
REDUCED_DIGITS = 40


@dataclass(frozen=True)
class System:
    start: np.ndarray
    slope: Field
    error: Callable[[np.ndarray], float]
    #: The order parameters by name.
    unpack: Callable[[np.ndarray], dict[str, np.ndarray]]
    #: The size below which each variable's error is held absolutely.
    floor: Any = 1e-2
    jacobian: Field | None = None


def full_system(module: ModuleType, start: Start, values: Mapping[str, float]) -> System:
    """The vector holds the upper triangle of Q, then R, theta and v."""
    upper = np.triu_indices(len(start.student["Q"]))

    def pack(arrays: Any) -> np.ndarray:
        overlaps, *others = arrays
        return np.concatenate([overlaps[upper], *(array.ravel() for array in others)])

    places, used = {}, 0
    for name, array in start.student.items():
        if name == "Q":
            places[name] = np.zeros(array.shape, int)
            places[name][upper] = places[name].T[upper] = np.arange(len(upper[0]))
        else:
            places[name] = used + np.arange(array.size).reshape(array.shape)
        used = places[name].max() + 1

    def unpack(state: np.ndarray) -> dict[str, np.ndarray]:
        return {name: state[place] for name, place in places.items()}

    def bound(function: Callable[..., Any]) -> Callable[[np.ndarray], Any]:
        wanted = signature(function).parameters
        fixed = {name: value for name, value in {**values, **start.teacher}.items() if name in wanted}
        return lambda state: function(**unpack(state), **fixed)

    rhs, error = bound(module.rhs), bound(module.generalization_error)
    return System(pack(start.student.values()), lambda state: pack(rhs(state)), error, unpack)


def reduced_system(rule: Rule, start: Mapping[str, float], values: Mapping[str, float]) -> System:
    """The vector holds R − S and Q − C in place of R and Q, so that error control sees them however small."""
    variables = order_parameters(rule)
    apart = {R: S, Q: C}
    shifted = {name: name + other for name, other in apart.items()}
    rates = [reduced(rule, name) - (reduced(rule, apart[name]) if name in apart else 0) for name in variables]
    *rates, error = (substitute(each, shifted) for each in (*rates, reduced(rule, ERROR)))
    precise = values["K"] > MAX_FLOAT_UNITS and not any(
        isinstance(node, GaussianIntegral | Orthant) for node in nodes(*rates)
    )

    def compiled(expressions: list[Expr]) -> Field:
        function = compile_function(
            (*variables, *map(Symbol, values)), expressions, "mpmath" if precise else "math"
        )
        return (
            _in_mpmath(function, values, len(expressions))
            if precise
            else lambda state: np.array(function(*state, *values.values()))
        )

    def unpack(state: np.ndarray) -> dict[str, np.ndarray]:
        own = dict(zip(variables, state, strict=True))
        return {name.name: np.array(own[name] + own.get(apart.get(name), 0)) for name in variables}

    first = np.array(
        [start[name.name] - (start[apart[name].name] if name in apart else 0) for name in variables]
    )
    floor = np.full(len(first), 1e-2 / values["K"])
    errors = compiled([error])
    if not precise:
        return System(first, compiled(rates), lambda state: errors(state)[0], unpack, floor)
    floor[0] = min(floor[0], abs(first[0]) or 1)
    entries = compiled([entry for row in jacobian(rates, variables) for entry in row])
    return System(
        first,
        compiled(rates),
        lambda state: errors(state)[0],
        unpack,
        floor,
        lambda state: entries(state).reshape(len(first), -1),
    )


def _in_mpmath(function: Callable[..., Any], values: Mapping[str, float], size: int) -> Field:
    def evaluate(state: np.ndarray) -> np.ndarray:
        with mp.workdps(REDUCED_DIGITS + 3 * int(np.log10(values["K"]))):
            try:
                return np.array([float(mp.re(x)) for x in function(*map(mpf, (*state, *values.values())))])
            except ZeroDivisionError:
                return np.full(size, np.nan)

    return evaluate
