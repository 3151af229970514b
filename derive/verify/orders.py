"""The sizes of terms in a limit, and the orders to which an author has written a formula."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cmp_to_key
from itertools import product

from sympy import Expr, Mul, Rational, S

from derive.core.calculus import free_symbols, substitute
from derive.core.errors import Undecided
from derive.numeric.precise import evaluate
from derive.series.limits import Limit, Setting
from derive.verify.points import Values

MAX_ORDERS = 200
#: The small parameter at which sizes are compared. Even a logarithm of it is far from 1.
_TINY = Rational(1, 10**100)


class Scale:
    """Compares powers of the small parameter, with logarithms and exponentials, but no coefficients."""

    def __init__(self, limits: Sequence[Limit], setting: Setting) -> None:
        self.limits = [limit.sides(setting.domains)[0] for limit in limits]
        self.limit, self.setting = self.limits[-1], setting

    def near(self, expressions: Sequence[Expr], small: Expr) -> Values:
        """A generic point close to the limits, and much closer to the earlier ones."""
        needed = free_symbols(*expressions, *(limit.point for limit in self.limits))
        point = next(iter(replace(self.setting, later=()).samples(needed)))
        for depth, limit in enumerate(reversed(self.limits)):
            point[limit.symbol] = substitute(limit.at(small ** (1 + 7 * depth)), point)
        return point

    def compare(self, first: Expr, second: Expr) -> int:
        """−1 if `first` is of higher order than `second`, 1 if of lower, else 0. Zero is the highest."""
        if first == second or 0 in (first, second):
            return (second == 0) - (first == 0)
        ratio = abs(evaluate(first / second, self.near([first / second], _TINY), 5))
        return (ratio > 1.5) - (ratio < 1 / 1.5)

    def largest_first(self, powers: set[Expr]) -> list[Expr]:
        return sorted(powers, key=cmp_to_key(self.compare), reverse=True)

    def written_orders(self, formula: Expr, leading: Callable[[Expr], Expr]) -> set[Expr]:
        """The order of each term, with products of sums multiplied out. `leading` gives that of anything else.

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
