"""Expansions. One holds when its difference from the quantity is of higher order than its last term.

Both sides are expanded, and their coefficients are compared as exact claims. A solved quantity enters as
its first terms plus an unknown multiple of the next order, which shows where more terms are needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from time import process_time

from mpmath import mp
from sympy import Add, Expr, Rational, S, Symbol, oo

from derive.core.calculus import differentiate, substitute
from derive.core.errors import DeriveError, Undecided
from derive.core.forms import ClosedForm
from derive.numeric.cache import cached
from derive.numeric.precise import evaluator, to_point
from derive.render.text import series_text, to_text
from derive.series.engine import MAX_TERMS, expand_form
from derive.series.expansion import Expansion
from derive.series.limits import Limit
from derive.verify.claims import Claim
from derive.verify.exact import DIGITS, Comparison, agreement
from derive.verify.orders import Scale
from derive.verify.slips import Witness, find_slips
from derive.verify.verdicts import Finding

#: Of processor time, for one claim.
MAX_SECONDS = 90
_ASK_FOR_LIMIT = "name its limit, as in `% derive: --limit T=0`"
#: Slips are tried where the small parameter is this, with so many digits.
_SMALL, _SLIP_DIGITS = Rational(1, 10**36), 500


def is_expansion(claim: Claim) -> bool:
    return bool(claim.limits or claim.notes.orders or claim.notes.truncated)


def judge_expansion(claim: Claim) -> Finding:
    claim = replace(claim, setting=replace(claim.setting, deadline=process_time() + MAX_SECONDS))
    return _Expanded(claim, claim.limits or [_implied_limit(claim)]).judge()


def _implied_limit(claim: Claim) -> Limit:
    """The limit in which the order term is small; of several, the first in which the leading terms agree."""
    remainder = _remainder(claim)
    symbols = [
        symbol
        for symbol in claim.parameters
        if (claim.right if remainder.is_number else remainder).has(symbol)
    ]
    possible = []
    for limit in (Limit(symbol, point) for symbol in symbols for point in (S.Zero, oo)):
        try:
            expanded = _Expanded(claim, [limit])
            sizes = expanded.scale.largest_first({*expanded.orders, expanded.last})
        except DeriveError:
            continue
        if (
            sizes[1:]
            and expanded.scale.compare(expanded.last, sizes[0]) < 0
            or len(sizes) == 1
            and not claim.notes.orders
        ):
            possible.append(expanded)
    if len(possible) == 1 and claim.notes.orders:
        return possible[0].limits[0]
    for expanded in possible:
        if expanded.leading_terms_agree():
            return expanded.limits[0]
    raise Undecided(_ASK_FOR_LIMIT)


def _remainder(claim: Claim) -> Expr:
    """What the order terms multiply."""
    slopes = (differentiate(claim.right - claim.left, symbol) for symbol in claim.notes.orders)
    return substitute(Add(*slopes), dict.fromkeys(claim.notes.orders, S.Zero))


class _Expanded:
    """A claim in given limits."""

    def __init__(self, claim: Claim, limits: Sequence[Limit]) -> None:
        self.claim, self.limits, self.scale = claim, limits, Scale(limits, claim.setting)
        self.solved = {
            symbol: form for symbol, form in claim.forms.items() if not isinstance(form, ClosedForm)
        }
        self.rests = {symbol: Symbol(f"rest of {symbol}") for symbol in self.solved}
        #: Constants that have no closed form, as very long decimals, and the point at which they were found.
        self.constants: dict[Symbol, tuple[Expr, Expr]] = {}
        self.point: dict[Symbol, Expr] = {}
        self.series = cache(self._series)
        self.left, self.right = (
            substitute(side, dict.fromkeys(claim.notes.orders, S.Zero)) for side in (claim.left, claim.right)
        )
        self.orders = self.scale.written_orders(self.right, self.leading) if self.right != 0 else set()
        #: Coefficients must agree at every order down to `last`, which counts unless it stands in an O().
        self.includes_last = not claim.notes.orders or all(claim.notes.orders.values())
        orders = {self.leading(_remainder(claim))} if claim.notes.orders else self.orders
        self.last = self.scale.largest_first(orders or {S.One})[-1]

    def _series(self, symbol: Symbol, terms: int) -> Expr:
        def expand() -> Expansion:
            return expand_form(self.solved[symbol], self.limits, terms, self.claim.setting)

        setting = self.claim.setting
        key = (__name__, self.claim.keys[symbol], self.limits, setting.domains, setting.facts, terms)
        expansion = cached(key, expand)
        renamed = {name: Symbol(f"{name} of {symbol}") for name in expansion.constants}
        for name, value in zip(renamed.values(), expansion.values, strict=True):
            self.constants[name] = Rational(abs(value)), Rational(abs(value)) / 10 ** (DIGITS + 5)
        if renamed:
            signs = (1 if value > 0 else -1 for value in expansion.values)
            renamed = {old: sign * new for (old, new), sign in zip(renamed.items(), signs, strict=True)}
            self.point |= {
                name: value
                for name, value in expansion.rates[0].point.items()
                if name not in [limit.symbol for limit in self.limits]
            }
        return substitute(expansion.expression, renamed) + self.rests[symbol] * expansion.order

    def expand(self, side: Expr, terms: int, confirm: bool = False) -> Expansion:
        series = {symbol: self.series(symbol, terms) for symbol in self.solved if side.has(symbol)}
        explicit = ClosedForm(substitute(self.claim.explicit(side), series))
        return expand_form(explicit, self.limits, terms, self.claim.setting, confirm and not series)

    def leading(self, part: Expr) -> Expr:
        if not part.has(self.scale.limit.symbol, *self.claim.forms):
            return S.One
        return next((power for _, power in self.expand(part, 1).terms), S.Zero)

    def matters(self, power: Expr) -> bool:
        return self.scale.compare(power, self.last) >= (0 if self.includes_last else 1)

    def leading_terms_agree(self) -> bool:
        try:
            (a, first), (b, second) = (self.expand(side, 1).terms[0] for side in (self.left, self.right))
            return first == second and all(trial.holds for trial in Comparison(self.between(a, b)).trials())
        except (DeriveError, IndexError):
            return False

    def between(self, left: Expr, right: Expr) -> Claim:
        """The exact claim that two coefficients are equal."""
        notes = replace(self.claim.notes, rounded=self.claim.notes.rounded | self.constants)
        left, right = (substitute(each, self.point) for each in (left, right))
        setting = replace(self.claim.setting, facts=() if self.point else self.claim.setting.facts)
        return replace(self.claim, left=left, right=right, forms={}, notes=notes, setting=setting)

    def coefficients(self) -> Iterator[tuple[Expr, Claim, Expansion, int]]:
        """Each power that matters, largest first, with the claim that its coefficients agree."""
        terms, done = max(1, len(self.orders)), set()
        while terms <= MAX_TERMS:
            sides = [self.expand(self.left, terms, confirm=True), self.expand(self.right, terms)]
            left, right = ({power: coefficient for coefficient, power in side.terms} for side in sides)
            unknown = {
                power for side in (left, right) for power in side if side[power].has(*self.rests.values())
            }
            frontier = self.scale.largest_first(unknown | {side.order for side in sides})[0]
            for power in self.scale.largest_first({*left, *right} - done):
                if self.matters(power) and self.scale.compare(power, frontier) > 0:
                    done.add(power)
                    yield (
                        power,
                        self.between(left.get(power, S.Zero), right.get(power, S.Zero)),
                        sides[0],
                        terms,
                    )
            if not self.matters(frontier):
                return
            terms += 1 + terms // 3
        raise Undecided(f"it is an expansion past the limit of {MAX_TERMS} terms")

    def judge(self) -> Finding:
        where = ", then ".join(map(str, self.limits))
        confirmed = None
        for power, claim, left, terms in self.coefficients():
            trials = list(Comparison(claim).trials())
            if failed := next((trial for trial in trials if not trial.holds), None):
                known = [
                    term for term in left.terms if not term[0].has(*self.rests.values(), *self.constants)
                ]
                return Finding(
                    "refuted",
                    f"the two sides differ as {where}",
                    counterexample=replace(failed, values=self.point | failed.values).counterexample(),
                    derived=Add(*(coefficient * power for coefficient, power in known)) if known else None,
                    series=series_text(
                        known, left.order if len(known) == len(left.terms) and left.order else None
                    )
                    if known
                    else "",
                    order=power,
                    slips=() if self.constants else find_slips(self.claim, [self.witness(terms, left.order)]),
                )
            if (finding := agreement(claim, trials)).verdict != "proved":
                confirmed = (
                    finding.reason
                    if not self.constants or self.claim.notes.rounded
                    else f"to {DIGITS} digits"
                )
        reach = f"through {to_text(self.last)}" if self.includes_last else f"up to O({to_text(self.last)})"
        return Finding(
            "confirmed" if confirmed else "proved",
            ", ".join(
                filter(
                    None,
                    (
                        f"as {where}",
                        reach.replace("through 1", "through order 1", 1) if self.last == 1 else reach,
                        confirmed,
                    ),
                )
            ),
        )

    def witness(self, terms: int, order: Expr) -> Witness:
        """Close to the limit, a mended claim differs from the quantity by far less than its last term."""
        rests = dict.fromkeys(self.rests.values(), S.Zero)
        values = {symbol: self.claim.explicit(symbol) for symbol in self.claim.forms}
        values |= {symbol: substitute(self.series(symbol, terms), rests) for symbol in self.solved}
        exact = self.scale.near([*self.claim.parameters, self.last, order], _SMALL)
        with mp.workdps(_SLIP_DIGITS):
            point = to_point(exact | dict.fromkeys(self.claim.notes.orders, S.Zero))
            last, order, *numbers = evaluator(self.last, order, *values.values())(point)
            tolerance = max(
                abs(last) * (1e-5 if self.includes_last else 1e4), abs(order) * 1e4 * bool(self.solved)
            )
            return Witness(point | dict(zip(values, numbers, strict=True)), tolerance, _SLIP_DIGITS)
