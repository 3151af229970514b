"""The free energy of one phase, and its saddle-point equations."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from random import Random

from sympy import Add, Expr, S, Symbol, sqrt

from derive.core.calculus import differentiate, substitute
from derive.core.domains import POSITIVE
from derive.core.forms import Given
from derive.core.special import GaussianIntegral
from derive.replica.collecting import collected
from derive.replica.envelope import Pieces, envelope, ground
from derive.replica.minimiser import Stretch, jump_unknowns
from derive.replica.model import Perceptron, Phase
from derive.replica.parisi import Pattern
from derive.replica.priors import prior_term
from derive.replica.symbols import M, alpha, deviation, kappa, m_i, m_o, tau, theta

TARGETS = (1, -1)
DEVIATION = sqrt(1 - m_i**2)
#: The values of x at which the layouts of the minimiser are listed.
SOFTNESSES = (1.0, *(10 ** (power / 2) for power in range(-6, 7)))


@dataclass(frozen=True)
class Case:
    """A phase, with every choice that decides the form of its free energy."""

    phase: Phase
    stretches: tuple[Stretch, ...]
    #: θ − m_i M: in θ with a threshold, in M without one, or zero.
    offset: Expr
    #: The listed values that weights take when each minimises its own energy.
    taken: tuple[Expr, ...] = ()
    #: The least cost, which a hard phase leaves out.
    floor: Expr = S.Zero

    @classmethod
    def at(
        cls, model: Perceptron, phase: Phase, pieces: Pieces, x: float, offset: Expr, stiffness: float
    ) -> "Case":
        """The case at these numbers. Unless Q̂ is positive, only the extreme weights are taken."""
        least = ground(pieces) if phase.hard else None
        segments = envelope(least[1] if least else pieces, x if phase.contracted else 0.0)
        listed = model.weights if phase.contracted else ()
        taken = listed if stiffness > 0 or not listed else (listed[0], listed[-1])
        return cls(
            phase, tuple(map(Stretch.of, segments)), offset, taken, least[0].exact if least else S.Zero
        )


def likely_cases(model: Perceptron, phase: Phase, offset: Expr, given: Given) -> list[Case]:
    """The cases that occur at the given parameters, or at generic ones with κ > 0; the most usual first."""
    random, cases = Random(0), []
    numbers = {symbol: value for symbol, value in given.items() if value.is_number and value.is_finite}
    softnesses = SOFTNESSES if phase.contracted and not phase.hard else (1.0,)
    for _ in range(3 if model.cost.parameters else 1):
        sample = model.domains.sample(model.cost.parameters, random) | {kappa: POSITIVE.sample(random)}
        pieces = model.cost.pieces(sample | numbers)
        for x, stiffness in product(softnesses, (1, -1)) if ground(pieces) or not phase.hard else ():
            cases.append(Case.at(model, phase, pieces, x, offset, stiffness))
    return list(dict.fromkeys(cases))


@lru_cache(maxsize=32)
def _pattern(model: Perceptron, phase: Phase, stretches: tuple[Stretch, ...]) -> Pattern:
    return Pattern(model, phase, stretches)


class Theory:
    """f = α ⟨e(τ)⟩ over the targets, plus the term of the prior. For a hard cost it is minus the entropy."""

    def __init__(self, model: Perceptron, case: Case) -> None:
        self.model, self.case, self.phase = model, case, case.phase

    @property
    def pattern(self) -> Pattern:
        return _pattern(self.model, self.phase, self.case.stretches)

    @cached_property
    def prior(self) -> Expr:
        return prior_term(self.model, self.phase, self.case.taken)

    @property
    def order_parameters(self) -> tuple[Symbol, ...]:
        offset = [symbol for symbol in (theta, M) if self.case.offset.has(symbol)]
        return (*self.model.order_parameters(self.phase), *jump_unknowns(self.case.stretches), *offset)

    def kept(self, term: Expr) -> Expr:
        """What the theory keeps of a term of one pattern or of the prior. The full theory keeps all."""
        return term

    def over_targets(self, expression: Expr, targets: Collection[int] = TARGETS, odd: bool = False) -> Expr:
        """⟨expression⟩ over the targets ζ, or ⟨ζ·expression⟩ if `odd`."""
        expression = self.kept(expression)

        def at(target: int) -> Expr:
            shifted = (kappa + target * self.case.offset) / DEVIATION
            return substitute(expression, {tau: shifted, deviation: DEVIATION})

        if self.case.offset == 0 and len(targets) == 2 and not odd:
            return at(1)
        return Add(*((target if odd else 1) * (1 + target * m_o) / 2 * at(target) for target in targets))

    @property
    def free_energy(self) -> Expr:
        return alpha * self.over_targets(self.pattern.energies[-1]) + self.kept(self.prior)

    @property
    def capacity(self) -> Expr:
        """The load at which f vanishes."""
        return -self.prior / self.over_targets(self.pattern.energies[-1])

    def slope(self, symbol: Symbol) -> Expr:
        """∂f/∂symbol."""
        if symbol in (theta, M):
            chain = differentiate(self.case.offset, symbol) / DEVIATION
            return alpha * chain * self.over_targets(self._pattern_slope(tau), odd=True)
        prior = self.kept(differentiate(self.prior, symbol))
        return alpha * self.over_targets(self._pattern_slope(symbol)) + prior

    @property
    def threshold_curvature(self) -> Expr:
        """∂²f/∂θ², but for a positive factor."""
        return self.over_targets(self._pattern_slope(tau, tau))

    def _pattern_slope(self, *symbols: Symbol) -> Expr:
        """Tidied where it is closed: the terms from the moving edges of the pieces then cancel."""
        slope = differentiate(self.pattern.energies[-1], *symbols)
        return slope if slope.has(GaussianIntegral) else collected(slope, self.pattern.domains)
