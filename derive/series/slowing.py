"""Two ways to take the small parameter t out of a system, so that only Λ = log(1/t) is left.

If the equations can be solved for t and the other unknowns in terms of one slow unknown u, such as a
threshold in a Gaussian tail, what is left is log t(u) + Λ = 0. If instead each unknown is a power of t
times something slow, the leading terms of the equations hold those slow factors and Λ alone.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mpmath import mp
from sympy import Dummy, Expr, Rational, S, Symbol, erf, exp, log, sqrt

from derive.core.algebra.conversion import partial, to_element
from derive.core.algebra.field import Element, Field, Polynomial
from derive.core.algebra.writing import to_expression
from derive.core.calculus import nodes, rewrite, substitute
from derive.core.domains import POSITIVE, REAL
from derive.core.forms import Regime
from derive.core.special import H
from derive.numeric.precise import evaluator
from derive.series.balance import MAX_RAMIFICATION
from derive.series.branch import slope
from derive.series.expander import SMALL, Expander
from derive.series.implicit import Approach
from derive.series.isolating import solve
from derive.series.probing import Probe

LOGARITHM = Dummy("Lambda")
#: Between two samples, a power of the logarithm shifts the local exponent by an amount in this range.
SLOW = (0.002, 0.06)
#: What falls at least as this power of t is fast: smaller than every power of the logarithm.
FAST = 0.3
#: A coefficient, and its power of t.
Term = tuple[Expr, Rational]


@dataclass(frozen=True)
class SlowSystem:
    """The quantity is the sum of the terms in `head`, plus t^`power` times the value of `regime`."""

    regime: Regime
    #: The unknowns of the regime, in terms of t and the original ones.
    coordinates: Mapping[Symbol, Expr]
    head: Sequence[Term]
    power: Rational


class _Sizes:
    """Sizes along the numerical solution, in `coordinates` that are given in terms of its unknowns."""

    def __init__(self, approach: Approach, coordinates: Mapping[Symbol, Expr]) -> None:
        self.probes = []
        for sample in approach.samples:
            with mp.workdps(sample.digits):
                moved = {symbol: evaluator(value)(sample.point)[0] for symbol, value in coordinates.items()}
            self.probes.append(Probe(sample.point | moved, sample.digits))

    def of(self, expression: Expr | Element) -> list[Any]:
        if isinstance(expression, Element):
            return [probe.value(expression) for probe in self.probes]
        with mp.workdps(self.probes[-1].digits):
            return [evaluator(expression)(probe.point)[0] for probe in self.probes]

    def exponent(self, expression: Expr | Element) -> float:
        return slope(*self.of(expression), *(probe.point[SMALL] for probe in self.probes))

    def pruned(self, element: Element) -> Element:
        """Without the terms of its numerator and denominator that are fast beside the largest."""
        result = self._large_terms(element.field, element.numerator)
        for factor, power in element.denominator:
            result /= self._large_terms(element.field, factor) ** power
        return result

    def holds(self, equation: Element) -> bool:
        """Whether its terms cancel, but for something fast."""
        terms = [self.of(term)[-1] for term in _monomials(equation.field, equation.numerator)]
        return bool(abs(mp.fsum(terms)) <= self.of(SMALL)[-1] ** (FAST / 2) * max(map(abs, terms), default=0))

    def _large_terms(self, field: Field, polynomial: Polynomial) -> Element:
        terms = _monomials(field, polynomial)
        least = self.exponent(max(terms, key=lambda term: abs(self.of(term)[-1]), default=field.zero))
        return sum((term for term in terms if self.exponent(term) < least + FAST), field.zero)


def _monomials(field: Field, polynomial: Polynomial) -> list[Element]:
    return [Element(field, polynomial.context().from_dict(dict([term]))) for term in polynomial.terms()]


def slow_system(approach: Approach) -> SlowSystem | None:
    """None if all unknowns follow powers of t, or if neither way takes t out."""
    sizes = _Sizes(approach, {})
    exponents = {unknown: sizes.exponent(unknown) for unknown in approach.regime.unknowns}
    if not any(map(_drifts, exponents.values())):
        return None
    for unknown, exponent in exponents.items():
        if _is_slow(exponent) and (system := _turned(approach, unknown)):
            return system
    return _rescaled(approach, sizes)


def _is_slow(exponent: float) -> bool:
    return SLOW[0] < abs(exponent) < SLOW[1]


def _drifts(exponent: float) -> bool:
    if not mp.isfinite(exponent):
        return False
    return abs(exponent - Fraction(exponent).limit_denominator(MAX_RAMIFICATION)) > SLOW[0]


def _simplest(exponent: float) -> Rational:
    """The power of t that a power of the logarithm can shift to this local exponent."""
    if not mp.isfinite(exponent):
        return S.Zero
    fractions = (Rational(round(exponent * n), n) for n in range(1, MAX_RAMIFICATION + 1))
    return next(each for each in fractions if abs(each - exponent) < SLOW[1])


def _rescaled(approach: Approach, sizes: _Sizes) -> SlowSystem | None:
    regime, limit = approach.regime, approach.limit
    old, new = {limit.symbol: limit.at(SMALL)}, {}
    for u in regime.unknowns:
        bound, scale = approach.setting.domains[u].upper, SMALL ** _simplest(sizes.exponent(u))
        creeps_up = bound.is_finite and _is_slow(sizes.exponent(bound - u))
        old[u], new[u] = (bound - u, bound - u) if creeps_up else (u * scale, u / scale)
    sizes = _Sizes(approach, new | {LOGARITHM: -log(SMALL)})

    def compute(field: Field) -> SlowSystem | None:
        expander = Expander(field, approach.setting, {})
        logarithm = dict.fromkeys(expander.logarithm.symbols, LOGARITHM)

        def leading(expression: Expr) -> Term:
            exponent, coefficient = expander.leading(substitute(expression, old))[0].leading()
            return substitute(to_expression(coefficient), logarithm), Rational(str(exponent))

        equations = [to_element(field, leading(equation)[0]) for equation in regime.equations]
        pivot = next((each for each in equations if LOGARITHM in each.symbols), None)
        if pivot is None or not all(map(sizes.holds, equations)):
            return None
        # Equations in which Λ dominates would all say the same in the limit, so it is left in one only.
        unit = pivot / partial(pivot, LOGARITHM)
        equations = [each if each is pivot else each - unit * partial(each, LOGARITHM) for each in equations]
        head, (value, power) = _split(regime, leading)
        system = Regime(regime.unknowns, tuple(map(to_expression, equations)), value)
        return SlowSystem(system, new, head, power)

    return approach.solve(compute)


def _turned(approach: Approach, slow: Symbol) -> SlowSystem | None:
    regime, limit = approach.regime, approach.limit
    others = [u for u in regime.unknowns if u != slow]
    # An unknown that stands in an exponent is found through its exponential.
    factors = {u: Dummy() for u in others if exp(-u) in nodes(*regime.equations)}
    old = {u: -log(factor) for u, factor in factors.items()} | {limit.symbol: limit.at(SMALL)}
    sizes = _Sizes(approach, {factor: exp(-u) for u, factor in factors.items()})
    unknowns = [SMALL, *(factors.get(u, u) for u in others)]

    def compute(field: Field) -> SlowSystem | None:
        signs = {u: POSITIVE if sizes.of(u)[-1] > 0 else REAL for u in unknowns[1:]}
        field.domains = field.domains.extended(signs)

        def pruned(expression: Expr) -> Element:
            tame = rewrite(substitute(expression, old), lambda node: _tamed(node, field, sizes))
            return sizes.pruned(to_element(field, tame))

        def leading(expression: Expr) -> Term:
            power = _simplest(sizes.exponent(term := pruned(expression)))
            return to_expression(term / to_element(field, SMALL**power)), power

        solved = solve(list(map(pruned, regime.equations)), unknowns, sizes.holds)
        if len(solved) < len(unknowns):
            return None
        head, (value, power) = _split(regime, leading, slow, *unknowns)
        small, value = (to_expression(to_element(field, substitute(each, solved))) for each in (SMALL, value))
        return SlowSystem(Regime((slow,), (log(small) + LOGARITHM,), value), {slow: slow}, head, power)

    return approach.solve(compute)


def _tamed(node: Expr, field: Field, sizes: _Sizes) -> Expr:
    """Probabilities near 1 in terms of their tails, and log(D + r) as log D + r/D where r/D is fast.

    The algebra then cancels what is large. At a large Λ no precision would be enough for that.
    """
    if isinstance(node, erf):
        return 1 - 2 * _tamed(H(sqrt(2) * node.args[0]), field, sizes)
    if isinstance(node, H) and sizes.of(node.args[0])[-1].real < 0:
        return 1 - H(-node.args[0])
    if isinstance(node, log) and node.args[0].is_Add:
        large = to_expression(sizes.pruned(to_element(field, node.args[0])))
        return log(large) + node.args[0] / large - 1
    return node


def _split(regime: Regime, leading: Callable[[Expr], Term], *own: Symbol) -> tuple[list[Term], Term]:
    """The value's first terms that hold no unknown, and the next one."""
    rest, head = regime.value, []
    while not (term := leading(rest))[0].has(LOGARITHM, *regime.unknowns, *own):
        rest -= term[0] * SMALL ** term[1]
        head.append(term)
    return head, term
