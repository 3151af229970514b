"""The derivation of a model's free energy, line by line."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sympy import Eq, Expr, Function, S, Symbol, exp, oo, sqrt

from derive.core.calculus import substitute
from derive.core.forms import Step
from derive.core.special import GaussianIntegral
from derive.replica.model import Perceptron, Phase
from derive.replica.parisi import replicated
from derive.replica.priors import listed_term, spherical_term, spherical_with_conjugates
from derive.replica.symbols import FIELDS, Q, alpha, deviation, excess, h, kappa, m_o, margin, tau, theta
from derive.replica.theory import DEVIATION, Theory, likely_cases

zeta = Symbol("zeta")


def derivation(model: Perceptron) -> Sequence[Step]:
    phase = model.cold_phases[0]
    theory = Theory(model, likely_cases(model, phase, theta if model.threshold else S.Zero, {})[0])
    energy = Function("e")
    pairs = [
        (1 + target * m_o) / 2 * energy((kappa + target * theory.case.offset) / DEVIATION)
        for target in (1, -1)
    ]
    return (
        *_replicas(model, theory),
        *(_listed_weights(model) if model.weights else ()),
        *_minimiser(theory),
        *_pattern(theory),
        *_prior(model, theory),
        Step(
            "Averaged over the targets, the two terms give the free energy. It is stationary in "
            f"{', '.join(map(str, theory.order_parameters))}.",
            (_named("f", alpha * sum(pairs) + Symbol("f_prior")),),
        ),
    )


def _named(name: str | Expr, expression: Expr) -> Eq:
    return Eq(Symbol(name) if isinstance(name, str) else name, expression, evaluate=False)


def _replicas(model: Perceptron, theory: Theory) -> Iterator[Step]:
    yield Step(
        "A pattern with target zeta costs V. The mean of log Z is the limit of log<Z^n>/n as n -> 0. Over "
        "the inputs, the margins of the n replicas are jointly Gaussian, with the overlaps Q_ab of their "
        "weights as covariance. In units of their deviation, kappa lies tau above their mean.",
        (
            _named("V", model.cost.expression),
            _named(deviation, DEVIATION),
            _named(tau, (kappa + zeta * theory.case.offset) / deviation),
        ),
    )
    phase = Phase(model.breaks)
    overlaps = [S.Zero, *phase.overlaps, model.self_overlap]
    total = sum(
        sqrt(inner - outer) * field for (outer, inner), field in zip(pairwise(overlaps), FIELDS, strict=False)
    )
    cost = Function("V")(kappa - deviation * (tau + total))
    weight = GaussianIntegral(exp(-Symbol("beta") * cost), FIELDS[phase.breaks + 1])
    yield Step(
        f"Q_ab is a Parisi matrix with the overlaps {', '.join(map(str, phase.overlaps))}. Each level is one "
        "Gaussian field that a block of replicas shares, and n -> 0 turns the outermost power into a "
        "logarithm. At the inverse temperature beta, one pattern contributes",
        (_named("G_r", replicated(weight, phase.blocks)),),
    )


def _listed_weights(model: Perceptron) -> Iterator[Step]:
    phase = Phase(model.breaks)
    conjugates = [S.Zero, *(Symbol(f"qhat{level}") for level in range(phase.breaks + 1))]
    yield Step(
        "Conjugates of the overlaps uncouple the weights. The sum over one weight's values passes through "
        "the same levels, and f = -(G_0 + alpha G_r)/beta.",
        (_named("G_0", -listed_term(model, phase, [sqrt(b - a) for a, b in pairwise(conjugates)])),),
    )
    if model.breaks:
        yield Step(
            "The entropy of discrete weights cannot be negative. Where it would be, qhat1 -> oo and q1 "
            "closes up: the replicas of a block coincide, and it acts as one replica at the inverse "
            "temperature v = m beta, with y = m sqrt(qhat0). So f is the symmetric free energy at beta = v "
            "and q = q0, and to be stationary in v is to have no entropy."
        )


def _minimiser(theory: Theory) -> Iterator[Step]:
    if not theory.phase.contracted:
        return
    blocks = "".join(f", and {w} = m/(1 - q)" for w in theory.phase.blocks)
    yield Step(
        f"As beta -> oo, the largest overlap q closes up, while x = beta (1 - q) stays finite{blocks}. "
        "Laplace's method then gives a pattern whose field is h the margin that minimises cost plus "
        "quadratic. Both are counted from kappa, in units of the deviation.",
        (
            _named(
                "E", Function("V")(margin) + ((margin - kappa) / deviation - h) ** 2 / (2 * theory.pattern.x)
            ),
        ),
    )
    for branch in theory.pattern.branches:
        stretch, x = branch.stretch, theory.pattern.x
        ends = [
            _named(name, end)
            for name, end in (("h_from", branch.lower), ("h_to", branch.upper))
            if end not in (oo, -oo)
        ]
        if stretch.is_curved:
            rows = [_named(h, stretch.field(excess, x)), _named("E", stretch.energy_of_margin(x))]
        else:
            rows = [_named(excess, stretch.margin(x)), _named("E", stretch.energy(x))]
        action = "rests on a knot" if stretch.rests else "slides along a piece"
        yield Step(
            f"On this range of h the margin {action} of the cost{', in error' * stretch.is_error}.",
            (*ends, *rows),
        )


def _pattern(theory: Theory) -> Iterator[Step]:
    pattern = theory.pattern
    if len(pattern.tilts) > 1:
        yield Step(
            "The innermost field has the mean mu and the variance Delta. Each piece closes.",
            (_named("F", pattern.weight), _named("Delta", pattern.variances[-1])),
        )
    yield Step(
        "One pattern's share of the free energy is", (_named(Function("e")(tau), pattern.energies[-1]),)
    )


def _prior(model: Perceptron, theory: Theory) -> Iterator[Step]:
    if model.weights:
        cold = "As beta -> oo each weight takes its best value, and the conjugate is eliminated."
        how = cold if theory.phase.contracted else "The term of the frozen weights is"
        yield Step(how, (_named("f_prior", theory.prior),))
        return
    term, conjugates = spherical_with_conjugates(model.breaks)
    yield Step(
        "Conjugates of the overlaps uncouple the weights. A weight's Gaussian integral passes through the "
        "same levels, with tilts v = m beta, and has the stiffness a at each.",
        (_named("f_prior", substitute(term, {Q: S.One})),),
    )
    yield Step(
        f"The conjugates {', '.join(map(str, conjugates))} are eliminated at their stationary point.",
        (_named("f_prior", substitute(spherical_term(model.breaks, False), {Q: S.One})),),
    )
    yield Step("As beta -> oo this becomes", (_named("f_prior", theory.prior),))
