"""Where parameters live. Symbols carry no SymPy assumptions; all that is known of them is here."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from random import Random

from sympy import Expr, Rational, S, Symbol, oo

from derive.core.errors import InputError
from derive.core.reading import read_expression


@dataclass(frozen=True)
class Domain:
    """An interval, open unless it says otherwise."""

    lower: Expr = -oo
    upper: Expr = oo
    includes_lower: bool = False
    includes_upper: bool = False
    integer: bool = False
    #: The part in which the parameter lies while it is a symbol: K = 1 is a value, but a symbolic K is ≥ 2.
    symbolic: "Domain | None" = None

    def __contains__(self, value: Expr) -> bool:
        if not value.is_extended_real or (self.integer and value.is_finite and not value.is_integer):
            return False
        above = value >= self.lower if self.includes_lower or self.lower == -oo else value > self.lower
        below = value <= self.upper if self.includes_upper or self.upper == oo else value < self.upper
        return bool(above and below)

    def __and__(self, other: "Domain") -> "Domain":
        low = max(self, other, key=lambda domain: (domain.lower, not domain.includes_lower))
        high = min(self, other, key=lambda domain: (domain.upper, domain.includes_upper))
        return Domain(
            low.lower, high.upper, low.includes_lower, high.includes_upper, self.integer or other.integer
        )

    def __str__(self) -> str:
        bounds = []
        if self.lower != -oo:
            bounds.append(f"{'>=' if self.includes_lower else '>'} {self.lower}")
        if self.upper != oo:
            bounds.append(f"{'<=' if self.includes_upper else '<'} {self.upper}")
        return f"{'an integer ' * self.integer}{' and '.join(bounds)}".strip() or "real"

    def sample(self, random: Random) -> Expr:
        """A generic interior point of moderate size. Small integers and 0, 1 and ½ hide errors."""
        if self.integer and self.upper == oo:
            return max(self.lower, S.One).ceiling() + random.randint(2, 7)
        fraction = Rational(random.randint(101, 907), 1009)
        if self.lower != -oo and self.upper != oo:
            return self.lower + (self.upper - self.lower) * fraction
        if self.lower == -oo and self.upper == oo:
            return random.choice((-1, 1)) * (fraction + Rational(1, 5))
        return self.lower + 2 * fraction if self.upper == oo else self.upper - 2 * fraction


REAL = Domain()
POSITIVE = Domain(S.Zero)
NON_NEGATIVE = Domain(S.Zero, includes_lower=True)
BIAS = Domain(S.NegativeOne, S.One)
COUNT = Domain(
    S.One, includes_lower=True, integer=True, symbolic=Domain(S(2), includes_lower=True, integer=True)
)
NAMED = {"real": REAL, "positive": POSITIVE, "nonnegative": NON_NEGATIVE, "negative": Domain(upper=S.Zero)}


class Domains(dict[Symbol, Domain]):
    """The domain of every symbol: positive, unless it is listed."""

    def __missing__(self, symbol: Symbol) -> Domain:
        return POSITIVE

    def extended(self, others: Mapping[Symbol, Domain]) -> "Domains":
        return Domains({**self, **others})

    def symbolic(self) -> "Domains":
        """What may be assumed of parameters that stay symbols."""
        return Domains({symbol: domain.symbolic or domain for symbol, domain in self.items()})

    def require(self, symbol: Symbol, value: Expr) -> None:
        if value not in self[symbol]:
            shown = f"{float(value):.12g}" if value.is_Rational else value
            raise InputError(f"{symbol}={shown} is outside its domain: {symbol} must be {self[symbol]}.")

    def assuming(self, assumptions: str | Iterable[str]) -> "Domains":
        """Narrowed by texts such as "K>2" or "0<c<1". Bounds on an unlisted symbol replace `positive`."""
        narrowed = Domains(self)
        for text in [assumptions] if isinstance(assumptions, str) else assumptions:
            symbol, bounds = read_bounds(text, "--assume")
            known = narrowed.get(symbol, REAL)
            domain = replace(known & bounds, symbolic=known.symbolic and known.symbolic & bounds)
            if domain.lower >= domain.upper:
                raise InputError(f'--assume "{text}" leaves no range: {symbol} must be {known}.')
            narrowed[symbol] = domain
        return narrowed

    def sample(self, symbols: Iterable[Symbol], random: Random) -> dict[Symbol, Expr]:
        return {symbol: self[symbol].sample(random) for symbol in symbols}


def read_bounds(text: str, place: str) -> tuple[Symbol, Domain]:
    """One symbol between numbers, as in "K > 2" or "-1 < c <= 1"."""
    parts = re.split(r"(<=|>=|<|>)", text.replace("≤", "<=").replace("≥", ">="))
    terms = [read_expression(part, place) for part in parts[::2]]
    symbols = [term for term in terms if not term.is_number]
    links = list(zip(terms, parts[1::2], terms[1:], strict=False))
    if (
        not links
        or len(symbols) != 1
        or not symbols[0].is_Symbol
        or any(symbols[0] not in link for link in links)
    ):
        raise InputError(
            f'{place}: cannot read "{text}". Compare one name with numbers, as in "K>2" or "0<c<1".'
        )
    domain = REAL
    for left, relation, right in links:
        small, large = (left, right) if "<" in relation else (right, left)
        closed = "=" in relation
        domain &= (
            Domain(small, includes_lower=closed) if small.is_number else Domain(-oo, large, False, closed)
        )
    return symbols[0], domain
