"""The second unit's free energy straight from its definition, with no formula of the derivation.

Both margins are found by brute force, the task is evaluated as the model file wrote it, and both fields are
integrated by quadrature. The weights' term is the determinant of all overlaps, at tiny n and δ and a huge β.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.interpolate import make_interp_spline
from scipy.stats import norm
from sympy import Symbol

from codegen.check import CheckRow
from codegen.function import compile_function
from derive.replica.brute_force import RESOLUTION, Values, minimum, slopes, tabulated
from derive.replica.coupled.model import Pair, margin1, switches_of, target
from derive.replica.coupled.program import layouts, sample_points
from derive.replica.coupled.theory import PairTheory
from derive.replica.definitions import Definition
from derive.replica.envelope import Pieces
from derive.replica.solver.windows import Array
from derive.replica.symbols import kappa, margin
from derive.replica.theory import TARGETS

#: Steps in the first margin are placed to `RESOLUTION`.
TOLERANCE = 1e-6
#: The first field is integrated over this many deviations.
REACH = 8.0


class PairDefinition:
    """The free energy and the error rates at any order parameters, for one set of the model's parameters."""

    def __init__(self, pair: Pair, values: Values) -> None:
        self.pair, self.kappa = pair, values[kappa.name]
        point = {symbol: values[symbol.name] for symbol in pair.parameters}

        def compiled(arguments: Sequence[Symbol], outputs: Sequence[Any]) -> Any:
            return partial(compile_function((*point, *arguments), outputs, "numpy"), *point.values())

        self.first_cost = compiled([margin], [pair.first.cost.expression])
        self.switches = compiled([target, margin1], [margin1, *switches_of(*pair.task.values())])
        self.task = compiled([target, margin1], [pair.task["label"], pair.task["share"]])
        self.cost = compiled([target, margin1, margin], [pair.task["cost"]])
        self.first_knots = self._knots(pair.first.cost.pieces(point))
        self.second_knots = self._knots(*(rule.pieces for rule in pair.rules(point)))
        self._first, self._second = cache(self._first_table), cache(self._second_table)

    def _knots(self, *costs: Pieces) -> list[float]:
        return sorted({self.kappa + piece.upper.at for pieces in costs for piece in pieces[:-1]})

    def __call__(self, values: Values) -> dict[str, float]:
        variance, r = 1 - values["m_i"] ** 2, values["r"]
        theta = values["theta"] * self.pair.first.threshold
        theta2 = values["theta2"] * self.pair.threshold
        energy, errors = 0.0, {1: 0.0, -1: 0.0}
        for zeta in TARGETS:
            before, weights, _, kinds, after = self._first(zeta, variance * values["x"])
            chance = (1 + zeta * values["m_o"]) / 2 * weights * norm.pdf(before, -zeta * theta, variance**0.5)
            field = r * (zeta * before + theta) + values["z_hat"] * zeta * (after - before) - theta2
            near = abs(before + zeta * theta) < REACH * variance**0.5
            for kind in np.unique(kinds[near]):
                typical, chosen = np.median(after[kinds == kind]) + RESOLUTION, near & (kinds == kind)
                label, share = map(float, self.task(zeta, typical))
                if label and share:
                    table = self._second(zeta, typical, variance * values["x2"])
                    means = _smoothed(table, label * field[chosen], (variance * (1 - r * r)) ** 0.5)
                    cost, error = share * chance[chosen] @ means
                    energy, errors[int(label)] = energy + cost, errors[int(label)] + error
        return {
            "free_energy": values["alpha"] * energy + _spheres(values),
            "error_rate": errors[1] + errors[-1],
            "error_on": errors[-1],
            "error_off": errors[1],
        }

    def _first_table(self, zeta: int, x: float) -> tuple[Array, ...]:
        """By the margin before learning: the energy, a code for the task, and the margin after."""

        def rows(field: Array) -> Sequence[Array]:
            energy, after = minimum(lambda at: self.first_cost(at)[0], self.first_knots, field, x)
            _, *states = self.switches(zeta, after + RESOLUTION)
            code = sum(3**n * state for n, state in enumerate([after + RESOLUTION > self.kappa, *states]))
            return energy, np.asarray(code), after

        return tabulated(rows)

    def _second_table(self, zeta: int, first: float, x: float) -> tuple[Array, ...]:
        def rows(field: Array) -> Sequence[Array]:
            energy, after = minimum(lambda at: self.cost(zeta, first, at)[0], self.second_knots, field, x)
            return energy, after + RESOLUTION < self.kappa

        return tabulated(rows)


def _smoothed(table: tuple[Array, ...], centres: Array, deviation: float) -> Array:
    """The Gaussian means of a table's rows about each centre. They are smooth, so a grid serves."""
    nodes, weights, *rows = table
    grid = np.arange(centres.min() - deviation, centres.max() + deviation, deviation / 8)
    means = weights * np.exp(-(((nodes - grid[:, None]) / deviation) ** 2) / 2) @ np.transpose(rows)
    return make_interp_spline(grid, means / (deviation * np.sqrt(2 * np.pi)), k=9)(centres)


def _spheres(values: Values) -> float:
    """The part of order δ in −log det Q/2βn. Q has the block `own` on its diagonal, `shared` off it."""
    with mp.workdps(300):
        n, beta, delta = mpf(10) ** -120, mpf(10) ** 60, mpf(10) ** -20
        first, second, r = values["x"] / beta, values["x2"] / (delta * beta), mpf(values["r"])
        s = r - values["z_hat"] * first
        own, shared = mp.matrix([[1, r], [r, 1]]), mp.matrix([[1 - first, s], [s, 1 - second]])
        both = (n - 1) * mp.log(mp.det(own - shared)) + mp.log(mp.det(own + (n - 1) * shared))
        alone = (n - 1) * mp.log(first) + mp.log(1 + (n - 1) * (1 - first))
        return float(-(both - alone) / (2 * beta * n * delta))


def check_definitions(pair: Pair, module: ModuleType, seed: int) -> list[CheckRow]:
    theories = {suffix: PairTheory(pair, layout) for layout, suffix in layouts(pair).items()}
    gaps: dict[str, list[float]] = defaultdict(list)
    for point in sample_points(pair, seed, 1):
        suffix = point["only"][0].removeprefix("free_energy")
        for routine, gap in _gaps(theories[suffix], module, suffix, point).items():
            gaps[routine].append(gap)
    against = {
        "jacobian": "differences of the equations",
        "saddle_point_equations": "differences of the integrals",
    }
    return [
        CheckRow(
            name, against.get(name, "the defining integral"), float(np.max(found)), TOLERANCE, len(found)
        )
        for name, found in gaps.items()
    ]


def _gaps(theory: PairTheory, module: ModuleType, suffix: str, point: Values) -> dict[str, float]:
    pair = theory.pair
    first, second = ([each.name for each in unit.order_parameters] for unit in (theory.first, theory))
    keywords = ("alpha", "m_o", "m_i", *map(str, pair.parameters), *first, *second)

    def computed(routine: str, values: Values) -> Any:
        return getattr(module, routine + suffix)(**{name: values[name] for name in keywords})

    alone, coupled = Definition(pair.first), PairDefinition(pair, point)
    expected: dict[str, Any] = coupled(point)
    expected["saddle_point_equations"] = np.append(
        slopes(lambda at: alone(at)["free_energy"], point, first),
        slopes(lambda at: coupled(at)["free_energy"], point, second),
    )
    expected["jacobian"] = slopes(partial(computed, "saddle_point_equations"), point, [*first, *second])
    return {
        routine: np.max(abs(computed(routine, point) - value)) / (1 + np.max(abs(value)))
        for routine, value in expected.items()
    }
