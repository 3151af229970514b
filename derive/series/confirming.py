"""The numerical check of an expansion: at high precision, its remainder is the next term and no larger."""

from collections.abc import Iterator, Mapping
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Rational, Symbol, oo

from derive.core.calculus import free_symbols
from derive.core.errors import NoSolution, Undecided
from derive.core.forms import ClosedForm, Implicit
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import evaluator, to_digits, to_point
from derive.series.branch import slope, solve_near
from derive.series.expander import SMALL
from derive.series.expansion import Expansion, Rate
from derive.series.implicit import Constants
from derive.series.limits import NoExpansion, Setting, describe

#: The values of t that may be tried, as powers of ten.
DECADES = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
#: No remainder is looked for further than this many digits below the leading term.
MAX_SPAN = 2500
#: The first t tried is one at which each term is this many digits below the one before.
GAP = 6
SPARE_DIGITS = 12


class Remainder:
    """An expansion beside its quantity, at fixed values of the other parameters."""

    def __init__(
        self,
        expansion: Expansion,
        form: ClosedForm | Implicit,
        parameters: Mapping[Symbol, Expr],
        constants: Constants,
    ) -> None:
        self.form, self.limit, self.parameters, self.constants = form, expansion.limit, parameters, constants
        self.exact_sum = expansion.following is None
        self.terms = [coefficient * power for coefficient, power in expansion.terms]
        self.following = expansion.order if expansion.following is None else expansion.following
        self._constants: tuple[int, Mapping[Symbol, Any]] = (0, {})

    def point(self, decades: float) -> dict[Symbol, Any]:
        """At the working precision."""
        if self._constants[0] < mp.dps:
            self._constants = (mp.dps, self.constants(self.parameters))
        point = to_point({**self.parameters, **self._constants[1]}) | {SMALL: mpf(10) ** -decades}
        return point | {self.limit.symbol: evaluator(self.limit.at(SMALL))(point)[0]}

    def sizes(self, decades: float) -> list[Any]:
        """Each term, then the predicted remainder."""
        with mp.workdps(60 + int(3 * decades)):
            return evaluator(*self.terms, self.following)(self.point(decades))

    def quantity(self, decades: float, digits: int) -> Any:
        form = self.form
        if isinstance(form, ClosedForm):
            return to_digits(
                lambda: evaluator(form.expression)(self.point(decades))[0], digits + int(decades)
            )
        solved = solve_near(form, self.limit, self.parameters, decades, digits)
        with mp.workdps(solved.digits):
            return evaluator(form.regimes[solved.regime]().value)(solved.point)[0]

    def at(self, decades: float, digits: int) -> Any:
        value = self.quantity(decades, digits)
        with mp.workdps(2 * digits + 30 + int(3 * decades)):
            return value - mp.fsum(evaluator(*self.terms)(self.point(decades)))

    def rate(self) -> Rate | None:
        """None if the remainder does not tend to the predicted one."""
        if self.exact_sum:
            return self._bounded()
        previous = None
        for decades, span in self._ladder():
            remainder, predicted = self.at(decades, span + SPARE_DIGITS), self.sizes(decades)[-1]
            error = abs(remainder / predicted - 1)
            if previous and error < 0.05 and (error < previous[3] * 0.7 or error < 1e-8):
                smalls = (mpf(10) ** -previous[0], mpf(10) ** -decades)
                turn = -1 if self.limit.infinite else 1
                pairs = ((previous[1], remainder), (previous[2], predicted))
                return Rate(self.parameters, *(turn * slope(*pair, *smalls) for pair in pairs))
            if previous and decades > 30 and error > previous[3] * 0.99:
                break
            previous = (decades, remainder, predicted, error)
        return None

    def _ladder(self) -> Iterator[tuple[float, int]]:
        """Values of t from where the terms fall steeply, each with the digits that the remainder needs."""
        skipped = []
        for decades in DECADES:
            sizes = [mp.log10(abs(each)) for each in self.sizes(decades) if each]
            if (span := max(sizes) - sizes[-1]) > MAX_SPAN:
                break
            skipped.append((decades, int(span)))
            if decades >= 6 and (span >= GAP * (len(sizes) - 1) or decades >= 48):
                yield from skipped[-2:]
                skipped = []
        yield from skipped[-3:]

    def _bounded(self) -> Rate | None:
        """There is no next term to compare with: the remainder is zero, or below the stated order."""
        *terms, order = self.sizes(6)
        largest = max([*map(abs, terms), abs(order)]) or 1
        digits = int(min(MAX_SPAN, mp.log10(largest / abs(order)))) if order else 60
        allowed = max(abs(order) * 10**5, largest * mpf(10) ** -digits)
        small = abs(self.at(6, digits + SPARE_DIGITS)) <= allowed
        return Rate(self.parameters, float("inf"), float("inf")) if small else None

    def is_real(self) -> bool:
        try:
            *terms, following = self.sizes(6)
        except ZeroDivisionError:
            return False
        return (bool(following) or self.exact_sum) and all(
            abs(mp.im(each)) <= abs(each) * 1e-30 for each in (*terms, following)
        )


def generic_remainder(
    expansion: Expansion, form: ClosedForm | Implicit, setting: Setting, constants: Constants
) -> Remainder:
    symbols = set(free_symbols(*parameters_of(form), expansion.limit.point)) - {expansion.limit.symbol}
    remainders = (Remainder(expansion, form, point, constants) for point in setting.samples(symbols))
    generic = next((each for each in remainders if each.is_real()), None)
    if generic is None:
        raise NoExpansion("no values of the parameters were found at which it is real. Use --assume.")
    return generic


def confirmed(
    expansion: Expansion,
    form: ClosedForm | Implicit,
    setting: Setting,
    constants: Constants = lambda point: {},
) -> tuple[Rate, ...]:
    """The rates at a generic point. What followed a numerical solution is checked at far points too."""
    generic = generic_remainder(expansion, form, setting, constants)
    if (rate := generic.rate()) is None:
        raise NoExpansion(
            f"the series that was found fails its numerical check{describe(generic.parameters)}, so it is not shown."
        )
    rates = [rate]
    for point in _far_points(generic.parameters, setting) if isinstance(form, Implicit) else ():
        try:
            far = Remainder(expansion, form, point, constants)
            rate = far.rate() if far.is_real() else None
        except NoSolution:
            rate = None
        if rate is None:
            raise Undecided(
                f"the series depends on the other parameters: it holds{describe(generic.parameters)} but not"
                f"{describe(point)}. Give them values, or narrow their domains with --assume."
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
