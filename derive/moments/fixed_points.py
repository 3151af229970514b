"""Where the moments come to rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from sympy import Expr, Matrix, S, Symbol
from sympy.polys.matrices import DomainMatrix

from codegen.function import compile_function
from derive.core.calculus import free_symbols, jacobian, substitute
from derive.core.errors import NoSolution
from derive.core.forms import ClosedForm, Condition, Form, Implicit, Point, Regime, Solution
from derive.moments.maps import Maps
from derive.moments.rule import degree_in
from derive.numeric.assigning import as_implicit

#: A linear system with more unknowns than this is solved in numbers.
MAX_SYMBOLIC = 5
#: The flow is followed this long, which is enough for rates down to 1e-12 or so.
HORIZON = 1e15
MAX_STEPS = 3000
UNBOUNDED = 1e12
#: Newton's method works to relative accuracy, so a moment that vanishes must start at exactly 0.
NEGLIGIBLE = 1e-11


def fixed_mean(maps: Maps, i: int) -> Form:
    rule = maps.rule
    if rule.linear:
        return _zero(maps, [maps.mean_change(k) for k in range(len(rule.means))], rule.means, rule.means[i])
    return _zero(maps, maps.changes(), (*rule.means, *rule.covariances), rule.means[i])


def fixed_langevin(maps: Maps, i: int) -> Form:
    return _zero(maps, list(map(maps.at_mean, maps.langevins())), maps.rule.means, maps.rule.means[i])


def fixed_covariance(maps: Maps, i: int, j: int, require_stable: Callable[[Point], None]) -> Form:
    """An unstable fixed point of the covariance is no covariance at all, so it is refused."""
    rule, size = maps.rule, len(maps.rule.weights)
    changes, unknowns = maps.changes(), (*rule.means, *rule.covariances)
    if not rule.linear:
        return _zero(maps, changes, unknowns, rule.covariance(i, j))
    if len(rule.covariances) <= MAX_SYMBOLIC:
        means = {mean: _solved(maps, changes[:size], rule.means, mean).expression for mean in rule.means}
        changes, unknowns = [substitute(change, means) for change in changes[size:]], rule.covariances
    form = as_implicit(_zero(maps, changes, unknowns, rule.covariance(i, j)))

    def locate(point: Point, near: Solution | None) -> Solution:
        require_stable(point)
        return form.locate(point, near)

    parameters = free_symbols(*form.parameters, *rule.parameters)
    return replace(form, parameters=parameters, locate=locate, rule="Where the second moments converge.")


def _zero(
    maps: Maps, changes: Sequence[Expr], unknowns: Sequence[Symbol], wanted: Symbol
) -> ClosedForm | Implicit:
    if degree_in(changes, frozenset(unknowns)) in (0, 1) and len(unknowns) <= MAX_SYMBOLIC:
        return _solved(maps, changes, unknowns, wanted)
    fixed = tuple(symbol for symbol in free_symbols(*changes) if symbol not in unknowns)
    starts = () if maps.rule.linear else maps.rule.weights

    def locate(point: Point, near: Solution | None) -> Solution:
        start = [float(point[weight]) for weight in starts] + [0.0] * (len(unknowns) - len(starts))
        return Solution("at rest", settle(changes, unknowns, point, start))

    regimes = {"at rest": lambda: Regime(tuple(unknowns), tuple(changes), wanted)}
    origin = f"the weights {', '.join(map(str, starts))}" if starts else "zero"
    return Implicit((*fixed, *starts), regimes, locate, f"The one that the moments approach from {origin}.")


def _solved(maps: Maps, changes: Sequence[Expr], unknowns: Sequence[Symbol], wanted: Symbol) -> ClosedForm:
    """The zeros of affine changes. On a line or a plane of them, the later unknowns stay free."""
    offsets = Matrix([substitute(change, dict.fromkeys(unknowns, S.Zero)) for change in changes])
    system = Matrix(jacobian(changes, unknowns)).row_join(offsets).applyfunc(maps.tidy)
    reduced, determinant, pivots = DomainMatrix.from_Matrix(system, composite=True).rref_den(method="FF")
    if len(unknowns) in pivots:
        raise NoSolution("there is no fixed point: the moments drift for ever.")
    scale, matrix = reduced.domain.to_sympy(determinant), reduced.to_Matrix()
    values = {unknown: unknown for unknown in unknowns}
    for row, pivot in enumerate(pivots):
        free = (matrix[row, k] * term for k, term in enumerate([*unknowns, S.One]) if k not in pivots)
        values[unknowns[pivot]] = -sum(free) / scale
    value = maps.tidy(values[wanted])
    regular = Condition(
        value.as_numer_denom()[1] ** 2, "the equations of the fixed point are singular there."
    )
    return ClosedForm(value, () if regular.positive.is_number else (regular,))


def settle(
    changes: Sequence[Expr], unknowns: Sequence[Symbol], point: Point, start: Sequence[float]
) -> dict[Symbol, float]:
    """Follows dm/dt = Δm(m), which has the fixed points of the map, and reaches them at any rate."""
    from derive.numeric.integration import steps

    parameters = [symbol for symbol in free_symbols(*changes) if symbol not in unknowns]
    function = compile_function((*unknowns, *parameters), changes, "math")
    values = [float(point[parameter]) for parameter in parameters]
    flow = steps(lambda state: np.array(function(*state, *values)), np.array(start), HORIZON, 1e-9, 1e-13)
    with np.errstate(all="ignore"):
        for solver in islice(flow, MAX_STEPS):
            if np.abs(solver.y).max() > UNBOUNDED:
                raise NoSolution("the moments diverge from this start.")
    if solver.status != "finished":
        raise NoSolution("the moments do not come to rest from this start.")
    return {
        name: float(value) * (abs(value) > NEGLIGIBLE) for name, value in zip(unknowns, solver.y, strict=True)
    }
