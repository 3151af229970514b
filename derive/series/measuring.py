"""Power laws read off numerical values, for quantities that have no series or none that can be derived."""

from collections.abc import Mapping
from dataclasses import dataclass
from time import process_time
from typing import Any

from mpmath import mpf
from sympy import Expr, Rational, Symbol

from derive.core.calculus import substitute
from derive.core.errors import InputError, NoSolution
from derive.core.forms import Form
from derive.numeric.values import value_at
from derive.series.branch import slope
from derive.series.limits import Limit

MAX_DECADES = 100


@dataclass(frozen=True)
class LocalExponent:
    """The quantity at one value of the variable, and its exponent since the value before."""

    at: Expr
    value: Any
    exponent: float | None


def local_exponents(
    form: Form, limit: Limit, values: Mapping[Symbol, Expr], decades: int, deadline: float
) -> list[LocalExponent]:
    """One for each decade towards the limit, for as long as the solver finds it and time is left."""
    if not 2 <= decades <= MAX_DECADES:
        raise InputError(f"decades must be between 2 and {MAX_DECADES}.")
    rows: list[LocalExponent] = []
    failure = None
    for decade in range(1, decades + 1):
        if len(rows) > 1 and process_time() > deadline:
            break
        at = substitute(limit.at(Rational(1, 10**decade)), values)
        try:
            value = value_at(form, {**values, limit.symbol: at}).number
        except NoSolution as error:
            failure = error
            if rows:
                break
            continue
        ratio = mpf(10) if limit.infinite else mpf(1) / 10
        rows.append(LocalExponent(at, value, slope(rows[-1].value, value, 1, ratio) if rows else None))
    if len(rows) < 2:
        raise failure or NoSolution("an exponent needs two decades.")
    return rows
