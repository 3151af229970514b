"""From a form and its limits to a confirmed expansion."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from mpmath import mp
from sympy import Float, Rational

from derive.core.algebra import is_zero
from derive.core.calculus import substitute
from derive.core.errors import DeriveError, InputError, NoSolution, Undecided
from derive.core.forms import ClosedForm, Form, Implicit
from derive.numeric.precise import evaluate
from derive.series.confirming import confirmed_along, confirmed_generically
from derive.series.expansion import Expansion
from derive.series.explicit import expand_closed
from derive.series.exponents import UnknownSign
from derive.series.implicit import Approach, expand_implicit, leading_form
from derive.series.limits import Limit, NoExpansion, NotReal, Setting
from derive.series.logarithmic import in_logarithm, in_powers_or_logarithm

MAX_TERMS = 200
CONSTANT_DIGITS = 50
MAX_FACTS = 6


def expand_form(
    form: Form, limits: Sequence[Limit], terms: int, setting: Setting, confirm: bool = True
) -> Expansion:
    """The first `terms` non-zero terms in the last limit, of the leading term in each limit before it.

    The expansion of an implicit form follows a numerical solution, so it is always confirmed.
    """
    if not isinstance(form, ClosedForm | Implicit):
        raise InputError("only closed forms and solutions of equations can be expanded, and this is neither.")
    if isinstance(terms, bool) or not isinstance(terms, int) or not 1 <= terms <= MAX_TERMS:
        raise InputError(f"terms must be a whole number between 1 and {MAX_TERMS}.")
    sides = [limit.sides(setting.domains) for limit in limits]
    outcomes = [_outcome(form, approach, terms, setting, confirm) for approach in product(*sides)]
    # A side on which there is nothing to expand does not count.
    real = [each for each in outcomes if not isinstance(each, NotReal | NoSolution)]
    first, *others = real or outcomes[:1]
    if not others or not any(isinstance(each, Expansion) for each in real):
        if isinstance(first, DeriveError):
            raise first
        return first
    if isinstance(first, Expansion) and all(_agree(first, each, setting) for each in others):
        return replace(first, both_sides=len(sides[-1]) == 2)
    name = next(f"{each[0].symbol}={each[0].point}" for each in reversed(sides) if len(each) == 2)
    raise Undecided(
        f"it behaves differently on the two sides of {name}. Choose one: --limit {name}+ or {name}-."
    )


def _agree(first: Expansion, second: Expansion | DeriveError, setting: Setting) -> bool:
    if isinstance(second, DeriveError):
        return False
    if not first.constants:
        return is_zero(first.expression - second.expression, setting.domains)
    # Each side has constants of its own, so only their values can be compared.
    point = dict(first.rates[0].point)
    point[first.limit.symbol] = substitute(first.limit.at(Rational(1, 7)), point)
    a, b = (evaluate(each.expression, {**point, **each.values}, 30) for each in (first, second))
    return bool(abs(a - b) <= abs(a) * 1e-14)


def _outcome(
    form: ClosedForm | Implicit, limits: Sequence[Limit], terms: int, setting: Setting, confirm: bool
) -> Expansion | DeriveError:
    try:
        last = before_last(form, limits, setting, confirm)
        return replace(_expanded(last, limits[-1], terms, setting, confirm), earlier=tuple(limits[:-1]))
    except UnknownSign as error:
        hard = error.hard if len(setting.facts) < MAX_FACTS else None
        if hard is None or not (side := setting.surveyed_sign(hard)):
            return error
        found = _outcome(form, limits, terms, replace(setting, facts=(*setting.facts, side * hard)), confirm)
        return (
            replace(found, assumed=(side * hard, *found.assumed)) if isinstance(found, Expansion) else found
        )
    except DeriveError as error:
        return error
    except ZeroDivisionError:
        return NoExpansion("it divides by zero, or takes the logarithm of zero.")


def before_last(
    form: ClosedForm | Implicit, limits: Sequence[Limit], setting: Setting, confirm: bool
) -> ClosedForm | Implicit:
    """The leading term in every limit but the last."""
    for position, limit in enumerate(limits[:-1]):
        form = _leading(form, limit, replace(setting, later=tuple(limits[position + 1 :])), confirm)
    return form


def _leading(
    form: ClosedForm | Implicit, limit: Limit, setting: Setting, confirm: bool
) -> ClosedForm | Implicit:
    if isinstance(form, Implicit):
        approach = Approach(form, limit, setting, 1)
        if approach.regime.unknowns:
            return leading_form(approach)
    return ClosedForm(_expanded(form, limit, 1, setting, confirm).expression)


def _expanded(
    form: ClosedForm | Implicit, limit: Limit, terms: int, setting: Setting, confirm: bool
) -> Expansion:
    def explicit(form: ClosedForm, limit: Limit) -> Expansion:
        return _sharp(partial(_closed, form, limit, setting, confirm), terms)

    if isinstance(form, ClosedForm):
        return in_powers_or_logarithm(form, limit, explicit)
    approach = Approach(form, limit, setting, terms)
    if slow := in_logarithm(approach):
        return slow.in_variable(_sharp(partial(_along, slow.approach), slow.terms_needed(terms)), terms)
    return _sharp(partial(_along, approach), terms)


def _sharp(expand: Callable[[int, int], Expansion], terms: int) -> Expansion:
    """A remainder that falls faster than stated shows a zero coefficient. One more term tells the order."""
    found = expand(terms, 0)
    if found.rates and found.order and len(found.terms) == terms and found.rates[0].is_faster:
        return expand(terms, 1)
    return found


def _closed(
    form: ClosedForm, limit: Limit, setting: Setting, confirm: bool, terms: int, spare: int
) -> Expansion:
    found = expand_closed(form, limit, terms, setting, spare)
    return replace(found, rates=(confirmed_generically(found, form, setting),)) if confirm else found


def _along(approach: Approach, terms: int, spare: int) -> Expansion:
    if not approach.regime.unknowns:
        found = expand_closed(
            ClosedForm(approach.regime.value), approach.limit, terms, approach.setting, spare
        )
        return replace(found, rates=confirmed_along(found, approach, lambda point: {}))
    found, constants = expand_implicit(approach, terms, spare)
    rates = confirmed_along(found, approach, constants)
    with mp.workdps(2 * CONSTANT_DIGITS):
        values = {name: Float(value, CONSTANT_DIGITS) for name, value in constants(rates[0].point).items()}
    return replace(found, rates=rates, values=values)
