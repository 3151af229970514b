"""How long coefficients may grow.

Multiplied out, the coefficients of a formula with many roots and symbols can grow tenfold from one term to
the next. Then each long one is abbreviated, as a person would name it, and opened again only where its
sign or its root is taken.
"""

from collections.abc import Callable
from dataclasses import dataclass

from derive.core.algebra.field import SMALLER, Result, TooLarge


@dataclass(frozen=True)
class Budget:
    """The most monomials of a coefficient, before it is refused or abbreviated, and of the whole result."""

    coefficient: int
    result: int
    abbreviates: bool = False


#: For the solutions of equations, whose residuals must cancel exactly, abbreviations do not pay.
GENEROUS = Budget(25_000, 12_000)
MULTIPLIED_OUT = Budget(4000, 1500)
ABBREVIATED = Budget(24, 12_000, abbreviates=True)
#: The monomials behind all abbreviations together.
MAX_ABBREVIATED = 30_000


def require_within(monomials: int, most: int) -> None:
    if monomials > most:
        raise TooLarge(f"its coefficients have more than {most} monomials. {SMALLER}")


def abbreviated_if_large(expand: Callable[[Budget], Result]) -> Result:
    try:
        return expand(MULTIPLIED_OUT)
    except TooLarge:
        return expand(ABBREVIATED)
