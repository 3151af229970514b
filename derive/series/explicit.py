"""Expansions of closed forms."""

from functools import partial

from derive.core.algebra import is_zero
from derive.core.algebra.field import Field, with_field
from derive.core.calculus import substitute
from derive.core.errors import NoSolution
from derive.core.forms import ClosedForm
from derive.series.budget import Budget, abbreviated_if_large
from derive.series.expander import SMALL, leading_sign, towards
from derive.series.expansion import Expansion, enough_terms, written
from derive.series.limits import Limit, Setting
from derive.series.truncated import Series


def expand_closed(form: ClosedForm, limit: Limit, wanted: int, setting: Setting, spare: int = 0) -> Expansion:
    """`spare` terms are worked out beyond those `wanted`, to make the order exact."""
    for condition in form.conditions:
        if leading_sign(condition.positive, limit, setting) in (-1, 0):
            raise NoSolution(condition.otherwise)
    expression = form.expression

    def finished(series: Series) -> bool:
        found = written(series, limit, len(series.terms) + wanted).expression
        return is_zero(substitute(expression - found, {limit.symbol: limit.at(SMALL)}), setting.domains)

    def compute(budget: Budget, field: Field) -> Expansion:
        expander = towards(limit, field, setting, expression)
        expander.budget = budget
        series = enough_terms(
            lambda length: expander.restarted(length).series(expression), wanted + spare, finished
        )
        return written(series, limit, wanted)

    return abbreviated_if_large(lambda budget: with_field(setting.domains, partial(compute, budget)))
