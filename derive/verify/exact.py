"""Claims of exact equality: refuted or confirmed at generic points, then proved if they can be."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol

from derive.core.algebra import is_zero, tidy
from derive.core.calculus import free_symbols, nodes
from derive.core.errors import DeriveError, NoSolution, Undecided
from derive.core.forms import ClosedForm, Point, Procedure
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import evaluator, to_point
from derive.numeric.values import require_conditions, value_at
from derive.render.auxiliary import size
from derive.verify.claims import Claim
from derive.verify.points import SCALES, Screen, Values, candidates, shown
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
        scale = max(abs(self.left), abs(self.right))
        digits = max(8, 3 + int(mp.log10(scale / abs(self.left - self.right))))
        return Counterexample(
            shown(self.values),
            *(mp.nstr(mp.chop(side, scale * 1e-40), digits) for side in (self.left, self.right)),
        )


def judge_exact(claim: Claim) -> Finding:
    trials = list(Comparison(claim).trials())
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
    if all(isinstance(form, ClosedForm) for form in claim.forms.values()):
        with suppress(DeriveError, ZeroDivisionError):
            if is_zero(claim.explicit(claim.left - claim.right), claim.setting.domains):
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

    def trials(self) -> Iterator[Trial]:
        """One at each size of point, and two at least unless there is no parameter or the claim fails."""
        parameters, count = self.claim.parameters, 0
        for seed, scale in enumerate(SCALES if parameters else SCALES[:1]):
            if trial := self._first(candidates(parameters, self.claim.setting, scale, seed)):
                count += 1 if trial.holds and parameters else 2
                yield trial
        if count == 0 and self.unreal is not None:
            yield self._trial(self.unreal, *self._numbers(self.unreal, None))
        elif count < 2:
            raise Undecided(
                f"too few points were found to test it at: {self.failure.rstrip('.')}. Narrow them with --assume."
            )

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
                trial = self._trial(values, numbers, doubts)
                precise = not any(isinstance(form, Procedure) for form in self.solved.values())
                if trial.holds and self.solved and precise and not self.rounded:
                    return self._trial(values, *self._numbers(values, DIGITS + 3))
                return trial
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
        overflows = any(abs(value) == float("inf") for value in Screen(*nodes(self.sides[1])).values(point))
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


def _derived(claim: Claim) -> Expr | None:
    """The left side in the model's parameters, or the integral done."""
    left = claim.explicit(claim.left)
    if set(free_symbols(left)) & claim.forms.keys() or size(left) > MAX_SHOWN:
        return None
    with suppress(DeriveError, ZeroDivisionError):
        return min(left, tidy(left, claim.setting.domains), key=size)
    return left
