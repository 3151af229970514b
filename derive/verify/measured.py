"""Expansions that the series engine cannot follow, judged by the numbers ever closer to the limit."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from mpmath import mp
from sympy import Expr, Rational, S, Symbol

from derive.core.errors import Undecided
from derive.core.special import GaussianIntegral
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import evaluator, to_point
from derive.numeric.values import value_at
from derive.series.limits import Limit
from derive.verify.claims import Claim
from derive.verify.orders import Reach, Scale
from derive.verify.points import counterexample
from derive.verify.slips import find_slips
from derive.verify.verdicts import Finding

#: The small parameter is 10 to minus these. Powers that differ by 1/12 then differ by a factor of 10.
DECADES = (12, 24)
_NEAREST = Rational(1, 10 ** DECADES[-1])
POINTS = 2
_DIGITS = 30


def judge_measured(claim: Claim, limits: Sequence[Limit]) -> Finding:
    """The difference, divided by the last term, must fall as a power; below an O() it must not grow."""
    scale = Scale(limits, claim.setting)
    reach = Reach.of(claim, scale, _Approach(claim, scale, 0, _DIGITS).leading)
    digits = _DIGITS + int(mp.log10(scale.size(reach.first / reach.last, _NEAREST)))
    difference = reach.left - reach.right
    for seed in range(POINTS if len(claim.parameters) > len(limits) else 1):
        approach = _Approach(claim, scale, seed, digits)
        far, near = map(abs, approach.values(difference / reach.last))
        if near < 10 ** (5 - _DIGITS) or near < (far / 5 if reach.includes_last else far * 1.2):
            continue
        if near < far / 1.2:
            raise Undecided("the difference falls too slowly to tell")
        order = approach.leading(difference)
        left, right = (approach.values(side)[0] for side in (reach.left, reach.right))
        ratio = mp.nstr(approach.values(difference / order)[-1], 3)
        return Finding(
            "refuted",
            f"the two sides differ as {scale}, by {ratio} times the order",
            counterexample=counterexample(approach.exact[0], left, right),
            order=order,
            slips=find_slips(claim, [reach.witness(approach.points[-1], _NEAREST, S.Zero)]),
        )
    return Finding("confirmed", f"as {scale}, {reach}, by the fall of the remainder down to 1e-{DECADES[-1]}")


class _Approach:
    """Two points on one way to the limits, with the values of the quantities there."""

    def __init__(self, claim: Claim, scale: Scale, seed: int, digits: int) -> None:
        self.scale, self.digits = scale, digits
        self.exact = [scale.near(claim.parameters, Rational(1, 10**decades), seed) for decades in DECADES]
        self.points: list[dict[Symbol, Any]] = [
            values
            | {
                symbol: value_at(form, {name: values[name] for name in parameters_of(form)}, digits).number
                for symbol, form in claim.forms.items()
            }
            for values in self.exact
        ]

    def values(self, expression: Expr) -> list[Any]:
        # A formula may cancel as many digits as its parameters are large. Quadrature cannot afford them all.
        with mp.workdps(self.digits + DECADES[-1] * (2 if expression.has(GaussianIntegral) else 20)):
            return [evaluator(expression)(to_point(point))[0] for point in self.points]

    def leading(self, expression: Expr) -> Expr:
        far, near = self.values(expression)
        if not far or not near:
            raise Undecided("a term vanishes")
        slope = float(mp.log10(abs(far / near))) / (DECADES[1] - DECADES[0])
        power = Fraction(slope).limit_denominator(12)
        if abs(power - slope) > 2e-3:
            raise Undecided("a term is no power")
        return self.scale.limit.small(Rational(power))
