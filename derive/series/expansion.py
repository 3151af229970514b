"""A finished expansion, and the search for enough terms to make one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf

from sympy import Add, Expr, Rational, S, Symbol, exp

from derive.core.algebra.conversion import opened
from derive.core.algebra.field import Element
from derive.core.algebra.writing import to_expression
from derive.core.calculus import substitute
from derive.series.budget import require_within
from derive.series.expander import MAX_CANCELLATION
from derive.series.exponents import ZERO, Exponent, Exponential
from derive.series.functions import has_logarithm, powers_of_logarithm
from derive.series.limits import Limit, NoExpansion
from derive.series.truncated import Ring, Series, Term, TooShort


@dataclass(frozen=True)
class Rate:
    """One point of the numerical check. The rest is empty if no remainder was measured."""

    point: Mapping[Symbol, Expr]
    #: The exponent of t at which the stated order falls there, and by how much the remainder's exceeds it.
    stated: float | None = None
    excess: float | None = None
    #: The remainder over the order, at two values of t.
    ratios: tuple[str, ...] = ()

    @property
    def is_faster(self) -> bool:
        return self.excess is None or self.excess > 0.05


@dataclass(frozen=True)
class Expansion:
    """Σ coefficient·power over `terms`, largest first, plus O(`order`). An exact sum has the order 0."""

    limit: Limit
    terms: tuple[tuple[Expr, Expr], ...]
    order: Expr
    #: Unknowns that have no closed form even in the limit, and as many expressions that vanish.
    constants: tuple[Symbol, ...] = ()
    equations: tuple[Expr, ...] = ()
    #: Their values at the point of the first rate.
    values: Mapping[Symbol, Expr] = field(default_factory=dict)
    #: The limits that were taken before, each to its leading term.
    earlier: tuple[Limit, ...] = ()
    #: Expressions that were taken to be positive, on numerical evidence alone.
    assumed: tuple[Expr, ...] = ()
    both_sides: bool = False
    rates: tuple[Rate, ...] = field(default=(), compare=False)

    @property
    def expression(self) -> Expr:
        return Add(*(coefficient * power for coefficient, power in self.terms))


def is_enough(series: Series, wanted: int) -> bool:
    """An order holds up to logarithms. Where there are any, only a further term tells their power."""
    return series.order == inf or len(_pieces(series)) >= wanted + bool(series.ring.logarithms)


def enough_terms(attempt: Callable[[int], Series], wanted: int, finished: Callable[[Series], bool]) -> Series:
    """`attempt(length)` at rising length, until it has the `wanted` terms.

    When a longer attempt brings nothing new, `finished` may prove that the series ends there.
    """
    length, count, series = min(wanted, 3), -1, None  # a short first attempt shows how much cancels
    while length <= 2 * wanted + MAX_CANCELLATION:
        try:
            series = significant(attempt(length))
        except TooShort:
            length += 1 + length // 4
            continue
        if is_enough(series, wanted):
            return series
        before, count = count, len(_pieces(series))
        if count == before and length >= wanted and finished(series):
            return Series(series.ring, series.terms)
        length += max(1, wanted - count, length // 2 if count == before else 0)
    if series is None:
        raise NoExpansion(f"more than {MAX_CANCELLATION} terms cancel. It may divide by zero.")
    return series


def significant(series: Series) -> Series:
    return Series(
        series.ring, [term for term in series.terms if not series.ring.vanishes(term[1])], series.order
    )


def written(series: Series, limit: Limit, wanted: int) -> Expansion:
    """The first `wanted` terms. Each power of the logarithm counts as a term."""
    ring, pieces = series.ring, _pieces(series)
    (symbol,) = ring.logarithm.symbols
    logarithm = {symbol: limit.logarithm}
    require_within(sum(len(term[1].numerator) for term, _ in pieces[:wanted]), ring.budget.result)

    def pair(term: Term, degree: int | None) -> tuple[Expr, Expr]:
        coefficient, power = to_expression(term[1]), size(ring, term[0], limit, logarithm)
        if degree is None:
            constant, varying = coefficient.as_independent(symbol, as_Add=False)
            return constant, substitute(varying, logarithm) * power
        side, plain = logarithm[symbol].as_coeff_Mul()
        return coefficient * side**degree, plain**degree * power

    if pieces:  # the leading term is the one that is read
        (exponent, coefficient), degree = pieces[0]
        pieces[0] = (exponent, opened(coefficient)), degree
    terms = tuple(pair(*piece) for piece in pieces[:wanted])
    if len(pieces) <= wanted:
        order = S.Zero if series.order == inf else size(ring, series.order, limit, logarithm)
        return Expansion(limit, terms, order)
    (exponent, coefficient), degree = pieces[wanted]
    order = pair((exponent, coefficient if degree is None else ring.field.one), degree)[1]
    return Expansion(limit, terms, order)


def size(ring: Ring, exponent: Exponent, limit: Limit, logarithm: Mapping[Symbol, Expr]) -> Expr:
    """The term with this exponent, in the limit's own variable."""
    if not isinstance(exponent, Exponential):
        return limit.small(Rational(int(exponent.numerator), int(exponent.denominator)))
    parts, power = dict(exponent.parts), to_expression(ring.field.number(exponent.power))
    if ZERO in parts and not has_logarithm(ring, symbolic := parts[ZERO] / ring.logarithm):
        power += to_expression(symbolic)
        del parts[ZERO]
    growth = Add(*(to_expression(c) * size(ring, q, limit, logarithm) for q, c in parts.items()))
    return limit.small(power) * exp(-substitute(growth, logarithm))


def _pieces(series: Series) -> list[tuple[Term, int | None]]:
    """Terms split by powers of the logarithm, with that power. It is None if they cannot be split."""
    pieces: list[tuple[Term, int | None]] = []
    for exponent, coefficient in series.terms:
        parts: list[Element] | None = [coefficient]
        if has_logarithm(series.ring, coefficient):
            parts = powers_of_logarithm(series.ring, coefficient)
        if parts is None:
            pieces.append(((exponent, coefficient), None))
        else:
            pieces += [((exponent, part), degree) for degree, part in enumerate(parts) if part][::-1]
    return pieces
