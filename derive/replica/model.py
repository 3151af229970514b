"""A model file of kind "replica", and the phases that such a perceptron can be in."""

from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, S, Symbol

from derive.core.domains import BIAS, NON_NEGATIVE, POSITIVE, REAL, Domain, Domains
from derive.core.errors import InputError
from derive.core.model_file import ModelFile
from derive.core.reading import read_value
from derive.replica.cost import Cost
from derive.replica.symbols import (
    FIELDS,
    M,
    Q,
    Q_hat,
    alpha,
    kappa,
    m_i,
    m_o,
    margin,
    temperature,
    theta,
    v,
    x,
    y,
)

KEYS = ("weights", "cost", "ansatz", "threshold", "scaling")
ANSATZES = ("rs", "1rsb", "2rsb")
NAMED_WEIGHTS = {"spherical": (), "ising": (-S.One, S.One)}
MAX_WEIGHTS = 64

_TAKEN = "alpha kappa m_o m_i temperature margin theta x v y Q Q_hat M w w1 w2 q q0 q1 q2 m m1 m2"
_INTERNAL = "excess h tau mu Delta deviation only"
RESERVED = (*_TAKEN.split(), *_INTERNAL.split(), *(field.name for field in FIELDS))


@dataclass(frozen=True)
class Phase:
    """Which limit of the Parisi ansatz is taken. With no flag set it is a finite temperature."""

    #: Steps of replica symmetry breaking.
    breaks: int = 0
    #: β → ∞ with x = β(1 − q) finite, for the largest overlap q.
    contracted: bool = False
    #: β → ∞ first: only margins of least cost are allowed.
    hard: bool = False
    #: The inverse temperature v is that at which the entropy vanishes.
    frozen: bool = False

    @property
    def at_capacity(self) -> bool:
        """There is one equation more than there are order parameters, and it gives α."""
        return self.hard and (self.contracted or self.frozen)

    @property
    def thermal(self) -> bool:
        return not (self.contracted or self.hard or self.frozen)

    @property
    def overlaps(self) -> tuple[Symbol, ...]:
        """The overlaps that stay below the self-overlap, smallest first."""
        if not (self.breaks or self.contracted):
            return (Symbol("q0" if self.frozen and not self.hard else "q"),)
        return tuple(Symbol(f"q{level}") for level in range(self.breaks + (not self.contracted)))

    @property
    def blocks(self) -> tuple[Symbol, ...]:
        """The sizes m of the Parisi blocks, or what is left of them as β → ∞: w = m/(1 − q)."""
        letter = "w" if self.contracted else "m"
        return tuple(
            Symbol(f"{letter}{level + 1 if self.breaks > 1 else ''}") for level in range(self.breaks)
        )

    @property
    def beta(self) -> Expr:
        """The factor of the cost in the innermost weight. Where the cost is hard it only sets the unit."""
        return S.One if self.hard else v if self.frozen else 1 / temperature

    @property
    def softness(self) -> Expr:
        """The x of the envelope. A hard cost has no scale, and at finite β there is no envelope."""
        return S.Zero if not self.contracted else S.One if self.hard else x

    @property
    def tilts(self) -> list[Expr]:
        """v_l = βm_l, for the levels inside the outermost."""
        if self.contracted:
            return [w * self.softness for w in self.blocks]
        return [m * self.beta for m in (*self.blocks, S.One)]

    def __str__(self) -> str:
        ansatz = f"{self.breaks}RSB" if self.breaks else "RS"
        if self.hard:
            return f"at capacity, {ansatz}" if self.at_capacity else "below capacity"
        if self.frozen:
            return "frozen"
        return f"above capacity, {ansatz}" if self.contracted else f"thermal, {ansatz}"


BELOW_CAPACITY = Phase(hard=True)
FROZEN = Phase(frozen=True)
#: Where x → ∞: the capacity of spherical weights. Discrete weights lose their entropy before it.
VANISHING_VOLUME = Phase(contracted=True, hard=True)
VANISHING_ENTROPY = Phase(hard=True, frozen=True)


@dataclass(frozen=True, eq=False)
class Perceptron:
    """`weights` lists the values that a weight can take, in rising order. It is empty for the sphere."""

    weights: tuple[Expr, ...]
    cost: Cost
    breaks: int
    threshold: bool
    parameters: Domains

    @classmethod
    def read(cls, file: ModelFile) -> "Perceptron":
        parameters = Domains(file.parameters(RESERVED))
        names = ["margin", "kappa", *(symbol.name for symbol in parameters)]
        cost = Cost(file.expression("cost", names, "step(kappa - margin)"), file.place("cost"))
        weights = _read_weights(file)
        breaks = ANSATZES.index(file.choice("ansatz", ANSATZES, "rs"))
        if weights and breaks > 1:
            file.fail("ansatz", 'discrete weights freeze in one step. Use "1rsb", or spherical weights.')
        return cls(weights, cost, breaks, file.flag("threshold", True), parameters)

    @cached_property
    def fingerprint(self) -> str:
        return repr((self.weights, self.cost.expression, self.threshold, self.parameters))

    @cached_property
    def self_overlap(self) -> Expr:
        """W·W/N: a number, or the order parameter Q if the weights differ in size."""
        squares = {weight**2 for weight in self.weights} or {S.One}
        return squares.pop() if len(squares) == 1 else Q

    @property
    def capacity_phase(self) -> Phase:
        return VANISHING_ENTROPY if self.weights else VANISHING_VOLUME

    def order_parameters(self, phase: Phase) -> tuple[Symbol, ...]:
        """All but the threshold. A contracted hard cost has no scale, so there x = 1."""
        scale = () if phase.hard or phase.thermal else (x,) if phase.contracted else (v,)
        conjugate = (y,) if self.weights and not phase.contracted else ()
        norm = (Q, Q_hat) if self.self_overlap == Q else ()
        return (*scale, *conjugate, *phase.blocks, *phase.overlaps, *norm)

    def has_offset(self, biased_inputs: bool) -> bool:
        """Whether θ − m_i M is free, for M = ΣW/√N. With biased inputs M does the work of a threshold."""
        if self.threshold or not biased_inputs:
            return self.threshold
        if set(self.weights) != {-weight for weight in self.weights}:
            raise InputError("with m_i ≠ 0, weights that are not symmetric about 0 need threshold = true.")
        return True

    @cached_property
    def cold_phases(self) -> tuple[Phase, ...]:
        """The phases above capacity at zero temperature, the model's own ansatz first."""
        if self.weights and self.breaks:
            return (FROZEN,)
        return tuple(Phase(breaks, contracted=True) for breaks in dict.fromkeys((self.breaks, 0)))

    @cached_property
    def warm_phases(self) -> tuple[Phase, ...]:
        if self.weights and self.breaks:
            return (FROZEN, Phase())
        return tuple(Phase(breaks) for breaks in dict.fromkeys((self.breaks, 0)))

    @cached_property
    def all_order_parameters(self) -> tuple[Symbol, ...]:
        phases = (*self.cold_phases, BELOW_CAPACITY, *self.warm_phases)
        found = [symbol for phase in phases for symbol in self.order_parameters(phase)]
        return tuple(dict.fromkeys([*found, theta if self.threshold else M]))

    @cached_property
    def domains(self) -> Domains:
        overlap = POSITIVE if self.self_overlap == Q else Domain(S.Zero, self.self_overlap)
        by_letter = {"q": overlap, "m": Domain(S.Zero, S.One), "t": REAL, "M": REAL}
        orders = {symbol: by_letter.get(symbol.name[0], POSITIVE) for symbol in self.all_order_parameters}
        given = {alpha: POSITIVE, kappa: REAL, m_o: BIAS, m_i: BIAS, temperature: NON_NEGATIVE, margin: REAL}
        return Domains({**given, **self.parameters, **orders, **({Q_hat: REAL} if Q_hat in orders else {})})


def _read_weights(file: ModelFile) -> tuple[Expr, ...]:
    listed = file.value("weights", str | list, '"spherical", "ising" or a list of numbers', "spherical")
    if isinstance(listed, str):
        return NAMED_WEIGHTS[file.choice("weights", NAMED_WEIGHTS, listed)]
    if len(listed) > MAX_WEIGHTS:
        file.fail("weights", f"more values than the limit of {MAX_WEIGHTS}.")
    values = [read_value(value, file.place("weights")) for value in listed]
    if bad := [value for value in values if not (value.is_number and value.is_finite)]:
        file.fail("weights", f"{bad[0]} is not a finite number.")
    if len(set(values)) < max(len(values), 2):
        file.fail("weights", "list at least two values, each of them once.")
    return tuple(sorted(values))
