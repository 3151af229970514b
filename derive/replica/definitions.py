"""The free energy straight from its definition: brute-force minimisation, and quadrature of every level.

It shares no formula with the derivation. The sphere's term comes from the determinant of the Parisi matrix,
at a tiny n and a huge β.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from sympy import Symbol

from codegen.check import CheckRow
from codegen.function import compile_function
from derive.replica.brute_force import RESOLUTION, Values, minimum, panels, slopes, tabulated
from derive.replica.model import Perceptron
from derive.replica.program import layouts, sample_points
from derive.replica.solver.windows import Array
from derive.replica.symbols import Q, margin
from derive.replica.theory import Theory

TOLERANCES = {"free_energy": 1e-9, "saddle_point_equations": 1e-6, "jacobian": 1e-6}
ERROR_TOLERANCE = 1e-6


class Definition:
    """The free energy and the error rates of a model above capacity, at any order parameters."""

    def __init__(self, model: Perceptron) -> None:
        self.model, self.phase = model, model.cold_phases[0]
        self.cost = compile_function((margin, *self._own), [model.cost.expression], "numpy")
        self._table = lru_cache(maxsize=8)(self._tabulated)

    @property
    def _own(self) -> list[Symbol]:
        return [Symbol("kappa"), *self.model.parameters]

    def __call__(self, values: Values) -> dict[str, float]:
        model, phase, scale = self.model, self.phase, 1 - values["m_i"] ** 2
        norm = values["Q"] if model.self_overlap == Q else float(model.self_overlap)
        overlaps = [values[each.name] for each in phase.overlaps]
        variances = scale * np.diff([0, *overlaps, norm])
        tilts = (
            [values[each.name] * values["x"] for each in phase.blocks] if phase.contracted else [values["v"]]
        )
        own = tuple(values[each.name] for each in self._own)
        nodes, weights, energy, error = self._table(scale * values["x"] if phase.contracted else 0, own)
        offset = values["theta"] if model.threshold else 0.0
        for level in range(len(tilts), 0, -1):
            variance, tilt = variances[level], tilts[level - 1]
            reach, width = abs(offset) + 7.5 * np.sqrt(variances[:level]).sum(), np.sqrt(variances.min())
            centres, sizes = panels(np.arange(-reach, reach, width), width)
            exponent = (
                np.log(weights) - (nodes - centres.reshape(-1, 1)) ** 2 / (2 * variance) - tilt * energy
            )
            total = logsumexp(exponent, axis=1)
            energy = -(total - np.log(2 * np.pi * variance) / 2) / tilt
            nodes, weights, error = centres.ravel(), sizes.ravel(), np.exp(exponent - total[:, None]) @ error
        targets = np.array([[1], [-1]])
        chance = weights * np.exp(-((nodes + targets * offset) ** 2) / (2 * variances[0]))
        chance *= (1 + targets * values["m_o"]) / 2 / np.sqrt(2 * np.pi * variances[0])
        prior = self._listed(values, norm) if model.weights else _sphere(values["x"], overlaps, tilts)
        (off, on), free_energy = chance @ error, values["alpha"] * (chance @ energy).sum() + prior
        return {"free_energy": free_energy, "error_rate": on + off, "error_on": on, "error_off": off}

    def _tabulated(self, x: float, own: tuple[float, ...]) -> tuple[Array, ...]:
        """Nodes, weights, the energy of the best margin at each field, and whether that is an error."""
        pieces = self.model.cost.pieces(dict(zip(self._own, own, strict=True)))
        knots = [own[0] + piece.upper.at for piece in pieces[:-1]]

        def cost(margin: Array) -> Array:
            return self.cost(margin, *own)[0] + 0 * margin

        def rows(field: Array) -> tuple[Array, Array]:
            energy, where = minimum(cost, knots, field, x) if x else (cost(field), field)
            return energy, 1.0 * (where < own[0] - RESOLUTION * bool(x))

        return tabulated(rows)

    def _listed(self, values: Values, norm: float) -> float:
        weights = np.array([float(each) for each in self.model.weights])
        stiffness = values["Q_hat"] if self.model.self_overlap == Q else 0.0
        if self.phase.contracted:
            mean = (
                _normal_mean(lambda t: min(stiffness * weights**2 / 2 - t * weights)) - stiffness * norm / 2
            )
            return float(minimize_scalar(lambda root: values["x"] * root**2 / 2 + root * mean).fun)
        site = _normal_mean(
            lambda t: np.logaddexp.reduce(values["y"] * t * weights - stiffness * weights**2 / 2)
        )
        return ((norm - values["q0"]) * values["y"] ** 2 / 2 - stiffness * norm / 2 - site) / values["v"]


def _normal_mean(function: Callable[[float], float]) -> float:
    def integrand(t: float) -> float:
        return function(t) * np.exp(-t * t / 2) / np.sqrt(2 * np.pi)

    return quad(integrand, -10, 10, points=[0], epsabs=1e-12, epsrel=1e-12, limit=1000)[0]


def _sphere(x: float, overlaps: list[float], tilts: list[float]) -> float:
    """−log det Q/2βn. Vectors that are constant on the blocks of size m_(l+1) and sum to zero on those of
    size m_l share an eigenvalue; the constant vector has the last."""
    with mp.workdps(100):
        n, beta = mpf(10) ** -60, mpf(10) ** 25
        sizes, steps = [n, *(tilt / beta for tilt in tilts), 1], np.diff([mpf(0), *overlaps, 1 - x / beta, 1])
        counts = [1, *(n / inner - n / outer for outer, inner in pairwise(sizes))]
        eigenvalues = [mp.fdot(sizes[level:], steps[level:]) for level in range(len(sizes))]
        return float(-mp.fdot(counts, map(mp.log, eigenvalues)) / (2 * beta * n))


def check_definitions(model: Perceptron, module: ModuleType, seed: int) -> list[CheckRow]:
    definition, errors = Definition(model), dict[str, list[float]]()
    theories = {suffix: Theory(model, case) for case, suffix in layouts(model).items()}
    for point in sample_points(model, seed, 2):
        suffix = point["only"][0].removeprefix("free_energy")
        names = [symbol.name for symbol in theories[suffix].order_parameters]
        keywords = ("alpha", "kappa", "m_o", "m_i", *map(str, model.parameters), *names)

        def computed(routine: str, values: Values) -> Any:
            return getattr(module, routine + suffix)(**{name: values[name] for name in keywords})  # noqa: B023

        expected: dict[str, Any] = definition(point)
        expected["saddle_point_equations"] = slopes(lambda at: definition(at)["free_energy"], point, names)
        expected["jacobian"] = slopes(lambda at: computed("saddle_point_equations", at), point, names)
        for routine, value in expected.items():
            gap = np.max(abs(computed(routine, point) - value)) / (1 + np.max(abs(value)))
            errors.setdefault(routine, []).append(gap)
    against = {
        "jacobian": "differences of the equations",
        "saddle_point_equations": "differences of the integral",
    }
    return [
        CheckRow(
            name,
            against.get(name, "the defining integral"),
            float(np.max(gaps)),
            TOLERANCES.get(name, ERROR_TOLERANCE),
            len(gaps),
        )
        for name, gaps in errors.items()
    ]
