"""Systems whose solutions are known in closed form, so that their series are too."""

import pytest
from mpmath import mp
from sympy import Rational, S, cos, exp, log, sqrt, symbols

from derive import DeriveError, Undecided
from derive.core.algebra import is_zero
from derive.core.domains import Domains
from derive.core.errors import NoSolution
from derive.core.forms import Implicit, Regime, Solution
from derive.series.engine import expand_form
from derive.series.limits import Setting, read_limits

a, t, u, v = symbols("a t u v")


def system(equations, solution, value=u, parameters=(t,)):
    regime = Regime((u, v)[: len(equations)], tuple(equations), value)

    def locate(point, near):
        return Solution(
            "only", dict(zip(regime.unknowns, solution(*(point[p] for p in parameters)), strict=True))
        )

    return Implicit(parameters, {"only": lambda: regime}, locate, "")


def expand(form, limits, terms):
    return expand_form(form, read_limits(limits), terms, Setting(Domains()))


def same(first, second):
    return is_zero(first - second, Domains())


def test_lambert_function():
    found = expand(system([u * exp(u) - t], lambda t: [mp.lambertw(t)]), "t=0", 5)
    assert found.expression == sum(
        Rational((-n) ** (n - 1), int(mp.factorial(n))) * t**n for n in range(1, 6)
    )
    assert found.order == t**6


def test_lambert_function_at_infinity_goes_as_a_logarithm():
    found = expand(system([u * exp(u) - t], lambda t: [mp.lambertw(t)]), "t=oo", 3)
    assert found.expression == log(t) - log(log(t)) + log(log(t)) / log(t)


@pytest.mark.parametrize("side", [1, -1])
def test_the_numerical_solution_chooses_between_roots_that_part_late(side):
    equation = ((u - 1 - t) ** 2 - a * t**5 / (1 - t)).expand()
    form = system([equation], lambda a, t: [1 + t + side * mp.sqrt(a * t**5 / (1 - t))], parameters=(a, t))
    assert same(expand(form, "t=0", 4).expression, 1 + t + side * sqrt(a * t**5) * (1 + t / 2))


def test_equations_with_the_same_leading_terms():
    """Both read u = v² at leading order. Their difference gives v³ = t."""
    equations = [u - v**2 / (1 + t), u - v**2 / (1 + t) + t**2 * (v**3 - t)]
    form = system(equations, lambda t: [mp.cbrt(t) ** 2 / (1 + t), mp.cbrt(t)])
    assert same(expand(form, "t=0", 3).expression, t ** Rational(2, 3) * (1 - t + t**2))


def test_a_root_under_a_radical_that_vanishes_in_the_limit():
    form = system([sqrt(u - 1) - t * u], lambda t: [(1 - mp.sqrt(1 - 4 * t**2)) / (2 * t**2)])
    assert expand(form, "t=0", 4).expression == 1 + t**2 + 2 * t**4 + 5 * t**6  # Catalan's numbers


def test_a_root_with_no_closed_form_is_given_by_constants():
    found = expand(
        system([cos(u) - u + t], lambda t: [mp.findroot(lambda u: mp.cos(u) - u + t, 0.7)]), "t=0", 2
    )
    root = mp.findroot(lambda u: mp.cos(u) - u, 0.7)
    coefficients = [float(coefficient.subs(found.values)) for coefficient, _ in found.terms]
    assert coefficients == pytest.approx([root, 1 / (1 + mp.sin(root))], rel=1e-14)


def test_an_unknown_that_is_exactly_zero():
    form = system([u - 1 / (1 - t) + v, v * (1 + u)], lambda t: [1 / (1 - t), 0])
    assert expand(form, "t=0", 3).expression == 1 + t + t**2


def test_a_solver_that_fails_near_the_limit_is_followed_from_further_out():
    def solution(t):
        if t < 1e-4:
            raise NoSolution("too close.")
        return [float(mp.lambertw(t)) / float(t) ** 2]

    assert expand(system([u * t * exp(u * t**2) - 1], solution), "t=0", 2).expression == 1 / t - 1


def test_a_branch_that_depends_on_a_parameter_is_refused():
    form = system([(u - a - t) * (u - 2 - t)], lambda a, t: [max(a, 2) + t], parameters=(a, t))
    with pytest.raises(Undecided, match="depends on the other parameters"):
        expand(form, "t=0", 2)
    found = expand_form(form, read_limits("t=0"), 2, Setting(Domains()).assuming("a>2"))
    assert found.expression == a + t


def test_an_oscillating_solution_is_refused():
    with pytest.raises(DeriveError):
        expand(system([u - 2 - cos(S.One / t)], lambda t: [2 + mp.cos(1 / t)]), "t=0", 2)
