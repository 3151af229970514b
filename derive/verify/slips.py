"""The likely slip: one edit of a sign, a factor, a number or an exponent that makes a claim hold.

The claim is read again with a variable in place of every sign, number and parameter, and compiled once.
An edit is then only another value of one variable, and thousands can be tried in a moment.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from mpmath import mp
from sympy import Expr, Rational, S, Symbol, pi, sqrt

from codegen.function import compile_function
from derive.core.calculus import free_symbols, substitute
from derive.core.errors import DeriveError
from derive.core.forms import Point
from derive.numeric.precise import to_point
from derive.render.latex import to_latex
from derive.verify.claims import Claim
from derive.verify.latex.tokens import Token, Unreadable
from derive.verify.verdicts import Slip

#: Its rank (the lower, the likelier), the new value, and the words for it, which may show a formula.
_Edit = tuple[int, Expr, str, Expr]

MAX_MARKS = 1500
MAX_SLIPS = 2
#: The rank of dropping a term, which mends 0 = anything.
_DROPPING = 4
_REPLACED = "the {old} at {here} should be {new}"
_HALF = S.Half
_FACTORS = (
    S(2),
    _HALF,
    S(4),
    _HALF**2,
    sqrt(2),
    1 / sqrt(2),
    pi,
    1 / pi,
    S(3),
    1 / S(3),
    sqrt(3),
    sqrt(pi),
    1 / sqrt(pi),
)


@dataclass(frozen=True)
class Witness:
    """A point at which the mended claim must hold to `tolerance`: in floats, or else with `digits`."""

    point: Point
    tolerance: Any
    digits: int | None = None


@dataclass(frozen=True)
class _Mark:
    token: Token
    kind: str
    value: Expr


def find_slips(claim: Claim, witnesses: Sequence[Witness]) -> tuple[Slip, ...]:
    """The likeliest edits that mend the claim at every witness. A claim of a rounded number has none."""
    marks: dict[_Mark, Symbol] = {}

    def marker(token: Token, kind: str, value: Expr) -> Expr:
        if len(marks) > MAX_MARKS:
            raise Unreadable(token, "too long to search for slips")
        return marks.setdefault(_Mark(token, kind, value), Symbol(f"mark({len(marks)})"))

    if not witnesses or claim.notes.rounded:
        return ()
    try:
        residual = substitute(claim.reread(marker), dict.fromkeys(claim.notes.orders, S.Zero))
    except (Unreadable, DeriveError):
        return ()
    # The marked reading has symbols that cancel in the plain one, as K does in K/K.
    spare = dict.fromkeys(free_symbols(residual, *(mark.value for mark in marks)), Rational(7, 11))
    witnesses = [replace(witness, point={**spare, **witness.point}) for witness in witnesses]
    parameters = claim.parameters
    edits = sorted(
        ((edit, mark) for mark in marks for edit in _edits(mark, parameters)), key=lambda pair: pair[0][0]
    )
    with mp.workdps(witnesses[0].digits or 15):
        tests = [_test(residual, marks, witness) for witness in witnesses]
        if any(all(test(mark, mark.value) for test in tests) for mark in list(marks)[:1]):
            return ()  # the witnesses miss the fault itself, as they do between powers of a logarithm
        mending = [(edit, mark) for edit, mark in edits if all(test(mark, edit[1]) for test in tests)]
    first = next(iter(marks))  # the left side as a whole is the last place to suspect
    mending.sort(key=lambda pair: (pair[0][0], pair[1] == first))
    best = [
        Slip(
            mark.token,
            words.format(old=to_latex(mark.value), new=to_latex(new), here=f"`{claim.quote(mark.token)}`"),
        )
        for (rank, _, words, new), mark in mending
        if rank == mending[0][0][0] and (rank < _DROPPING or claim.left != 0)
    ]
    return tuple(dict.fromkeys(best))[:MAX_SLIPS]


def _test(residual: Expr, marks: dict[_Mark, Symbol], witness: Witness) -> Callable[[_Mark, Expr], bool]:
    point = to_point(witness.point)
    numbers: dict[Expr, Any] = {}

    def number(value: Expr) -> Any:
        if value not in numbers:
            symbols = free_symbols(value)
            numbers[value] = compile_function(symbols, [value], "mpmath")(*(point[s] for s in symbols))[0]
        return numbers[value]

    symbols = free_symbols(residual, *marks.values())
    function = _compiled(symbols, residual, "mpmath" if witness.digits else "math")
    values = {symbol: mark.value for mark, symbol in marks.items()}
    arguments = [number(values.get(symbol, symbol)) for symbol in symbols]
    places = {symbol: n for n, symbol in enumerate(symbols)}

    def holds(mark: _Mark, new: Expr) -> bool:
        n = places[marks[mark]]
        try:
            return bool(
                abs(function(*arguments[:n], number(new), *arguments[n + 1 :])[0]) <= witness.tolerance
            )
        except (ArithmeticError, TypeError, ValueError):
            return False

    return holds


@lru_cache(maxsize=1)
def _compiled(symbols: tuple[Symbol, ...], residual: Expr, target: str) -> Callable[..., tuple[Any, ...]]:
    return compile_function(symbols, [residual], target)


def _edits(mark: _Mark, parameters: Sequence[Symbol]) -> Iterator[_Edit]:
    old = mark.value
    if mark.kind == "term of exponent":
        yield 0, -old, "the exponent at {here} has the wrong sign", old
        yield from (
            (2, old * factor, "the exponent at {here} lacks a factor {new}", factor)
            for factor in _FACTORS[:2]
        )
    elif mark.kind == "term":
        missing = "a factor {new} is missing from the term at {here}"
        yield 0, -old, "the term at {here} has the wrong sign", old
        yield from ((2, old * factor, missing, factor) for factor in _FACTORS)
        powers = (symbol**power for symbol in parameters for power in (1, -1, _HALF, -_HALF))
        yield from ((3, old * factor, missing, factor) for factor in powers)
        yield _DROPPING, S.Zero, "the term at {here} should not be there", old
    elif mark.kind.startswith("number"):
        numbers = {*map(S, range(13)), old + 1, old - 1, 2 * old, old / 2} - {old}
        yield from ((1, new, _REPLACED, new) for new in sorted(numbers) if new.is_Integer)
        yield from ((3, symbol, _REPLACED, symbol) for symbol in parameters if mark.kind == "number")
    elif mark.kind == "root":
        powers = (power for power in (S.One, Rational(3, 2), -_HALF))
        yield from ((2, new, "the root at {here} should be the power {new}", new) for new in powers)
    elif old.is_Symbol or old == pi:
        yield 2, S.One, "the {old} at {here} should not be there", old
        yield from ((2, new, _REPLACED, new) for new in (old**2, sqrt(old), *parameters) if new != old)
