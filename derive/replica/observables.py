"""What can be read off a saddle point: each in symbols, and as the number that the solver has for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from sympy import Add, Expr, S, Symbol

from derive.core.calculus import differentiate, substitute
from derive.core.forms import Point
from derive.replica.minimiser import jump_values
from derive.replica.model import Perceptron, Phase
from derive.replica.solver.recursion import DENSITY, ERROR, PINNED
from derive.replica.solver.saddle import Saddle
from derive.replica.solver.windows import Array
from derive.replica.symbols import M, alpha, deviation, kappa, m_i, m_o, margin, temperature, theta
from derive.replica.theory import DEVIATION, TARGETS, Case, Theory


class Reading(NamedTuple):
    """A saddle point, seen from the user's parameters: the solver always makes +1 the rarer target."""

    saddle: Saddle
    point: Point

    @property
    def mirror(self) -> int:
        return -1 if self.point[m_o] > 0 else 1

    def total(self, fractions: Array, targets: tuple[int, ...]) -> float:
        return sum(float(fractions[0 if target == self.mirror else 1]) for target in targets)

    def unknowns(self, case: Case) -> dict[Symbol, Any]:
        saddle, offset = self.saddle, self.mirror * self.saddle.theta + 0.0
        values = saddle.prior.order_parameters(saddle.coordinates, saddle.setting.temperature)
        values |= jump_values(case.stretches, saddle.recursion.segments, saddle.setting.variance)
        values |= {theta: offset, M: -offset / self.point[m_i] if offset and self.point[m_i] else 0}
        return values | {alpha: saddle.setting.alpha}


@dataclass(frozen=True)
class Observable:
    name: str
    latex: str
    definition: str
    exact: Callable[[Theory], Expr]
    number: Callable[[Reading], float] | None = None
    #: Why it has no value in a phase, if so.
    missing: Callable[[Phase], str | None] = lambda phase: None
    #: Its value below capacity, if the order parameters do not matter to it.
    below: Callable[[Case], Expr | None] = lambda case: None
    parameters: tuple[Symbol, ...] = ()
    headline: bool = False


def observables(model: Perceptron) -> Iterator[Observable]:
    yield from _thermodynamics()
    if not model.weights:
        yield _LOW_TEMPERATURE_ENTROPY
    for suffix, targets, which in (
        ("", TARGETS, "patterns"),
        ("_on", (-1,), "patterns with the target -1, as a share of all,"),
        ("_off", (1,), "patterns with the target +1, as a share of all,"),
    ):
        yield from _of_margins(suffix, targets, which)
    yield _GAP
    for symbol in dict.fromkeys([*model.all_order_parameters, Symbol("q0"), theta]):
        yield order_parameter(model, symbol)


def _thermodynamics() -> Iterator[Observable]:
    def least(case: Case) -> Expr:
        return alpha * case.floor

    def entropy(theory: Theory) -> Expr:
        if theory.phase.thermal:
            return -differentiate(theory.free_energy, temperature)
        return -theory.free_energy if theory.phase.hard else S.Zero

    yield Observable(
        "free_energy",
        "f",
        "The free energy per weight, -<log Z>/(N beta); at zero temperature, the least cost per weight",
        lambda theory: theory.free_energy,
        lambda at: at.saddle.free_energy if at.saddle.phase.thermal else at.saddle.energy,
        below=least,
        headline=True,
    )
    yield Observable(
        "energy",
        "e_{0}",
        "The mean cost per weight",
        lambda theory: theory.free_energy + (temperature * entropy(theory) if theory.phase.thermal else 0),
        lambda at: at.saddle.energy,
        below=least,
    )
    yield Observable(
        "entropy",
        "s",
        "The entropy per weight: of the list's values, or against the uniform measure on the sphere",
        entropy,
        lambda at: 0.0 if at.saddle.phase.frozen else at.saddle.entropy,
        lambda phase: "it is -oo above capacity at zero temperature. Give a temperature." * phase.contracted,
    )


def _of_margins(suffix: str, targets: tuple[int, ...], which: str) -> Iterator[Observable]:
    def density(at: Reading) -> float:
        recursion = replace(at.saddle.recursion, probe=float(at.point[margin] - at.point[kappa]))
        return at.total(at.saddle.shares * recursion.means(at.saddle.centres).carried[DENSITY], targets)

    label = rf"^{{\mathrm{{{suffix[1:]}}}}}" * bool(suffix)
    yield Observable(
        "error" + (suffix or "_rate"),
        r"\epsilon" + label,
        f"The fraction of {which} whose margin is below kappa",
        lambda theory: theory.over_targets(theory.pattern.error, targets),
        lambda at: at.total(at.saddle.fractions(ERROR), targets),
        below=lambda case: None if any(each.is_error for each in case.stretches) else S.Zero,
        headline=not suffix,
    )
    yield Observable(
        "stability_density" + suffix,
        "P" + label,
        f"The density of {which} at the stability `margin`. As a number it leaves out the delta peaks",
        lambda theory: theory.over_targets(theory.pattern.density, targets),
        density,
        parameters=(margin,),
    )
    yield Observable(
        "peak_mass" + suffix,
        r"P_{\delta}" + label,
        f"The fraction of {which} in the delta peaks of the stability density",
        lambda theory: theory.over_targets(theory.pattern.pinned, targets),
        lambda at: at.total(at.saddle.fractions(PINNED), targets),
        below=lambda case: S.Zero,
    )


def _gap(theory: Theory) -> Expr:
    skipped = Add(*(right.first - left.last for left, right in pairwise(theory.pattern.branches)))
    return substitute(deviation * skipped, {deviation: DEVIATION})


_GAP = Observable(
    "gap",
    r"\Delta\Lambda",
    "The total width of the gaps in the stability density",
    _gap,
    lambda at: sum(right.first - left.last for left, right in pairwise(at.saddle.recursion.segments)),
    below=lambda case: S.Zero,
)

_LOW_TEMPERATURE_ENTROPY = Observable(
    "entropy_slope",
    r"s_{\log}",
    "The coefficient of log(1 - q), and so of log(temperature), in the entropy at low temperature",
    # Every weight, and every pattern that rests on a knot, loses a factor √(1 − q) of its volume.
    lambda theory: (1 + alpha * theory.over_targets(theory.pattern.pinned)) / 2,
    lambda at: (1 + at.saddle.setting.alpha * float(at.saddle.fractions(PINNED).sum())) / 2,
    lambda phase: "it is defined above capacity, at zero temperature." * (not phase.contracted),
    below=lambda case: S.Zero,
)

_MEANINGS = {
    "x": ("x", "beta (1 - q) as beta -> oo, for the largest overlap q"),
    "w": ("w", "m/(1 - q) as beta -> oo, for a Parisi block of size m"),
    "m": ("m", "The size of a Parisi block at a finite temperature"),
    "v": ("v", "m beta: the inverse temperature at which the weights freeze"),
    "y": ("y", "The square root of the conjugate of the overlap, times m if the weights are frozen"),
    "q": ("q", "The overlap of two replicas: q is the largest, and q0 the smallest"),
    "Q": ("Q", "The mean square of the weights"),
    "Q_hat": (r"\hat{Q}", "The conjugate of the mean square of the weights"),
    "theta": (r"\theta", "The threshold, less m_i times the weights' bias M"),
    "M": ("M", "The sum of the weights over sqrt(N), which acts as a threshold if m_i is not 0"),
}


def order_parameter(model: Perceptron, symbol: Symbol) -> Observable:
    stem = symbol.name.rstrip("012")
    latex, definition = _MEANINGS[stem]
    index = symbol.name.removeprefix(stem)

    def missing(phase: Phase) -> str | None:
        known = stem in ("q", "theta", "M") or symbol in model.order_parameters(phase)
        return None if known else f"it has no finite value in the regime '{phase}'."

    return Observable(
        symbol.name,
        latex + f"_{{{index}}}" * bool(index),
        definition,
        partial(_itself, symbol),
        None,
        missing,
    )


def _itself(symbol: Symbol, theory: Theory) -> Expr:
    """An overlap that a phase does not have has merged with its largest."""
    phase = theory.phase
    if symbol in (theta, M):
        return symbol if theory.case.offset.has(symbol) else S.Zero
    if symbol.name.startswith("q"):
        overlaps = [
            *phase.overlaps,
            *([theory.model.self_overlap] if phase.contracted or phase.frozen else []),
        ]
        return overlaps[min(int(symbol.name[1:] or len(overlaps)), len(overlaps) - 1)]
    return symbol


LOAD = Observable(
    "alpha", r"\alpha", "The load at which an order parameter takes the value given", lambda theory: alpha
)
