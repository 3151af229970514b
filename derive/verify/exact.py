"""Claims of exact equality: tried at generic points, then proved, or else confirmed to 30 digits."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isinf
from typing import Any

from mpmath import mp, mpf
from sympy import Abs, Expr, Heaviside, Max, Min, Piecewise, Symbol, sign

from derive.core.algebra import is_zero, tidy
from derive.core.calculus import free_symbols, nodes
from derive.core.errors import DeriveError, NoSolution, Undecided
from derive.core.forms import ClosedForm, Implicit, Procedure
from derive.core.special import GaussianIntegral
from derive.numeric.assigning import parameters_of
from derive.numeric.precise import evaluator, to_point
from derive.numeric.values import Value, require_conditions, value_at
from derive.render.auxiliary import size
from derive.verify.claims import Claim
from derive.verify.points import FAR_SCALES, SCALES, Screen, Values, candidates, counterexample
from derive.verify.slips import Witness, find_slips
from derive.verify.verdicts import Counterexample, Finding

DIGITS = 30
#: Of the first trials, where precise ones are slow; and all that is asked of a solver that works in floats.
ROUGH_DIGITS = 8
#: Points of one size at which a solver may fail before that size is given up.
MAX_FAILURES = 6
#: Sizes of a derived formula: past the first it is not simplified, and past the second not shown.
MAX_TIDIED, MAX_SHOWN = 200, 3000
_KINKS = (Abs, Heaviside, Max, Min, Piecewise, sign)


@dataclass(frozen=True)
class Trial:
    """Both sides at one point, and how far apart rounding alone could put them."""

    values: Values
    #: The solved quantities and the decimals.
    numbers: dict[Symbol, Any]
    left: Any
    right: Any
    tolerance: Any

    @property
    def holds(self) -> bool:
        return bool(abs(self.left - self.right) <= self.tolerance)

    def counterexample(self) -> Counterexample:
        return counterexample(self.values, self.left, self.right)


def has_kinks(*sides: Expr) -> bool:
    return any(isinstance(node, _KINKS) for node in nodes(*sides))


def judge_exact(claim: Claim) -> Finding:
    finding, trials = Comparison(claim).judge()
    if finding.verdict != "refuted":
        return finding
    witnesses = [witness for trial in trials if (witness := _witness(claim, trial))]
    return replace(finding, derived=_derived(claim), slips=find_slips(claim, witnesses))


class Comparison:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.sides = claim.explicit(claim.left), claim.explicit(claim.right)
        self.solved = {symbol: form for symbol, form in claim.forms.items() if symbol not in claim.formulas}
        written = free_symbols(*self.sides)
        self.rounded = {symbol: pair for symbol, pair in claim.notes.rounded.items() if symbol in written}
        self.integrates = any(isinstance(node, GaussianIntegral) for node in nodes(*self.sides))
        self.digits = ROUGH_DIGITS if self.solved or self.integrates else DIGITS
        self.model_screen, self.screen = Screen(*claim.formulas.values()), Screen(*self.sides)
        self.failure = "the two sides are undefined"
        self._solutions: dict[object, Value] = {}
        self.unreal: Values | None = None

    def judge(self) -> tuple[Finding, list[Trial]]:
        trials = self.trials()
        if all(trial.holds for trial in trials):
            if self.is_proved():
                return Finding("proved"), trials
            if self.digits < DIGITS and any(isinstance(form, Procedure) for form in self.solved.values()):
                if self.rounded:
                    return Finding("confirmed", "to the digits given"), trials
                raise Undecided(
                    f"it holds to {ROUGH_DIGITS} digits, but the quantity is known in floats only"
                )
            if self.digits < DIGITS and not self.has_few_digits:
                trials[0] = self._trial(trials[0].values, DIGITS)
        if failed := [trial for trial in trials if not trial.holds]:
            reason = "the two sides differ" + " at some points only, which --assume can leave out" * (
                len(failed) < len(trials) and trials[0].holds
            )
            return Finding("refuted", reason, counterexample=failed[0].counterexample()), trials
        return Finding("confirmed", "to the digits given" if self.rounded else f"to {DIGITS} digits"), trials

    @property
    def has_few_digits(self) -> bool:
        return any(unit > value / 10 ** (ROUGH_DIGITS - 1) for value, unit in self.rounded.values())

    def is_proved(self) -> bool:
        with suppress(DeriveError, ZeroDivisionError):
            return not (self.solved or self.rounded) and is_zero(
                self.sides[0] - self.sides[1], self.claim.setting.domains
            )
        return False

    def trials(self) -> list[Trial]:
        """One at each size of point."""
        parameters = self.claim.parameters
        further = (FAR_SCALES if self.digits == DIGITS else 2 * SCALES) if has_kinks(*self.sides) else ()
        scales = enumerate(SCALES + further if parameters else SCALES[:1])
        found = (
            self._first(candidates(parameters, self.claim.setting, scale, seed)) for seed, scale in scales
        )
        trials = []
        for trial in filter(None, found):
            trials.append(trial)
            if self.digits < DIGITS and not trial.holds:
                break
        if not trials and self.unreal is not None:
            return [self._trial(self.unreal, self.digits)]
        if len(trials) < min(2, 1 + len(parameters)) and all(trial.holds for trial in trials):
            cause = self.failure.rstrip(".")
            raise Undecided(f"too few points were found to test it at ({cause}). Narrow them with --assume.")
        return trials

    def _first(self, points: Iterator[Values]) -> Trial | None:
        failures = 0
        for values in filter(self.model_screen.admits, points):
            try:
                self._require_formulas(values)
                point = values | self._numbers(values, self.digits)[0]
                if self.screen.admits(point):
                    return self._trial(values, self.digits)
                if self.unreal is None and self._is_complex(point):
                    self.unreal = values
            except (NoSolution, ArithmeticError) as error:
                self.failure, failures = str(error), failures + 1
                if self.solved and failures >= MAX_FAILURES:
                    break
        return None

    def _require_formulas(self, values: Values) -> None:
        """A formula stands for its quantity only where the quantity exists."""
        for form in map(self.claim.forms.get, self.claim.formulas):
            if isinstance(form, ClosedForm):
                require_conditions(form, values)
            elif isinstance(form, Implicit):
                form.locate(to_point(values), None)

    def _is_complex(self, point: dict[Symbol, Any]) -> bool:
        """Whether the left side is real there, and the right complex, not merely too large for a float."""
        if self.integrates or not Screen(self.sides[0]).admits(point):
            return False
        overflows = any(map(isinf, Screen(*nodes(self.sides[1])).values(point)))
        return not overflows and bool(mp.im(evaluator(self.sides[1])(to_point(point))[0]))

    def _numbers(self, values: Values, digits: int) -> tuple[dict[Symbol, Any], dict[Symbol, Any]]:
        """The solved quantities and the decimals, and by how much each may be off."""
        numbers, doubts = {}, {}
        for symbol, form in self.solved.items():
            own = tuple((name, values[name]) for name in parameters_of(form))
            key = (symbol, own, digits)
            if key not in self._solutions:
                self._solutions[key] = value_at(
                    form, dict(own), digits + 2 if digits > ROUGH_DIGITS else None
                )
            value = self._solutions[key]
            numbers[symbol] = value.number
            doubts[symbol] = abs(value.number) * mpf(10) ** -digits + 10 * (value.error or 0)
        for symbol, (decimal, unit) in self.rounded.items():
            # It may have been rounded or cut off: the truth is at most half a unit below, or a unit above.
            numbers[symbol], doubts[symbol] = decimal + unit / 4, 3 * unit / 4
        return numbers, doubts

    def _trial(self, values: Values, digits: int) -> Trial:
        both, (numbers, doubts) = evaluator(*self.sides), self._numbers(values, digits)
        with mp.workdps(digits + 4):
            left, right = both(to_point(values | numbers))
            rough, tolerance = left - right, mpf(10) ** -digits * max(abs(left), abs(right))
            if abs(rough) < tolerance:
                return Trial(values, numbers, left, right, tolerance)
        with mp.workdps(digits + 14):
            left, right = both(point := to_point(values | numbers))
            # What changes with the precision is rounding error, however much has cancelled.
            tolerance = max(tolerance, 10 * abs(rough - (left - right)))
            for symbol, doubt in to_point(doubts).items():
                tolerance += abs(mp.fsub(*both({**point, symbol: point[symbol] + doubt})) - (left - right))
            if self.rounded and abs(left - right) > tolerance:
                as_written = to_point({symbol: decimal for symbol, (decimal, _) in self.rounded.items()})
                (left, right), tolerance = both(point | as_written), 0
        return Trial(values, numbers, left, right, tolerance)


def _witness(claim: Claim, trial: Trial) -> Witness | None:
    """None where the claim is too nearly right for floats to tell a mended one from it."""
    point = trial.values | trial.numbers
    point |= zip(claim.formulas, Screen(*claim.formulas.values()).values(point), strict=True)
    tolerance = trial.tolerance + 1e-11 * (abs(trial.left) or abs(trial.right))
    return (
        Witness(point, tolerance) if trial.holds or abs(trial.left - trial.right) > 10 * tolerance else None
    )


def _derived(claim: Claim) -> Expr | None:
    """The left side in the model's parameters, or the integral done."""
    left = claim.explicit(claim.left)
    if left.has(*claim.forms) or size(left) > MAX_SHOWN:
        return None
    with suppress(DeriveError, ZeroDivisionError):
        return min(left, tidy(left, claim.setting.domains), key=size) if size(left) < MAX_TIDIED else left
    return left
