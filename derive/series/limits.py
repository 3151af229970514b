"""Where an expansion is taken, and what is known of the parameters that stay."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from random import Random
from time import process_time

from sympy import Expr, Rational, S, Symbol, log, oo

from derive.core.calculus import free_symbols, substitute
from derive.core.domains import Domain, Domains
from derive.core.errors import DeriveError, InputError
from derive.core.reading import read_expression, read_value, spell
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.precise import evaluate

SURVEYED_POINTS = 500
#: Values near 1 are tried first, and then values spread over four decades.
MODEST_SAMPLES, WIDE_SAMPLES = 40, 80


class NoExpansion(DeriveError):
    """There is no series in powers, logarithms and exponentials, or the engine cannot find it."""


class NotReal(NoExpansion):
    """The quantity is not real on this side of the limit."""


class NotInPowers(NoExpansion):
    """Its series is not one in powers of t, though it may have one in powers of log(1/t)."""


@dataclass(frozen=True)
class Limit:
    """`symbol` → `point`, from above if `side` is 1 and from below if it is −1; 0 leaves that open."""

    symbol: Symbol
    point: Expr
    side: int = 0

    def __str__(self) -> str:
        return f"{self.symbol} -> {self.point}{'' if self.infinite else ['', '+', '-'][self.side]}"

    @property
    def infinite(self) -> bool:
        return self.point in (oo, -oo)

    @property
    def distance(self) -> Expr:
        """Of the variable from the point, or from zero if the point is at infinity."""
        return self.small(S.NegativeOne if self.infinite else S.One)

    @property
    def logarithm(self) -> Expr:
        """log(1/t), in terms of the variable."""
        return log(self.distance) * (1 if self.infinite else -1)

    def at(self, small: Expr) -> Expr:
        """The variable, in terms of the small positive parameter of the expansion."""
        return -self.side / small if self.infinite else self.point + self.side * small

    def small(self, power: Expr) -> Expr:
        """A power of the small parameter, in terms of the variable."""
        if self.infinite:
            return (-self.side * self.symbol) ** -power
        return (self.side * (self.symbol - self.point)) ** power

    def sides(self, domains: Domains) -> list["Limit"]:
        """The approaches that lie in the variable's domain."""
        domain = domains[self.symbol]
        if self.infinite:
            sides = [-1] * (self.point == domain.upper) + [1] * (self.point == domain.lower)
        elif self.point.is_number:
            sides = [1] * bool(domain.lower <= self.point < domain.upper)
            sides += [-1] * bool(domain.lower < self.point <= domain.upper)
        else:
            sides = [1, -1]
        if not (sides := [side for side in sides if self.side in (0, side)]):
            raise InputError(f"the limit {self} is outside the domain: {self.symbol} must be {domain}.")
        return [replace(self, side=side) for side in sides]


def read_limits(limits: Mapping[str, object] | Iterable[str] | str) -> list[Limit]:
    """From {"T": 0} or words such as "K=oo". A point that ends in + or − is approached from that side."""
    if isinstance(limits, Mapping):
        pairs = [(str(name), point) for name, point in limits.items()]
    else:
        words = [limits] if isinstance(limits, str) else limits
        pairs = [(parts[0], "=".join(parts[1:])) for parts in (re.split("=|->|→", word) for word in words)]
    found: dict[Expr, Limit] = {}
    for name, point in pairs:
        if not name.strip() or not str(point).strip():
            raise InputError(f'cannot read the limit "{name}". Write NAME=POINT, as in T=0 or K=oo.')
        symbol, side = read_expression(name, "limit"), 0
        if isinstance(point, str) and (text := spell(point).strip())[-1] in "+-":
            point, side = text[:-1], 1 if text[-1] == "+" else -1
        value = read_value(point, f"limit of {name}")
        if not symbol.is_Symbol or value.has(symbol) or (value.has(oo, -oo) and value not in (oo, -oo)):
            raise InputError(f"cannot read the limit {name}={point}. Write NAME=POINT, as in T=0 or K=oo.")
        if symbol in found:
            raise InputError(f"{symbol} has two limits.")
        found[symbol] = Limit(symbol, value, 0 if value in (oo, -oo) else side)
    if not found:
        raise InputError("name a limit, as in --limit T=0 or --limit K=oo.")
    return list(found.values())


@dataclass(frozen=True)
class Setting:
    """What may be assumed: the domains, `facts` that are positive, and limits that will be taken `later`."""

    domains: Domains
    facts: tuple[Expr, ...] = ()
    later: tuple[Limit, ...] = ()
    #: The processor time at which to give up.
    deadline: float = float("inf")

    def assuming(self, assumptions: str | Iterable[str]) -> "Setting":
        """Bounds such as "K>2" narrow a domain. Others, such as "eta < pi*(1+T)", become facts.

        A domain is exact only if its bounds are rational, so "eta < pi" is both.
        """
        setting = self
        for text in [assumptions] if isinstance(assumptions, str) else assumptions:
            parts = re.split(r"(<|>)=?", text.replace("≤", "<").replace("≥", ">"))
            sides = [read_expression(part, "--assume") for part in parts[::2]]
            bounds = (
                [b for a, b in (sides, sides[::-1]) if a.is_Symbol and b.is_number] if len(sides) == 2 else []
            )
            if len(sides) != 2 or bounds:
                setting = replace(setting, domains=setting.domains.assuming(text))
            if len(sides) == 2 and not any(bound.is_Rational or bound.is_infinite for bound in bounds):
                fact = (sides[0] - sides[1]) * (1 if parts[1] == ">" else -1)
                setting = replace(setting, facts=(*setting.facts, fact))
        return setting

    def check_time(self) -> None:
        if process_time() > self.deadline:
            raise NoExpansion(
                "out of time. Ask for fewer terms, give some parameters values, or raise --timeout."
            )

    def samples(self, symbols: Iterable[Symbol]) -> Iterable[dict[Symbol, Expr]]:
        """Generic points at which the facts hold. Variables of later limits lie close to them."""
        needed = free_symbols(*symbols, *self.facts, *(limit.point for limit in self.later))
        found = False
        for seed in range(MODEST_SAMPLES + WIDE_SAMPLES):
            # Each symbol has a stream of its own, so that its value does not depend on the others' presence.
            streams = {symbol: Random(f"{symbol.name}{seed}") for symbol in needed}
            draw = Domain.sample if seed < MODEST_SAMPLES else _wide_sample
            point = {symbol: draw(self.domains[symbol], random) for symbol, random in streams.items()}
            if self.admits(point := self.near_later_limits(point)):
                found = True
                yield point
        if not found:
            raise InputError("--assume: no values were found at which all assumptions hold.")

    def surveyed_sign(self, expression: Expr) -> int | None:
        """The sign, if it is the same at points spread over 16 decades of every domain. That is no proof."""
        random, signs = Random(0), set()
        for _ in range(SURVEYED_POINTS // (10 if expression.has(GaussianIntegral, Orthant) else 1)):
            self.check_time()
            reach = random.choice((1, 3, 8))
            point = {
                symbol: _spread(self.domains[symbol], Rational(10 ** random.uniform(-reach, reach)), random)
                for symbol in free_symbols(expression, *self.facts)
            }
            if self.admits(point):
                value = evaluate(expression, point, 3)
                signs.add(0 if value.imag else (value.real > 0) - (value.real < 0))
                if len(signs) > 1:
                    return None
        return next(iter(signs), 0) or None

    def near_later_limits(self, point: dict[Symbol, Expr]) -> dict[Symbol, Expr]:
        for depth, limit in enumerate(reversed(self.later)):
            point[limit.symbol] = substitute(limit.at(Rational(7, 11) / S(10) ** (3 * 5**depth)), point)
        return point

    def admits(self, point: Mapping[Symbol, Expr]) -> bool:
        values = [evaluate(fact, point, 3) for fact in self.facts]
        return all(value.imag == 0 and value.real > 0 for value in values)


def _wide_sample(domain: Domain, random: Random) -> Expr:
    value = _spread(domain, Rational(round(10 ** random.uniform(2, 6)), 10007), random)
    return value.ceiling() if domain.integer and value.ceiling() in domain else value


def _spread(domain: Domain, distance: Expr, random: Random) -> Expr:
    """The point of the domain that a positive number stands for."""
    if domain.lower == -oo:
        return distance * random.choice((-1, 1)) if domain.upper == oo else domain.upper - distance
    width = domain.upper - domain.lower
    return domain.lower + (distance if width == oo else width * distance / (1 + distance))


def describe(point: Mapping[Symbol, Expr]) -> str:
    """ " at K=3, T=1.2", or nothing."""
    return " at " * bool(point) + ", ".join(f"{name}={float(value):.4g}" for name, value in point.items())
