"""The order-parameter ODEs as a flow of one vector: in full, or reduced by the symmetric ansatz."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from math import hypot
from types import ModuleType
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Expr, Symbol

from codegen.function import compile_function
from derive.core.calculus import jacobian, nodes, substitute
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.integration import Field
from derive.online.arrays import FLOOR, KINK_FLOOR
from derive.online.reduction import ERROR, order_parameters, reduced
from derive.online.rule import Rule
from derive.online.runs.start import Start
from derive.online.symbols import C, Q, R, S

#: Sums over K² units cancel, so for more units than this the reduced equations get more digits.
MAX_FLOAT_UNITS = 30
REDUCED_DIGITS = 40
#: Errors are relative to each variable, or to this where it is smaller.
SMALL = 1e-2


@dataclass(frozen=True)
class System:
    start: np.ndarray
    slope: Field
    error: Callable[[np.ndarray], float]
    #: The order parameters by name.
    unpack: Callable[[np.ndarray], dict[str, np.ndarray]]
    floor: Any = SMALL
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
    variables, apart = order_parameters(rule), {R: S, Q: C}

    def separated(of: Callable[[Symbol], Any]) -> list[Any]:
        return [of(name) - of(apart[name]) if name in apart else of(name) for name in variables]

    def unpack(state: np.ndarray) -> dict[str, np.ndarray]:
        own = dict(zip(variables, state, strict=True))
        return {name.name: np.array(own[name] + own.get(apart.get(name), 0)) for name in variables}

    shifted = {name: name + other for name, other in apart.items()}
    rates = [substitute(rate, shifted) for rate in separated(partial(reduced, rule))]
    closed = not any(isinstance(node, GaussianIntegral | Orthant) for node in nodes(*rates))
    precise = closed and values["K"] > MAX_FLOAT_UNITS
    least = FLOOR if rule.kinked or not closed else 0
    compiled = partial(_compiled, variables, values, precise, KINK_FLOOR if rule.kinked else least)
    errors = _compiled(variables, values, precise, least, [substitute(reduced(rule, ERROR), shifted)])
    first = np.array(separated(lambda name: start[name.name]))
    floor = np.full(len(first), SMALL / values["K"])
    system = System(first, compiled(rates), lambda state: errors(state)[0], unpack, floor)
    if not precise:
        return system
    floor[0] = min(floor[0], abs(first[0]) or 1)
    entries = compiled([entry for row in jacobian(rates, variables) for entry in row])
    return replace(system, jacobian=lambda state: entries(state).reshape(len(first), -1))


def _compiled(
    variables: Sequence[Symbol],
    values: Mapping[str, float],
    precise: bool,
    least: float,
    expressions: list[Expr],
) -> Field:
    """As in the generated module, vectors are lengthened until no eigenvalue is below `least`."""
    function = compile_function(
        (*variables, *map(Symbol, values)), expressions, "mpmath" if precise else "math"
    )

    def evaluate(state: np.ndarray) -> np.ndarray:
        r, q, s, c, *others = state
        K, T = values["K"], values["T"]
        blocks = ((q, r), (q + K * c, r + K * s))
        lift = max(0, *(least * T - (a + T) / 2 + hypot((a - T) / 2, b) for a, b in blocks)) if least else 0
        numbers = (r, q + lift, s, c, *others, *{**values, "T": T + lift}.values())
        if not precise:
            return np.array(function(*numbers))
        with mp.workdps(REDUCED_DIGITS + 3 * int(np.log10(K))):
            try:
                return np.array([float(mp.re(result)) for result in function(*map(mpf, numbers))])
            except ZeroDivisionError:
                return np.full(len(expressions), np.nan)

    return evaluate
