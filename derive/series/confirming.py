"""The numerical check of an expansion: at high precision, its remainder falls at the stated rate."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Rational, Symbol, exp, oo

from derive.core.calculus import free_symbols, nodes
from derive.core.errors import NoSolution, Undecided
from derive.core.forms import ClosedForm
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.precise import evaluator, to_digits
from derive.series.branch import Branch, point_near, slope
from derive.series.expansion import Expansion, Rate
from derive.series.implicit import Approach, Constants
from derive.series.limits import NoExpansion, Setting, describe

#: The first t, as 10^(−k), and how many digits below the leading term a remainder is looked for.
#: A branch is located at its t already, and quadrature is slow at many digits.
REACH, REACH_ON_BRANCH, REACH_WITH_INTEGRALS = (9, 2500), (18, 2500), (2.25, 100)
LAST_DECADE = 600
SPARE_DIGITS = 12
#: From one t to the next, log(remainder/order) may move by this much. One logarithm too many gives log 2.
DRIFT = 0.2


class Remainder:
    """An expansion beside its quantity, at fixed values of the other parameters."""

    def __init__(
        self,
        expansion: Expansion,
        quantity: ClosedForm | Branch,
        parameters: Mapping[Symbol, Expr],
        constants: Constants = lambda point: {},
    ) -> None:
        self.quantity, self.limit, self.parameters = quantity, expansion.limit, parameters
        self.terms = [coefficient * power for coefficient, power in expansion.terms]
        self.order = expansion.order
        #: The size of terms that may cancel within the quantity, as the 1 does in log(erf(x)).
        self.hidden = 0
        self._reach: tuple[float, int] = REACH_ON_BRANCH
        if isinstance(quantity, ClosedForm):
            slow = any(isinstance(node, Orthant | GaussianIntegral) for node in nodes(quantity.expression))
            self._reach = REACH_WITH_INTEGRALS if slow else REACH
        self._solve_constants = constants
        self._constants: tuple[int, Mapping[Symbol, Any]] = (0, {})

    def point(self, decades: float) -> dict[Symbol, Any]:
        if self._constants[0] < mp.dps:
            self._constants = (mp.dps, self._solve_constants(self.parameters))
        return point_near(self.limit, {**self.parameters, **self._constants[1]}, decades)

    def sizes(self, decades: float, digits: int = 30) -> list[Any]:
        """Each term, then the order."""
        with mp.workdps(
            (digits + int(3 * decades)) | 31
        ):  # few distinct precisions need few quadrature rules
            return evaluator(*self.terms, self.order)(self.point(decades))

    def exact(self, decades: float, digits: int) -> Any:
        if isinstance(self.quantity, Branch):
            return self.quantity.value(decades, digits)
        compiled = evaluator(self.quantity.expression)
        return to_digits(lambda: compiled(self.point(decades))[0], digits + int(decades))

    def at(self, decades: float) -> tuple[Any, Any]:
        """The remainder, which is zero if it is lost far below the order, and the order."""
        digits = self._span(decades) + SPARE_DIGITS + int(2 * decades)
        *terms, order = self.sizes(decades, digits + 30)
        exact = self.exact(decades, digits)
        with mp.workdps(digits + SPARE_DIGITS):
            remainder = exact - mp.fsum(terms)
            noise = max(map(abs, (*terms, order))) * mpf(10) ** (2 - digits)
            return remainder if abs(remainder) > noise else mpf(0), order

    def rate(self) -> Rate | None:
        """None unless the remainder falls as the order does, or steadily faster."""
        before, found = None, None
        for decades in self._ladder():
            small, (remainder, order) = mpf(10) ** -decades, self.at(decades)
            if not remainder or not order:
                return None if remainder else Rate(self.parameters)
            if before:
                larger, ratio, earlier_order = before
                excess = slope(ratio, remainder / order, larger, small)
                steady = found is not None and abs(excess - (found.excess or 0)) < 0.01
                ratios = tuple(mp.nstr(mp.re(each), 6) for each in (ratio, remainder / order))
                found = Rate(self.parameters, slope(earlier_order, order, larger, small), excess, ratios)
                if abs(excess) * mp.log(larger / small) < DRIFT:
                    return found
                if steady and (excess > 0 or decades > 100):
                    break
            before = (small, remainder / order, order)
        return found if found and found.is_faster else None

    def is_below_last_term(self) -> bool:
        """The same check from one t alone, where that is conclusive."""
        decades = next(self._ladder())
        *terms, order = self.sizes(decades)
        return bool(terms) and abs(self.at(decades)[0]) <= min(
            1e-4 * abs(terms[-1]), mp.sqrt(abs(order * terms[-1]))
        )

    def _ladder(self) -> Iterator[float]:
        """Doubling decades. An exponentially small remainder is within reach only at a modest t."""
        decades, reach = self._reach
        if self._span(2 * decades) <= reach:
            while decades < LAST_DECADE and self._span(decades) <= max(reach, REACH[1] // 8):
                yield decades
                decades *= 2
            return
        while self._span(decades) > reach and decades > 0.2:
            decades *= 0.9
        yield from (decades * share for share in (0.7, 0.85, 1))

    def _span(self, decades: float) -> int:
        """The digits between the largest term and the order."""
        *terms, order = self.sizes(decades)
        largest = max(map(abs, (*terms, order, self.hidden)))
        return int(min(10 * REACH[1], mp.log10(largest / abs(order)))) if order else 60

    def is_real(self) -> bool:
        try:
            return all(abs(mp.im(each)) <= abs(each) * 1e-30 for each in self.sizes(next(self._ladder())))
        except (ZeroDivisionError, TypeError):  # some numeric forms compare their arguments
            return False


def generic_remainders(expansion: Expansion, form: ClosedForm, setting: Setting) -> Iterator[Remainder]:
    symbols = set(free_symbols(form.expression, expansion.limit.point)) - {expansion.limit.symbol}
    remainders = (Remainder(expansion, form, point) for point in setting.samples(symbols))
    real = filter(Remainder.is_real, remainders)
    if (first := next(real, None)) is None:
        raise NoExpansion("no values of the parameters were found at which it is real. Use --assume.")
    return chain([first], real)


def confirmed_generically(expansion: Expansion, form: ClosedForm, setting: Setting) -> Rate:
    """At one point, or at a few if the next coefficient happens to vanish there."""
    for remainder in islice(generic_remainders(expansion, form, setting), 3):
        rate = confirmed(remainder)
        if not (rate.point and rate.excess and rate.is_faster):
            break
    return rate


def confirmed(remainder: Remainder) -> Rate:
    if (rate := remainder.rate()) is None and remainder.order.has(exp):
        remainder.hidden = 1
        rate = remainder.rate()
    if rate is None:
        place = describe(remainder.parameters)
        hint = " Its remainder may be too small to measure: see --no-confirm." * bool(remainder.hidden)
        raise NoExpansion(
            f"the series that was found fails its numerical check{place}, so it is not shown.{hint}"
        )
    return rate


def confirmed_along(expansion: Expansion, approach: Approach, constants: Constants) -> tuple[Rate, ...]:
    """What followed the numerical solution at one point is checked there, and far from it."""

    def remainder(point: Mapping[Symbol, Expr]) -> Remainder:
        return Remainder(expansion, approach.branch(point), point, constants)

    rates = [confirmed(remainder(approach.parameters))]
    for point in _far_points(approach.parameters, approach.setting):
        try:
            far = remainder(point)
            holds = far.is_real() and (far.is_below_last_term() or far.rate() is not None)
        except NoSolution:
            holds = False
        if not holds:
            raise Undecided(
                f"the series depends on the other parameters: it holds{describe(approach.parameters)} but "
                f"not{describe(point)}. Give them values, or narrow their domains with --assume."
            )
        rates.append(Rate(point))
    return tuple(rates)


def _far_points(generic: Mapping[Symbol, Expr], setting: Setting) -> Iterator[dict[Symbol, Expr]]:
    """All parameters low in their domains, then all high."""
    fixed = {limit.symbol for limit in setting.later}
    for high in (False, True):
        point = dict(generic)
        for symbol in generic.keys() - fixed:
            domain, reach = setting.domains[symbol], Rational(37, 10) if high else Rational(13, 100)
            if domain.integer and domain.upper == oo:
                point[symbol] = domain.lower.floor() + (41 if high else 1)
            elif domain.lower != -oo and domain.upper != oo:
                point[symbol] = domain.lower + (domain.upper - domain.lower) * Rational(95 if high else 4, 97)
            elif domain.lower == -oo and domain.upper == oo:
                point[symbol] = Rational(17, 10) if high else Rational(-17, 10)
            else:
                edge, inward = (domain.lower, 1) if domain.upper == oo else (domain.upper, -1)
                # An edge other than zero is a user's, and is often meant to lie at a change of regime.
                point[symbol] = edge + inward * (reach if high or edge == 0 else reach / 10)
        if point != generic and setting.admits(point):
            yield point
