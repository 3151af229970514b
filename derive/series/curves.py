"""A quantity and the truncations of its series, as curves over the range in which they part."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Expr, Symbol

from derive.core.errors import NoSolution
from derive.core.forms import ClosedForm, Form, Implicit
from derive.series.branch import Branch
from derive.series.confirming import Remainder, generic_remainders
from derive.series.engine import before_last
from derive.series.expansion import Expansion
from derive.series.limits import Setting

POINTS = 40
DIGITS = 40


@dataclass(frozen=True)
class Truncations:
    """`x` is the distance from the limit, or the size of a variable that goes to infinity."""

    point: Mapping[Symbol, Expr]
    x: Any
    exact: Any
    sums: Any
    errors: Any


def truncations(expansion: Expansion, form: Form, setting: Setting) -> Truncations:
    assert isinstance(form, ClosedForm | Implicit)
    limit, setting = expansion.limit, replace(setting, facts=setting.facts + expansion.assumed)
    form = before_last(form, [*expansion.earlier, limit], setting, confirm=False)
    if isinstance(form, ClosedForm):
        remainder = next(generic_remainders(expansion, form, setting))
    else:
        point = expansion.rates[0].point
        remainder = Remainder(
            expansion,
            Branch(form, limit, point, setting, lambda name: form.regimes[name]()),
            point,
            lambda point: expansion.values,
        )
    far = _parting(remainder)
    decades = np.linspace(far, far + 2.5, POINTS)
    exact, sums, errors = zip(*(_row(remainder, float(each)) for each in decades), strict=True)
    values, partial = np.array(exact), np.array(sums).T
    if not np.isfinite(values).any():
        raise NoSolution("the quantity has no values to draw near the limit.")
    # Where a truncation has run away it would flatten the exact curve.
    reach = np.nanmax(values) - np.nanmin(values)
    if reach:
        partial[(partial > np.nanmax(values) + reach) | (partial < np.nanmin(values) - reach)] = np.nan
    x = 10.0 ** (decades if limit.infinite else -decades)
    return Truncations(remainder.parameters, x, values, partial, np.array(errors).T)


def _parting(remainder: Remainder) -> float:
    """The decade of t at which the last terms have grown as large as the first."""
    for decades in np.arange(12, 0, -0.25):
        sizes = [abs(size) for size in remainder.sizes(float(decades))]
        if len(sizes) > 1 and max(sizes[-2:][len(sizes) == 2 :]) > sizes[0]:
            return float(decades)
    return 0.0


def _row(remainder: Remainder, decades: float) -> tuple[float, list[float], list[float]]:
    with mp.workdps(DIGITS):
        try:
            value = remainder.exact(decades, DIGITS)
        except NoSolution:
            value = mp.nan
        value = mp.nan if abs(mp.im(value)) > abs(value) * 1e-20 else mp.re(value)
        terms = [mp.re(term) for term in remainder.sizes(decades)[:-1]]
        sums = [mp.fsum(terms[: n + 1]) for n in range(len(terms))]
        return float(value), list(map(float, sums)), [float(abs(value - each)) for each in sums]
