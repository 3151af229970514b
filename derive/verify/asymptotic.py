"""Expansions. One holds when its difference from the quantity is of higher order than its last term.

Both sides are expanded, and their coefficients are compared as exact claims. A solved quantity enters as
its first terms plus an unknown multiple of the next order, which shows where more terms are needed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product, takewhile
from time import process_time

from mpmath import mp
from sympy import Add, Expr, Rational, S, Symbol, oo, sign

from derive.core.calculus import substitute
from derive.core.errors import DeriveError, NoSolution, Undecided
from derive.core.forms import ClosedForm
from derive.numeric.cache import cached
from derive.numeric.precise import evaluator, to_point
from derive.render.text import series_text
from derive.series.engine import MAX_TERMS, expand_form
from derive.series.expansion import Expansion
from derive.series.limits import Limit, NoExpansion
from derive.verify.claims import Claim
from derive.verify.exact import DIGITS, Comparison, Trial
from derive.verify.measured import judge_measured
from derive.verify.orders import SLIP_DIGITS, Reach, Scale, remainder_of
from derive.verify.slips import find_slips
from derive.verify.verdicts import Finding

#: Of processor time, after which the series of one claim give way to numbers.
MAX_SECONDS = 30
MAX_TERMS_IN_EXPONENTS = 6
#: Where slips are tried.
_SMALL = Rational(1, 10**72)


def is_expansion(claim: Claim) -> bool:
    return bool(claim.limits or claim.notes.orders or claim.notes.truncated)


def judge_expansion(claim: Claim) -> Finding:
    claim = replace(claim, setting=replace(claim.setting, deadline=process_time() + MAX_SECONDS))
    limits = claim.limits or [_implied_limit(claim)]
    try:
        return _Expanded(claim, limits).judge()
    except (NoExpansion, NoSolution, Undecided):
        if not claim.notes.rounded:
            with suppress(DeriveError, ArithmeticError):
                return judge_measured(claim, limits)
        raise


def _implied_limit(claim: Claim) -> Limit:
    """The limit in which the order term is small; of several, the first in which the leading terms agree."""
    varying = claim.right if (remainder := remainder_of(claim)).is_number else remainder
    possible = []
    for symbol, point in product(filter(varying.has, claim.parameters), (S.Zero, oo)):
        with suppress(DeriveError):
            expanded = _Expanded(claim, [Limit(symbol, point)])
            if (
                not claim.notes.orders
                or not expanded.reach.orders
                or any(map(expanded.matters, expanded.reach.orders))
            ):
                possible.append(expanded)
    if len(possible) == 1 and claim.notes.orders:
        return possible[0].limits[0]
    for expanded in sorted(possible, key=lambda each: -len(each.reach.orders)):
        if (claim.notes.orders or len(expanded.reach.orders) > 1) and expanded.leading_terms_agree():
            return expanded.limits[0]
    raise Undecided("name its limit, as in `% derive: --limit T=0`")


class _Expanded:
    """A claim in given limits."""

    def __init__(self, claim: Claim, limits: Sequence[Limit]) -> None:
        self.claim, self.limits, self.scale = claim, limits, Scale(limits, claim.setting)
        solved = [symbol for symbol in claim.forms if symbol not in claim.formulas]
        self.rests = {symbol: Symbol(f"rest of {symbol}") for symbol in solved}
        #: Constants that have no closed form, as very long decimals, and the point at which they were found.
        self.constants: dict[Symbol, tuple[Expr, Expr]] = {}
        self.point: dict[Symbol, Expr] = {}
        self.reach = Reach.of(claim, self.scale, self.leading)

    def series(self, symbol: Symbol, terms: int) -> Expr:
        form, setting = self.claim.forms[symbol], self.claim.setting
        key = (__name__, self.claim.keys[symbol], self.limits, setting.domains, setting.facts, terms)
        expansion = cached(key, lambda: expand_form(form, self.limits, terms, setting))
        signed = {}
        for constant, decimal in expansion.values.items():
            value = Rational(decimal)
            size = Symbol(f"{constant} of {symbol}")  # positive, as every unlisted symbol is
            self.constants[size] = abs(value), abs(value) / 10 ** (DIGITS + 5)
            signed[constant] = size * sign(value)
            self.point |= expansion.rates[0].point
        for limit in self.limits:
            self.point.pop(limit.symbol, None)
        # After an earlier limit the rest has the size of the first coefficient, such as 1/K.
        rest = self.rests[symbol] * expansion.order * (expansion.terms[0][0] if self.limits[1:] else 1)
        return substitute(expansion.expression + rest, signed)

    def expand(self, side: Expr, terms: int, confirm: bool = False) -> Expansion:
        """A solved quantity in an exponent needs more terms, until its rest no longer sets a size."""
        for known in range(terms, terms + MAX_TERMS_IN_EXPONENTS):
            series = {symbol: self.series(symbol, known) for symbol in self.rests if side.has(symbol)}
            explicit = ClosedForm(substitute(self.claim.explicit(side), series))
            found = expand_form(explicit, self.limits, terms, self.claim.setting, confirm and not series)
            sizes = (found.order, *(power for _, power in found.terms))
            if not any(size.has(*self.rests.values()) for size in sizes):
                return found
        raise Undecided("its size depends on more terms of a solved quantity than were found")

    def leading(self, part: Expr) -> Expr:
        return next((power for _, power in self.expand(part, 1).terms), S.Zero)

    def matters(self, power: Expr) -> bool:
        return self.scale.compare(power, self.reach.last) >= (0 if self.reach.includes_last else 1)

    def leading_terms_agree(self) -> bool:
        try:
            (a, first), (b, second) = (
                self.expand(side, 1).terms[0] for side in (self.reach.left, self.reach.right)
            )
            return first == second and all(trial.holds for trial in Comparison(self.between(a, b)).trials())
        except (DeriveError, IndexError):
            return False

    def between(self, left: Expr, right: Expr) -> Claim:
        """The exact claim that two coefficients are equal."""
        notes = replace(self.claim.notes, rounded=self.claim.notes.rounded | self.constants)
        left, right = (substitute(each, self.point) for each in (left, right))
        setting = replace(self.claim.setting, facts=() if self.point else self.claim.setting.facts)
        return replace(self.claim, left=left, right=right, forms={}, notes=notes, setting=setting)

    def coefficients(self) -> Iterator[tuple[Expr, Claim, Expansion]]:
        """Each power that matters, largest first, with the claim about its coefficients and the left side."""
        terms, done = max(1, sum(map(self.matters, self.reach.orders))), set[Expr]()
        while terms <= MAX_TERMS:
            sides = [self.expand(self.reach.left, terms, confirm=True), self.expand(self.reach.right, terms)]
            left, right = ({power: coefficient for coefficient, power in side.terms} for side in sides)
            unknown = {
                power for side in (left, right) for power in side if side[power].has(*self.rests.values())
            }
            frontier = self.scale.largest_first(unknown | {side.order for side in sides})[0]
            for power in self.scale.largest_first({*left, *right} - done):
                if self.matters(power) and self.scale.compare(power, frontier) > 0:
                    done.add(power)
                    yield power, self.between(left.get(power, S.Zero), right.get(power, S.Zero)), sides[0]
            if not self.matters(frontier):
                return
            terms += 1 + terms // 3
        raise Undecided(f"it is an expansion past the limit of {MAX_TERMS} terms")

    def judge(self) -> Finding:
        accuracy = ", as far as the sum was followed" * self.claim.notes.endless
        for power, claim, left in self.coefficients():
            finding, trials = Comparison(claim).judge()
            if failed := next((trial for trial in trials if not trial.holds), None):
                return self.refutation(power, replace(failed, values=self.point | failed.values), left)
            if finding.verdict != "proved":
                accuracy = f", {finding.reason}" if self.claim.notes.rounded else f", to {DIGITS} digits"
        return Finding("confirmed" if accuracy else "proved", f"as {self.scale}, {self.reach}{accuracy}")

    def refutation(self, power: Expr, failed: Trial, left: Expansion) -> Finding:
        reason = f"the two sides differ as {self.scale}"
        finding = Finding(
            "refuted", reason, counterexample=failed.counterexample(), order=power, coefficient=True
        )
        if self.constants or self.claim.notes.rounded:
            return finding
        rests = dict.fromkeys(self.rests.values(), S.Zero)
        values = {symbol: self.claim.explicit(symbol) for symbol in self.claim.forms}
        values |= {
            symbol: substitute(self.series(symbol, len(left.terms) or 1), rests) for symbol in self.rests
        }
        with mp.workdps(SLIP_DIGITS):
            point = to_point(self.scale.near(self.claim.parameters, _SMALL))
            point |= zip(values, evaluator(*values.values())(point), strict=True)
        known = list(takewhile(lambda term: not term[0].has(*rests), left.terms))
        order = left.terms[len(known)][1] if left.terms[len(known) :] else left.order
        return replace(
            finding,
            derived=Add(*(coefficient * power for coefficient, power in known)),
            series=series_text(known, order or None),
            slips=find_slips(self.claim, [self.reach.witness(point, _SMALL, order if rests else S.Zero)]),
        )
