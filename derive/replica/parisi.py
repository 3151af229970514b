"""One pattern's term of the free energy, by one recursion over the Parisi levels.

As n → 0, the blocks of a Parisi matrix turn the replicated average into a chain of Gaussian fields. From
the innermost out, a level of variance Δ = q_l − q_(l−1) and tilt v = βm_l gives
    e(μ) ← −(1/v) log ∫Dz exp(−v e(μ + √Δ z)),
which starts from e = V at m = 1 and ends, as m_0 = n → 0, in a plain average about μ = −τ. As β → ∞ with
x = βΔ finite, Laplace's method turns the innermost level into the minimum of V(λ) + (λ − h)²/2x.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

from sympy import Add, DiracDelta, Expr, Heaviside, S, Symbol, exp, log, oo, sqrt

from derive.core.calculus import differentiate, substitute
from derive.core.domains import REAL
from derive.core.special import GaussianIntegral, H, logH, normal_density
from derive.gaussian import Gaussian, average
from derive.replica.collecting import collected
from derive.replica.minimiser import Branch, Stretch, branches, jump_unknowns
from derive.replica.model import Perceptron, Phase
from derive.replica.symbols import FIELDS, Delta, deviation, excess, h, kappa, margin, mu, tau


def replicated(weight: Expr, blocks: Sequence[Expr]) -> Expr:
    """lim (1/n) log ⟨weight^n⟩ as n → 0, where the replicas of each block share one of the FIELDS."""
    sizes = [*blocks, S.One]
    for level in range(len(blocks), 0, -1):
        weight = GaussianIntegral(weight ** (sizes[level - 1] / sizes[level]), FIELDS[level])
    return GaussianIntegral(log(weight), FIELDS[0]) / sizes[0]


class Pattern:
    """Expressions in τ and the order parameters, for a pattern of either target."""

    def __init__(self, model: Perceptron, phase: Phase, stretches: tuple[Stretch, ...]) -> None:
        self.x, self.tilts = phase.softness, [S.Zero, *phase.tilts]
        self.variances = [
            inner - outer for outer, inner in pairwise([S.Zero, *phase.overlaps, model.self_overlap])
        ]
        self.domains = model.domains.extended(dict.fromkeys([mu, tau, h, *jump_unknowns(stretches)], REAL))
        self.branches = branches(stretches, self.x, self.domains)

    @cached_property
    def weight(self) -> Expr:
        """𝓕, the innermost integral, as a function of the mean μ and the variance Δ of its field."""
        return self.over_branches(lambda stretch: S.One)

    @cached_property
    def energies(self) -> list[Expr]:
        """e after each level, from the innermost out; the last has no field left."""
        tilt = self.tilts[-1]
        if tilt == 0:
            return [self._placed(self.over_branches(self._energy))]
        logarithm = logH(*self.weight.args) if isinstance(self.weight, H) else log(self.weight)
        energies = [-self._placed(logarithm) / tilt]
        for tilt, field in reversed(list(zip(self.tilts[1:-1], FIELDS[1:], strict=False))):
            energies.append(-log(GaussianIntegral(exp(-tilt * energies[-1]), field)) / tilt)
        factor, integrand = energies[-1].as_independent(FIELDS[0], as_Add=False)
        return [*energies, factor * GaussianIntegral(integrand, FIELDS[0])]

    def mean(self, innermost: Expr) -> Expr:
        """The mean under all tilted weights, given the innermost integral with its weight."""
        if len(self.tilts) == 1:
            return self._placed(innermost)
        mean = self._placed(innermost / self.weight)
        for depth, inner in zip(range(len(self.tilts) - 2, 0, -1), self.energies, strict=False):
            weight = exp(-self.tilts[depth] * inner)
            mean = GaussianIntegral(weight * mean, FIELDS[depth]) / GaussianIntegral(weight, FIELDS[depth])
        return GaussianIntegral(mean, FIELDS[0])

    def over_branches(self, observable: Callable[[Stretch], Expr]) -> Expr:
        """The innermost integral of a function of the field h or of the margin `excess`, with its weight."""
        total = Add(*(self._integral(branch, observable(branch.stretch)) for branch in self.branches))
        if total.has(GaussianIntegral) or self.tilts[-1] != 0:
            return total
        return collected(self._placed(total), self.domains)

    @property
    def error(self) -> Expr:
        return self.mean(self.over_branches(lambda stretch: S(int(stretch.is_error))))

    @property
    def pinned(self) -> Expr:
        return self.mean(self.over_branches(lambda stretch: S(int(stretch.rests))))

    @property
    def replicon(self) -> Expr:
        """⟨e″²⟩ of the replica-symmetric ansatz."""
        if self.x == 0:
            return GaussianIntegral(differentiate(self.energies[0], tau, tau) ** 2, FIELDS[0])

        def curvature(stretch: Stretch) -> Expr:
            bend = differentiate(stretch.cost, excess, excess)
            return 1 / self.x if stretch.rests else bend / (1 + self.x * bend)

        return self.mean(self.over_branches(lambda stretch: curvature(stretch) ** 2))

    @property
    def density(self) -> Expr:
        """The density of `margin`: an atom at each knot where margins rest, and the field's elsewhere."""
        terms = []
        for branch in self.branches:
            if branch.stretch.rests:
                atom = DiracDelta(margin - kappa - deviation * branch.first)
                terms.append(atom * self.mean(self._integral(branch, S.One)))
            else:
                inside = _window(margin - kappa, deviation * branch.first, deviation * branch.last)
                sliding = substitute(self._sliding(branch.stretch), {excess: (margin - kappa) / deviation})
                terms.append(inside * self.mean(sliding) / deviation)
        return Add(*terms)

    def _energy(self, stretch: Stretch) -> Expr:
        return stretch.energy(self.x) if stretch.rests else stretch.energy_of_margin(self.x)

    def _sliding(self, stretch: Stretch) -> Expr:
        """The weight of the margin `excess`: that of its field, times dh/dλ."""
        field = stretch.field(excess, self.x)
        gaussian = normal_density((field - mu) / sqrt(Delta)) / sqrt(Delta)
        return gaussian * exp(-self.tilts[-1] * self._energy(stretch)) * differentiate(field, excess)

    def _integral(self, branch: Branch, observable: Expr) -> Expr:
        stretch = branch.stretch
        if observable == 0:
            return S.Zero
        if stretch.is_curved:
            return _between(
                observable * self._sliding(stretch), branch.first, branch.last, FIELDS[len(self.tilts)]
            )
        weighted = substitute(
            observable * exp(-self.tilts[-1] * self._energy(stretch)), {excess: stretch.margin(self.x)}
        )
        return average(
            weighted * _window(h, branch.lower, branch.upper), Gaussian((h,), [[Delta]], [mu]), self.domains
        )

    def _placed(self, expression: Expr) -> Expr:
        """With the mean and the variance that the outer levels give to the innermost."""
        centre = Add(
            *(sqrt(variance) * field for variance, field in zip(self.variances[:-1], FIELDS, strict=False))
        )
        return substitute(expression, {mu: -tau - centre, Delta: self.variances[-1]})


def _between(integrand: Expr, first: Expr, last: Expr, field: Symbol) -> Expr:
    """The integral over `excess`, mapped onto a Gaussian one through H, so that its ends can move."""
    if first == -oo or last == oo:
        margin, stretch = last + logH(field) if first == -oo else first - logH(field), exp(-logH(field))
    else:
        margin, stretch = first + (last - first) * H(field), last - first
    return GaussianIntegral(stretch * substitute(integrand, {excess: margin}), field)


def _window(variable: Expr, lower: Expr, upper: Expr) -> Expr:
    """1 between the bounds. Its terms vanish above them, where a falling cost makes the weight grow."""
    if upper.has(oo):
        return S.One if lower.has(-oo) else Heaviside(variable - lower)
    return Heaviside(upper - variable) - (0 if lower.has(-oo) else Heaviside(lower - variable))
