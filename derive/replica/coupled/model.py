"""A replica file with a `[second]` table, and the task that it sets the second unit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random
from typing import Any, NamedTuple

from sympy import Add, Dummy, Expr, Heaviside, S, Symbol, sign, symbols

from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.domains import BIAS, POSITIVE, REAL
from derive.core.errors import InputError
from derive.core.model_file import ModelFile
from derive.numeric.precise import evaluator
from derive.replica.cost import Cost, Knot
from derive.replica.envelope import Pieces, Segment
from derive.replica.model import Perceptron
from derive.replica.symbols import kappa, margin
from derive.replica.theory import TARGETS

#: What the second unit's task may depend on. The first unit's field is target × its margin.
target, margin1, field1 = symbols("target margin1 field1")
x2, theta2, r, z_hat = symbols("x2 theta2 r z_hat")
#: The order parameters that the second unit adds, with their domains.
ORDER_PARAMETERS = {x2: POSITIVE, theta2: REAL, r: BIAS, z_hat: REAL}
#: The keys that set the task, with their defaults.
TASK = {"label": "target", "share": "1", "cost": None}
#: Margins closer than this are the same knot.
TOUCHING = 1e-12


@dataclass(frozen=True)
class Rule:
    """The second unit's task on the patterns of one target whose first margin lies between two knots."""

    target: int
    lower: Knot
    upper: Knot
    label: int
    #: The chance that such a pattern is in the training set, exactly and as a number.
    share: Expr
    chance: float
    pieces: Pieces


class Portion(NamedTuple):
    """The part of a segment of the first unit's envelope that one rule covers. A knot may cut either end."""

    rule: Rule
    segment: int
    lower: Knot | None
    upper: Knot | None


class Pair:
    """The second unit's margin is `label` times its field. Its task sees the first margin through steps."""

    def __init__(self, file: ModelFile, first: Perceptron) -> None:
        if first.weights:
            file.fail("weights", "coupled perceptrons have spherical weights.")
        if first.breaks:
            file.fail("ansatz", 'coupled perceptrons are solved with "rs" only.')
        file.parameters([symbol.name for symbol in (target, margin1, field1, *ORDER_PARAMETERS)])
        self.first, self.table = first, file.table("second")
        self.table.allow([*TASK, "threshold", "defaults"])
        self.threshold = self.table.flag("threshold", True)
        self.task = {key: self._read(key) for key in TASK}
        if not self.task["cost"].has(margin):
            self.table.fail("cost", "the cost must depend on `margin`, the second unit's own stability.")
        self.parameters = (kappa, *first.parameters)
        self.domains = first.domains.extended(ORDER_PARAMETERS)
        self.defaults = dict(self._defaults())
        self.fingerprint = repr((first.fingerprint, self.task, self.threshold))
        self._cost = cache(lambda expression: Cost(expression, self.table.place("cost")))
        self._rules = lru_cache(maxsize=64)(lambda values: tuple(self._listed(values)))

    def _read(self, key: str) -> Expr:
        known = [target, margin1, field1, kappa, *self.first.parameters, *[margin] * (key == "cost")]
        written = self.table.expression(key, [symbol.name for symbol in known], TASK[key])
        expression = substitute(written, {field1: target * margin1})
        if substitute(expression, {switch: Dummy() for switch in switches_of(expression)}).has(margin1):
            self.table.fail(
                key,
                "the first unit's field may enter only through step or sign, as in step(kappa - margin1), "
                "and not in the same step as `margin`.",
            )
        return expression

    def _defaults(self) -> Iterator[tuple[Symbol, Expr]]:
        table = self.table.table("defaults")
        table.allow([symbol.name for symbol in self.first.parameters])
        for name in table.content:
            value, domain = table.expression(name, []), self.domains[Symbol(name)]
            if not value.is_finite or value not in domain:
                table.fail(name, f"it must be a number that is {domain}.")
            yield Symbol(name), value

    def generic_values(self, random: Random) -> dict[Symbol, Expr]:
        """Of `parameters`, with κ > 0."""
        return self.domains.sample(self.parameters, random) | {kappa: POSITIVE.sample(random)}

    def rules(self, point: Mapping[Symbol, Any]) -> tuple[Rule, ...]:
        """For all patterns that the second unit is trained on, at these values of `parameters`."""
        if rules := self._rules(tuple(float(point[symbol]) for symbol in self.parameters)):
            return rules
        raise InputError(f"{self.table.source}: the second unit is trained on no pattern.")

    def _listed(self, values: tuple[float, ...]) -> Iterator[Rule]:
        point = dict(zip(self.parameters, values, strict=True))
        for zeta in TARGETS:
            task = [substitute(expression, {target: zeta}) for expression in self.task.values()]
            for lower, upper, states in self._intervals(switches_of(*task), point):
                label, share, cost = (substitute(expression, states) for expression in task)
                if share == 0 or label == 0 or not cost.has(margin):
                    continue
                if label not in (1, -1):
                    self.table.fail("label", f"it must be 1, -1 or 0 on every pattern, not {label}.")
                (chance,) = evaluator(share, target="math")(point)
                if not 0 <= chance <= 1:
                    self.table.fail("share", f"it must lie between 0 and 1, but can be {chance:.6g}.")
                yield Rule(zeta, lower, upper, int(label), share, chance, self._cost(cost).pieces(point))

    def _intervals(
        self, switches: list[Expr], point: dict[Symbol, float]
    ) -> Iterator[tuple[Knot, Knot, dict[Expr, Expr]]]:
        """The ranges of the first margin, with the value of each switch. A cost with one binary digit
        for each switch has these ranges as its pieces."""
        digits = [2**n * Heaviside(each.args[0]) for n, each in enumerate([*switches, sign(margin1 - kappa)])]
        for piece in self._cost(substitute(Add(*digits), {margin1: margin})).pieces(point):
            bits = [S(int(piece(0.0)) >> n & 1) for n in range(len(switches))]
            states = {
                switch: 2 * bit - 1 if isinstance(switch, sign) else bit
                for switch, bit in zip(switches, bits, strict=True)
            }
            yield piece.lower, piece.upper, states


def switches_of(*expressions: Expr) -> list[Expr]:
    """The steps and signs through which the second task sees the first margin."""
    steps = (node for node in nodes(*expressions) if isinstance(node, Heaviside | sign))
    return [step for step in steps if {margin, margin1}.intersection(free_symbols(step)) == {margin1}]


def portions(rules: tuple[Rule, ...], segments: tuple[Segment, ...]) -> Iterator[Portion]:
    """A margin that rests on a step counts as just above it, as a margin of κ counts as correct."""
    if any(segment.piece.degree > 2 for segment in segments):
        raise InputError("the first cost of coupled perceptrons may be at most quadratic on each piece.")
    for rule in rules:
        for index, segment in enumerate(segments):
            lower, upper = rule.lower.at, rule.upper.at
            if segment.knot:
                if lower <= segment.knot.at + TOUCHING < upper:
                    yield Portion(rule, index, None, None)
            elif max(lower, segment.first) + TOUCHING < min(upper, segment.last):
                yield Portion(
                    rule,
                    index,
                    rule.lower if lower > segment.first + TOUCHING else None,
                    rule.upper if upper < segment.last - TOUCHING else None,
                )
