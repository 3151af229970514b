"""The generated module against the averages that define it, integrated with none of the identities."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri
from scipy.stats.qmc import Sobol

from codegen.check import CheckRow
from codegen.function import compile_function
from derive.moments.rule import Rule, degree_in

MAX_NODES = 2**20
#: Gauss–Hermite is exact for polynomials. A rule with kinks or steps is sampled, and says so.
TOLERANCES = {"Gauss–Hermite": 1e-10, "Sobol sampling": 2e-3}


def stepper(rule: Rule, values: Mapping[str, float]) -> Callable[[Any, Any], Any]:
    """Δw from arrays of weights and of noises, one row each."""
    function = compile_function((*rule.weights, *rule.noises, *rule.parameters), rule.changes, "numpy")
    numbers = [values[name.name] for name in rule.parameters]
    return lambda w, z: np.array(np.broadcast_arrays(*function(*w, *z, *numbers), *w, *z)[: len(w)])


def check_definitions(
    rule: Rule, module: ModuleType, points: Sequence[Mapping[str, Any]], seed: int
) -> list[CheckRow]:
    """The maps are checked where Gaussian weights make them exact: for every polynomial rule."""
    errors: dict[tuple[str, str], list[float]] = {}
    for point in points:
        definitions = _given_weights(rule, point, seed)
        if rule.degree is not None:
            definitions |= _given_moments(rule, point, seed)
        for name, (method, terms, masses) in definitions.items():
            function = getattr(module, name)
            value = function(**{key: point[key] for key in signature(function).parameters})
            error = np.abs(value - terms @ masses).max() / ((np.abs(terms) @ masses).max() or 1)
            errors.setdefault((name, method), []).append(float(error))
    return [
        CheckRow(name, method, max(each), TOLERANCES[method], len(each))
        for (name, method), each in errors.items()
    ]


def _given_weights(rule: Rule, point: Mapping[str, Any], seed: int) -> dict[str, tuple[str, Any, Any]]:
    method, noises, masses = _nodes([_degree(rule, noise) for noise in rule.noises], seed)
    change = stepper(rule, point)([point[weight.name] for weight in rule.weights], noises)
    return {"drift": (method, change, masses), "diffusion": (method, change[:, None] * change, masses)}


def _given_moments(rule: Rule, point: Mapping[str, Any], seed: int) -> dict[str, tuple[str, Any, Any]]:
    size, units = len(rule.weights), range(len(rule.weights))
    degrees = [max(rule.degree or 0, 1)] * size + [_degree(rule, noise) for noise in rule.noises]
    method, nodes, masses = _nodes(degrees, seed)
    factor = np.linalg.cholesky([[point[rule.covariance(i, j).name] for j in units] for i in units])
    weights = np.array([[point[mean.name]] for mean in rule.means]) + factor @ nodes[:size]
    after = weights + stepper(rule, point)(weights, nodes[size:])
    centred = after - (after @ masses)[:, None]
    return {"mean": (method, after, masses), "covariance": (method, centred[:, None] * centred, masses)}


def _degree(rule: Rule, noise: Any) -> int | None:
    return degree_in(rule.changes, frozenset([noise]))


def _nodes(degrees: Sequence[Any], seed: int) -> tuple[str, Any, Any]:
    """Standard normal nodes and their masses, exact for the product of two polynomials of these degrees."""
    if None in degrees or np.prod(np.add(degrees, 1.0)) > MAX_NODES:
        uniform = Sobol(len(degrees), seed=seed).random(MAX_NODES).T
        return "Sobol sampling", ndtri(uniform.clip(1e-12, None)), np.full(MAX_NODES, 1 / MAX_NODES)
    rules = [hermegauss(degree + 1) for degree in degrees]
    masses = np.prod(list(product(*(masses / masses.sum() for _, masses in rules))), axis=1)
    return "Gauss–Hermite", np.array(list(product(*(nodes for nodes, _ in rules)))).T, masses
