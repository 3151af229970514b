"""The numerical check of an expansion: at high precision, its remainder is the next term and no larger."""

from collections.abc import Iterator, Mapping
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Rational, Symbol, oo

from derive.core.calculus import free_symbols
from derive.core.errors import NoSolution, Undecided
from derive.core.forms import ClosedForm
from derive.numeric.precise import evaluator, to_digits
from derive.series.branch import Branch, point_near, slope
from derive.series.expansion import Expansion, Rate
from derive.series.implicit import Approach, Constants
from derive.series.limits import NoExpansion, Setting, describe

#: The values of t that may be tried, as powers of ten.
DECADES = (0.5, 1, 1.5, 2, 3, 4.5, 6, 9, 18, 36, 72, 144, 288, 576)
#: No remainder is looked for further than this many digits below the leading term.
MAX_SPAN = 2500
SPARE_DIGITS = 12
#: The remainder is the next term if their ratio is this close to 1, or less close but closing in.
AGREEMENT, TREND = 1e-3, 0.05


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
        self.has_next = expansion.following is not None
        self.following = expansion.order if expansion.following is None else expansion.following
        self._solve_constants = constants
        self._constants: tuple[int, Mapping[Symbol, Any]] = (0, {})

    def point(self, decades: float) -> dict[Symbol, Any]:
        if self._constants[0] < mp.dps:
            self._constants = (mp.dps, self._solve_constants(self.parameters))
        return point_near(self.limit, {**self.parameters, **self._constants[1]}, decades)

    def sizes(self, decades: float, digits: int = 60) -> list[Any]:
        """Each term, then the predicted remainder."""
        with mp.workdps(digits + int(3 * decades)):
            return evaluator(*self.terms, self.following)(self.point(decades))

    def exact(self, decades: float, digits: int) -> Any:
        if isinstance(self.quantity, Branch):
            return self.quantity.value(decades, digits)
        compiled = evaluator(self.quantity.expression)
        return to_digits(lambda: compiled(self.point(decades))[0], digits + int(decades))

    def at(self, decades: float, digits: int) -> Any:
        terms = self.sizes(decades, digits + 60)[:-1]
        with mp.workdps(digits + SPARE_DIGITS):
            return self.exact(decades, digits) - mp.fsum(terms)

    def rate(self, measure: bool = True) -> Rate | None:
        """None if the remainder does not tend to the next term. Unless `measure`, one t may be enough."""
        if not self.has_next:
            return Rate(self.parameters) if self._is_bounded() else None
        previous: tuple | None = None
        for decades, span in self._ladder():
            remainder, predicted = self.at(decades, span + SPARE_DIGITS), self.sizes(decades)[-1]
            error = abs(remainder / predicted - 1)
            if error < AGREEMENT and not measure:
                return Rate(self.parameters)
            if previous and error < max(AGREEMENT, min(TREND, previous[3] * 0.7)):
                smalls = (mpf(10) ** -previous[0], mpf(10) ** -decades)
                pairs = ((previous[1], remainder), (previous[2], predicted))
                turn = -1 if self.limit.infinite else 1
                return Rate(self.parameters, *(turn * slope(*pair, *smalls) for pair in pairs))
            if previous and decades > 30 and error > previous[3] * 0.99:
                break
            previous = (decades, remainder, predicted, error)
        return None

    def _ladder(self) -> Iterator[tuple[float, int]]:
        """Falling t, each with the digits that the remainder needs. Exponential terms allow only modest t."""
        start = DECADES.index(18 if isinstance(self.quantity, Branch) else 6)
        while start and self._span(DECADES[start + 1]) > MAX_SPAN:
            start -= 1
        for decades in DECADES[start:]:
            if (span := self._span(decades)) > MAX_SPAN:
                return
            yield decades, int(span)

    def _span(self, decades: float) -> Any:
        sizes = [mp.log10(abs(each)) for each in self.sizes(decades) if each]
        return max(sizes) - sizes[-1]

    def _is_bounded(self) -> bool:
        """There is no next term to compare with: the remainder is zero, or below the stated order."""
        *terms, order = self.sizes(6)
        largest = max([*map(abs, terms), abs(order)]) or 1
        digits = int(min(MAX_SPAN, mp.log10(largest / abs(order)))) if order else 60
        allowed = max(abs(order) * 10**5, largest * mpf(10) ** -digits)
        return bool(abs(self.at(6, digits + SPARE_DIGITS)) <= allowed)

    def is_real(self) -> bool:
        try:
            sizes = self.sizes(6)
        except ZeroDivisionError:
            return False
        real = all(abs(mp.im(each)) <= abs(each) * 1e-30 for each in sizes)
        return real and (bool(sizes[-1]) or not self.has_next)


def generic_remainder(expansion: Expansion, form: ClosedForm, setting: Setting) -> Remainder:
    symbols = set(free_symbols(form.expression, expansion.limit.point)) - {expansion.limit.symbol}
    for point in setting.samples(symbols):
        if (remainder := Remainder(expansion, form, point)).is_real():
            return remainder
    raise NoExpansion("no values of the parameters were found at which it is real. Use --assume.")


def confirmed(remainder: Remainder) -> Rate:
    if (rate := remainder.rate()) is None:
        place = describe(remainder.parameters)
        raise NoExpansion(f"the series that was found fails its numerical check{place}, so it is not shown.")
    return rate


def confirmed_along(expansion: Expansion, approach: Approach, constants: Constants) -> tuple[Rate, ...]:
    """What followed the numerical solution at one point is checked there, and far from it."""

    def remainder(point: Mapping[Symbol, Expr]) -> Remainder:
        return Remainder(expansion, approach.branch(point), point, constants)

    rates = [confirmed(remainder(approach.parameters))]
    for point in _far_points(approach.parameters, approach.setting):
        try:
            far = remainder(point)
            rate = far.rate(measure=False) if far.is_real() else None
        except NoSolution:
            rate = None
        if rate is None:
            raise Undecided(
                f"the series depends on the other parameters: it holds{describe(approach.parameters)} but "
                f"not{describe(point)}. Give them values, or narrow their domains with --assume."
            )
        rates.append(rate)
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
                point[symbol] = domain.lower + reach if domain.upper == oo else domain.upper - reach
        if point != generic and setting.admits(point):
            yield point
