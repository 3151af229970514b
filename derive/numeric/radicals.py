"""A root that was found numerically, written in closed form where it is that of a quadratic."""

from collections.abc import Callable
from random import Random
from typing import Any

from mpmath import mp
from sympy import Expr, Function, Poly, Symbol, factor_list, roots, together
from sympy.solvers.solvers import unrad

from derive.core.algebra import tidy
from derive.core.calculus import free_symbols, nodes
from derive.core.domains import Domains
from derive.core.errors import NoSolution
from derive.core.forms import Point
from derive.core.special import GaussianIntegral
from derive.numeric.precise import evaluator, to_point

MAX_RADICALS = 3


def closed_root(
    equation: Expr, unknown: Symbol, locate: Callable[[Point], Any], domains: Domains
) -> Expr | None:
    """The root of `equation` that `locate` finds at generic points, or None if it has no such form."""
    parts = [node for node in nodes(equation) if node.has(unknown)]
    radicands = {node.base for node in parts if node.is_Pow and not node.exp.is_Integer}
    if len(radicands) > MAX_RADICALS or any(isinstance(node, Function | GaussianIntegral) for node in parts):
        return None
    numerator = together(equation).as_numer_denom()[0]
    try:
        rational, substitution = unrad(numerator, unknown) or (numerator, [])
    except NotImplementedError:
        return None
    if substitution or not rational.is_polynomial(unknown):
        return None
    factors = (Poly(factor, unknown) for factor, _ in factor_list(rational, unknown)[1])
    candidates = [root for factor in factors if factor.degree() <= 2 for root in roots(factor)]
    parameters = [symbol for symbol in free_symbols(equation) if symbol != unknown]
    with mp.workdps(40):
        for seed in range(4):
            point = to_point(domains.sample(parameters, Random(seed)))
            try:
                found = locate(point)
            except NoSolution:
                return None
            candidates = [root for root in candidates if mp.almosteq(evaluator(root)(point)[0], found, 1e-8)]
    return tidy(candidates[0], domains) if candidates else None
