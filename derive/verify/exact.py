"""Claims of exact equality: refuted or confirmed at generic points, then proved if they can be."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import isinf
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol

from derive.core.algebra import is_zero, tidy
from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.errors import DeriveError, NoSolution, Undecided
from derive.core.forms import ClosedForm, Implicit, Point, Procedure
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import evaluator, to_point
from derive.numeric.values import require_conditions, value_at
from derive.render.auxiliary import size
from derive.verify.claims import Claim
from derive.verify.points import SCALES, Screen, Values, candidates, counterexample
from derive.verify.slips import Witness, find_slips
from derive.verify.verdicts import Counterexample, Finding

DIGITS = 30
#: The relative accuracy that is asked of a solver that works in floats.
FLOAT_ACCURACY = 1e-8
#: Points of one size at which a solver may fail before that size is given up.
MAX_FAILURES = 6
#: Derived formulas larger than this are not shown.
MAX_SHOWN = 3000


@dataclass(frozen=True)
class Trial:
    """Both sides at one point, and how far apart rounding alone could put them."""

    values: Values
    numbers: dict[Symbol, Any]
    left: Any
    right: Any
    tolerance: Any

    @property
    def holds(self) -> bool:
        return bool(abs(self.left - self.right) <= self.tolerance)

    def counterexample(self) -> Counterexample:
        return counterexample(self.values, self.left, self.right)


def judge_exact(claim: Claim) -> Finding:
    trials = Comparison(claim).trials()
    if failed := [trial for trial in trials if not trial.holds]:
        witnesses = [witness for trial in trials if (witness := _witness(claim, trial))]
        return Finding(
            "refuted",
            "the two sides differ" if len(failed) == len(trials) else "it holds at some points only",
            counterexample=failed[0].counterexample(),
            derived=_derived(claim),
            slips=find_slips(claim, witnesses),
        )
    return agreement(claim, trials)


def agreement(claim: Claim, trials: list[Trial]) -> Finding:
    """The verdict on a claim that held in all its trials."""
    if claim.notes.rounded.keys() & set(free_symbols(claim.left, claim.right)):
        return Finding("confirmed", "to the digits given")
    if (difference := _written_out(claim, claim.left - claim.right)) is not None:
        with suppress(DeriveError, ZeroDivisionError):
            if is_zero(difference, claim.setting.domains):
                return Finding("proved")
    if any(isinstance(form, Procedure) for form in claim.forms.values()):
        return Finding(
            "undecided", f"it holds to {FLOAT_ACCURACY:.0e}, but the quantity is known in floats only"
        )
    return Finding("confirmed", f"to {DIGITS} digits" + f" at {len(trials)} points" * bool(claim.parameters))


class Comparison:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.sides = claim.explicit(claim.left), claim.explicit(claim.right)
        self.closed = {symbol: form for symbol, form in claim.forms.items() if isinstance(form, ClosedForm)}
        self.solved = {symbol: form for symbol, form in claim.forms.items() if symbol not in self.closed}
        written = free_symbols(*self.sides)
        self.rounded = {symbol: pair for symbol, pair in claim.notes.rounded.items() if symbol in written}
        self.model_screen = Screen(*(form.expression for form in self.closed.values()))
        self.screen = Screen(*self.sides)
        self.failure = "the two sides are undefined"
        self.unreal: Values | None = None

    def trials(self) -> list[Trial]:
        """One at each size of point. Solved quantities are floats at first, so that a refutation is quick."""
        parameters = self.claim.parameters
        scales = enumerate(SCALES if parameters else SCALES[:1])
        found = (
            self._first(candidates(parameters, self.claim.setting, scale, seed)) for seed, scale in scales
        )
        trials = [trial for trial in found if trial]
        if not trials and self.unreal is not None:
            return [self._trial(self.unreal, *self._numbers(self.unreal, None))]
        if not all(trial.holds for trial in trials):
            return trials
        if len(trials) < min(2, 1 + len(parameters)):
            cause = self.failure.rstrip(".")
            raise Undecided(f"too few points were found to test it at ({cause}). Narrow them with --assume.")
        if (
            not self.solved
            or self.rounded
            or any(isinstance(form, Procedure) for form in self.solved.values())
        ):
            return trials
        return [self._trial(trial.values, *self._numbers(trial.values, DIGITS + 3)) for trial in trials[:2]]

    def _first(self, points: Iterator[Values]) -> Trial | None:
        failures = 0
        for values in filter(self.model_screen.admits, points):
            try:
                for form in self.closed.values():
                    require_conditions(form, values)
                numbers, doubts = self._numbers(values, None)
                if not self.screen.admits({**values, **numbers}):
                    self.unreal = (
                        values if self.unreal is None and self._is_finite(values, numbers) else self.unreal
                    )
                    continue
                return self._trial(values, numbers, doubts)
            except (NoSolution, ArithmeticError) as error:
                self.failure, failures = str(error), failures + 1
                if self.solved and failures >= MAX_FAILURES:
                    break
        return None

    def _is_finite(self, values: Values, numbers: Point) -> bool:
        """Whether the left side is real there, and the right side complex rather than too large for a float."""
        point = {**values, **numbers}
        if not self.claim.forms or not Screen(self.sides[0]).admits(point):
            return False
        parts = [part for part in nodes(self.sides[1]) if point.keys() >= set(free_symbols(part))]
        overflows = any(map(isinf, Screen(*parts).values(point)))
        return not overflows and bool(mp.im(evaluator(self.sides[1])(to_point(point))[0]))

    def _numbers(self, values: Values, digits: int | None) -> tuple[dict[Symbol, Any], dict[Symbol, Any]]:
        """The solved quantities and the decimals, and by how much each may be off."""
        numbers, doubts = {}, {}
        for symbol, form in self.solved.items():
            value = value_at(form, {name: values[name] for name in parameters_of(form)}, digits)
            numbers[symbol] = value.number
            doubts[symbol] = abs(value.number) * (
                mpf(10) ** -(DIGITS + 1) if digits else FLOAT_ACCURACY
            ) + 10 * (value.error or 0)
        for symbol, (decimal, unit) in self.rounded.items():
            # It may have been rounded or cut off: the truth is at most half a unit below, or a unit above.
            numbers[symbol], doubts[symbol] = decimal + unit / 4, 3 * unit / 4
        return numbers, doubts

    def _trial(self, values: Values, numbers: dict[Symbol, Any], doubts: dict[Symbol, Any]) -> Trial:
        both = evaluator(*self.sides)
        with mp.workdps(DIGITS + 5):
            rough = mp.fsub(*both(to_point({**values, **numbers})))
        with mp.workdps(DIGITS + 15):
            point = to_point({**values, **numbers})
            left, right = both(point)
            # What changes with the precision is rounding error, however much has cancelled.
            tolerance = max(mpf(10) ** -DIGITS * max(abs(left), abs(right)), 10 * abs(rough - (left - right)))
            for symbol, doubt in to_point(doubts).items():
                tolerance += abs(mp.fsub(*both({**point, symbol: point[symbol] + doubt})) - (left - right))
            if self.rounded and abs(left - right) > tolerance:
                left, right = both(
                    point | to_point({symbol: pair[0] for symbol, pair in self.rounded.items()})
                )
        return Trial(values, numbers, left, right, tolerance)


def _witness(claim: Claim, trial: Trial) -> Witness | None:
    point = {**trial.values, **trial.numbers}
    closed = {symbol: form.expression for symbol, form in claim.forms.items() if isinstance(form, ClosedForm)}
    point |= zip(closed, Screen(*closed.values()).values(point), strict=True)
    tolerance = trial.tolerance + 1e-11 * (abs(trial.left) or abs(trial.right))
    return (
        Witness(point, tolerance) if trial.holds or abs(trial.left - trial.right) > 10 * tolerance else None
    )


def _written_out(claim: Claim, expression: Expr) -> Expr | None:
    """With a formula for every quantity, if each has one: a single regime with nothing to solve for is one."""
    formulas = {}
    for symbol, form in claim.forms.items():
        if isinstance(form, Implicit) and len(form.regimes) == 1 and expression.has(symbol):
            regime = next(iter(form.regimes.values()))()
            formulas |= {} if regime.unknowns else {symbol: regime.value}
    written = substitute(claim.explicit(expression), formulas)
    return None if written.has(*claim.forms) else written


def _derived(claim: Claim) -> Expr | None:
    """The left side in the model's parameters, or the integral done."""
    left = _written_out(claim, claim.left)
    if left is None or size(left) > MAX_SHOWN:
        return None
    with suppress(DeriveError, ZeroDivisionError):
        return min(left, tidy(left, claim.setting.domains), key=size)
    return left
