"""The ODEs straight from the update rule, by brute-force quadrature over all fields at once.

This is the second level of check. It uses none of the Gaussian identities and none of the kernels.
"""

from collections.abc import Iterable, Mapping
from inspect import signature
from types import ModuleType
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from codegen.check import CheckRow
from codegen.function import compile_function
from derive.gaussian.kinks import edges
from derive.online.kernels import needs_quadrature
from derive.online.rule import Rule
from derive.online.states import random_state
from derive.online.symbols import K, output, target, x

#: Points on each side of each kink, and the deviations that they cover. The coarse rule judges the fine one.
FINE, COARSE = (28, 8.5), (24, 8.0)
#: Squared lengths of the weights. Steep or fast-growing activations can be integrated only at the later ones.
LENGTHS = (0.5, 0.05, 0.005, 0.0005)


def check_definitions(rule: Rule, module: ModuleType, seed: int) -> list[CheckRow]:
    tolerance = 1e-8 if needs_quadrature(rule) else 1e-9
    errors = [_errors(rule, module, seed, sizes, tolerance) for sizes in ((2, 2), (3, 1))]
    against = "quadrature of the update rule"
    return [
        CheckRow(name, against, float(np.max([each[name] for each in errors])), tolerance, len(errors))
        for name in errors[0]
    ]


def _errors(
    rule: Rule, module: ModuleType, seed: int, sizes: tuple[int, int], tolerance: float
) -> dict[str, float]:
    """The weights shrink only while the quadrature's own error can explain every difference."""
    for length in LENGTHS:
        state = random_state(rule, seed, *sizes, length)
        state |= {name: state[name] * np.sqrt(length / LENGTHS[0]) for name in ("theta", "rho") * rule.biases}
        wanted = {name: state[name] for name in signature(module.generalization_error).parameters}
        expected = by_quadrature(rule, state, *FINE)
        errors = _gaps([*module.rhs(**state), module.generalization_error(**wanted)], expected)
        if all(error <= tolerance for error in errors.values()):
            break
        doubts = _gaps(by_quadrature(rule, state, *COARSE).values(), expected)
        if any(errors[name] > tolerance + 30 * max(doubts.values()) for name in errors):
            break
    return errors


def _gaps(values: Iterable[Any], expected: Mapping[str, Any]) -> dict[str, float]:
    pairs = zip(values, expected.items(), strict=True)
    return {name: np.abs(a - b).max() / np.abs(b).max() for a, (name, b) in pairs}


def by_quadrature(rule: Rule, keywords: Mapping[str, Any], nodes: int, reach: float) -> dict[str, Any]:
    """Every output of the module at a state of full rank."""
    state = _State(rule, keywords, reach)
    units, students = len(state.root), len(keywords["Q"])
    first, weights = state.rule_for(0, [], nodes)
    parts = [weight * state.means([np.array(z)], nodes) for z, weight in zip(first, weights, strict=True)]
    means = np.sum(parts, axis=0)
    with_fields = means[: students * units].reshape(students, units)
    squares, plain, second = np.split(means[students * units : -1], [students**2, students**2 + students])
    eta, decay, Q, R = keywords["eta"], state.number(rule.weight_decay), keywords["Q"], keywords["R"]
    drift = eta * with_fields[:, :students]
    noise = eta**2 * state.number(rule.input_variance) * squares.reshape(students, students)
    result = {
        "dQ": drift + drift.T + noise - 2 * decay * Q,
        "dR": eta * with_fields[:, students:] - decay * R,
    }
    if rule.biases:
        result["dtheta"] = -keywords["eta_theta"] * plain
    if rule.second_layer:
        result["dv"] = keywords["eta_v"] * state.number(rule.scale) * second
    return result | {"generalization_error": means[-1]}


class _State:
    """Fields as a triangular mix of independent normals, so that each kink is a break in one of them."""

    def __init__(self, rule: Rule, keywords: Mapping[str, Any], reach: float) -> None:
        self.rule, self.keywords, self.reach = rule, keywords, reach
        Q, R, T = keywords["Q"], keywords["R"], keywords["T"]
        self.students, self.teachers = len(Q), len(T)
        self.root = np.linalg.cholesky(self.number(rule.input_variance) * np.block([[Q, R], [R.T, T]]))
        size = len(self.root)
        self.biases = np.append(keywords["theta"], keywords["rho"]) if rule.biases else np.zeros(size)
        self.weights = np.append(keywords["v"], keywords["u"]) if rule.second_layer else np.ones(size)
        self.own, self.taught = self.function(rule.activation, x), self.function(rule.teacher_activation, x)
        self.update = self.function(rule.update, x, target, output)
        self.scales = self.number(rule.scale), self.number(rule.scale, self.teachers)
        sides = (edges(rule.activation, x) + edges(rule.update, x), edges(rule.teacher_activation, x))
        self.kinks = [sorted({self.number(edge) for edge in side}) or [0.0] for side in sides]
        self.noise = np.sqrt(self.number(rule.noise_variance))

    def function(self, expression: Expr, *variables: Symbol, count: int | None = None) -> Any:
        compiled = compile_function((*variables, K, *self.rule.parameters), [expression], "numpy")
        constants = [count or self.students, *(self.keywords[p.name] for p in self.rule.parameters)]
        return lambda *values: compiled(*values, *constants)[0]

    def number(self, expression: Expr, count: int | None = None) -> float:
        return float(self.function(expression, count=count)())

    def rule_for(self, unit: int, normals: list[Any], nodes: int) -> tuple[Any, Any]:
        """Gauss–Legendre panels between the kinks of this unit, on a new first axis."""
        centre = sum((self.root[unit, n] * z for n, z in enumerate(normals)), np.zeros(()))
        kinks = [
            (kink + self.biases[unit] - centre) / self.root[unit, unit]
            for kink in self.kinks[unit >= self.students]
        ]
        breaks = np.clip([centre * 0 - self.reach, *kinks, centre * 0 + self.reach], -self.reach, self.reach)
        points, weights = (
            part.reshape(1, -1, *[1] * centre.ndim) for part in np.polynomial.legendre.leggauss(nodes)
        )
        half = np.diff(breaks, axis=0)[:, None] / 2
        z = breaks[:-1, None] + half * (1 + points)
        mass = half * weights * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        return z.reshape(-1, *centre.shape), mass.reshape(-1, *centre.shape)

    def means(self, normals: list[Any], nodes: int) -> Any:
        """⟨δ_i u_a⟩, ⟨δ_i δ_j⟩, ⟨δ_i⟩, ⟨error · g_i⟩ and ½⟨error²⟩, given the first normal."""
        mass = np.ones(())
        for unit in range(1, len(self.root)):
            z, weights = self.rule_for(unit, normals, nodes)
            normals, mass = [*normals, z], mass * weights
        fields = [sum(row[n] * normals[n] for n in range(a + 1)) for a, row in enumerate(self.root)]
        shifted = [value - bias for value, bias in zip(fields, self.biases, strict=True)]
        own = [self.own(value) for value in shifted[: self.students]]
        taught = [self.taught(value) for value in shifted[self.students :]]
        made = self.scales[0] * sum(v * g for v, g in zip(self.weights, own, strict=False))
        wanted = self.scales[1] * sum(
            u * g for u, g in zip(self.weights[self.students :], taught, strict=True)
        )
        shots, shares = np.polynomial.hermite_e.hermegauss(4 if self.noise else 1)
        total = 0
        for shot, share in zip(shots, shares / shares.sum(), strict=True):
            noisy = wanted + self.noise * shot
            deltas = [self.weights[i] * self.update(shifted[i], noisy, made) for i in range(self.students)]
            weighted = [mass * delta for delta in deltas]
            pairs = [
                (each, other) for others in (fields, deltas, [1.0]) for each in weighted for other in others
            ]
            missed = mass * (wanted - made)
            pairs += [(missed, g) for g in own] + [(missed, (wanted - made) / 2)]
            total += share * np.array([np.sum(a * b) for a, b in pairs])
        return total
