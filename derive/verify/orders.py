"""The sizes of terms in a limit, and the orders to which an author has written a formula."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cmp_to_key
from itertools import product
from typing import Any

from mpmath import mp
from sympy import Add, Expr, Mul, Rational, S

from derive.core.calculus import differentiate, free_symbols, substitute
from derive.core.errors import Undecided
from derive.core.forms import Point
from derive.numeric.precise import evaluate, evaluator, to_point
from derive.render.text import to_text
from derive.series.limits import Limit, Setting
from derive.verify.claims import Claim
from derive.verify.points import Values, candidates
from derive.verify.slips import Witness

MAX_ORDERS = 200
SLIP_DIGITS = 600
#: The small parameter at which sizes are compared. Even a logarithm of it is far from 1.
_TINY = Rational(1, 10**100)


class Scale:
    """Compares powers of the small parameter, with logarithms and exponentials, but no coefficients."""

    def __init__(self, limits: Sequence[Limit], setting: Setting) -> None:
        self.limits = [limit.sides(setting.domains)[0] for limit in limits]
        self.limit, self.setting = self.limits[-1], setting

    def __str__(self) -> str:
        return ", then ".join(str(replace(limit, side=0)) for limit in self.limits)

    def near(self, expressions: Sequence[Expr], small: Expr, seed: int = 0) -> Values:
        """A generic point close to the last limit, and much closer to the earlier ones."""
        needed = free_symbols(*expressions, *self.setting.facts, *(limit.point for limit in self.limits))
        point = next(candidates(needed, self.setting, S.One, seed), None)
        if point is None:
            raise Undecided("no values were found at which all assumptions hold")
        for depth, limit in enumerate(reversed(self.limits)):
            point[limit.symbol] = substitute(limit.at(small ** (1 + 4 * depth)), point)
        return point

    def size(self, power: Expr, small: Expr = _TINY) -> Any:
        return abs(evaluate(power, self.near([power], small), 5))

    def compare(self, first: Expr, second: Expr) -> int:
        """−1 if `first` is of higher order than `second`, 1 if of lower, else 0. Zero is the highest."""
        if first == second or 0 in (first, second):
            return (second == 0) - (first == 0)
        ratio = self.size(first / second)
        return int(ratio > 1.5) - int(ratio < 1 / 1.5)

    def largest_first(self, powers: set[Expr]) -> list[Expr]:
        return sorted(powers, key=cmp_to_key(self.compare), reverse=True)

    def written_orders(self, formula: Expr, leading: Callable[[Expr], Expr]) -> set[Expr]:
        """The order of each term, with products of sums multiplied out. `leading` gives that of the rest.

        A quotient of sums, such as (K − 1)/(K + 1), is one term.
        """

        def orders(part: Expr) -> set[Expr]:
            if part.is_Add:
                return set().union(*map(orders, part.args))
            factors = Mul.make_args(part)
            divides = any(
                f.is_Pow and f.exp.is_negative and f.base.is_Add and f.base.has(self.limit.symbol)
                for f in factors
            )
            if len(factors) == 1 or divides:
                return {leading(part)}
            found = {S.One}
            for factor in factors:
                found = {a * b for a, b in product(found, orders(factor))}
                if len(found) > MAX_ORDERS:
                    raise Undecided(f"it is an expansion past the limit of {MAX_ORDERS} terms")
            return found

        return orders(formula)


def remainder_of(claim: Claim) -> Expr:
    """What the order terms stand for, with their prefactors."""
    slopes = (differentiate(claim.right - claim.left, symbol) for symbol in claim.notes.orders)
    return substitute(Add(*slopes), dict.fromkeys(claim.notes.orders, S.Zero))


@dataclass(frozen=True)
class Reach:
    """How far an expansion claims to be right: at every order down to `last`."""

    #: The two sides, without their order terms.
    left: Expr
    right: Expr
    orders: set[Expr]
    first: Expr
    last: Expr
    #: False if `last` stands in an O(), which says nothing of its coefficient.
    includes_last: bool

    @classmethod
    def of(cls, claim: Claim, scale: Scale, leading: Callable[[Expr], Expr]) -> "Reach":
        def leading_if_varying(part: Expr) -> Expr:
            return leading(part) if part.has(scale.limit.symbol, *claim.forms) else S.One

        zeros = dict.fromkeys(claim.notes.orders, S.Zero)
        left, right = substitute(claim.left, zeros), substitute(claim.right, zeros)
        orders = scale.written_orders(right, leading_if_varying) if right != 0 else set()
        last = {leading_if_varying(remainder_of(claim))} if zeros else orders or {S.One}
        first = scale.largest_first(orders | last)[0]
        return cls(
            left, right, orders, first, scale.largest_first(last)[-1], all(claim.notes.orders.values())
        )

    def __str__(self) -> str:
        return (
            f"through order {to_text(self.last)}" if self.includes_last else f"up to O({to_text(self.last)})"
        )

    def witness(self, values: Point, small: Expr, unknown: Expr) -> Witness:
        """Near the limit, a mended claim is off by far less than its last term, or by `unknown`."""
        with mp.workdps(SLIP_DIGITS):
            point = to_point(values)
            right, first, last, rest = evaluator(self.right, self.first, self.last, unknown)(point)
            margin = float(small) ** (-1 / 7)  # successive powers differ by 1/6 at least
            allowed = (
                abs(last) * (1 / margin if self.includes_last else margin**0.5) + abs(rest) * margin**0.5
            )
            return Witness(point, allowed * (abs(right / first) or 1), SLIP_DIGITS)
