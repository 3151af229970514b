"""The term of the free energy that comes from the weights alone.

Conjugates q̂ enforce the overlaps, and leave one weight W in the potential aW²/2 − hW, whose field h
passes through the same Parisi levels as a pattern's, with variances q̂_l − q̂_(l−1).
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul

from sympy import (
    Add,
    Dummy,
    Expr,
    Heaviside,
    S,
    Symbol,
    collect,
    cosh,
    exp,
    expand,
    factor,
    log,
    solve,
    symbols,
)

from derive.core.algebra import tidy
from derive.core.calculus import differentiate, substitute
from derive.core.domains import Domains
from derive.core.special import GaussianIntegral
from derive.gaussian import Gaussian, average
from derive.numeric.cache import cached
from derive.replica.collecting import collected
from derive.replica.model import Perceptron, Phase
from derive.replica.parisi import replicated
from derive.replica.symbols import FIELDS, Q, Q_hat, temperature, x, y


def prior_term(model: Perceptron, phase: Phase, taken: tuple[Expr, ...]) -> Expr:
    """In the phase's own order parameters. `taken` are the listed values that occur in a contracted phase."""
    if model.weights:
        if phase.contracted:
            return _contracted_list(model, phase, taken)
        return listed_term(model, phase, [y]) / phase.beta
    overlaps, generic = generic_levels(phase.breaks)
    own = dict(zip(overlaps, (*phase.overlaps, S.One), strict=False)) | dict(
        zip(generic, phase.tilts, strict=False)
    )
    own |= {Q: S.One, x: phase.softness, temperature: 1 / phase.beta}
    return collected(substitute(spherical_term(phase.breaks, phase.contracted), own), model.domains)


def _stiffness(model: Perceptron) -> Expr:
    """Weights of one size need no Q̂."""
    return Q_hat if model.self_overlap == Q else S.Zero


def _sum_over_values(model: Perceptron, field: Expr) -> Expr:
    """Σ_W exp(hW − Q̂W²/2), with Q̂ = βa."""
    values = model.weights
    pairs = [(W, 2 * cosh(field * W)) for W in values if W > 0 and -W in values]
    singles = [(W, exp(field * W)) for W in values if W == 0 or -W not in values]
    return Add(*(exp(-_stiffness(model) * W**2 / 2) * weight for W, weight in pairs + singles))


def listed_term(model: Perceptron, phase: Phase, spreads: Sequence[Expr]) -> Expr:
    """β times the term for listed weights (3.33). Each level's field has the spread β√(q̂_l − q̂_(l−1))."""
    conjugates = list(accumulate(spread**2 for spread in spreads))
    sizes = [*phase.blocks, S.One]
    coupled = coupling(list(phase.overlaps), conjugates, sizes, _stiffness(model), model.self_overlap)
    field = Add(*map(mul, spreads, FIELDS))
    return collect(expand(coupled), y, factor) - replicated(_sum_over_values(model, field), phase.blocks)


def _contracted_list(model: Perceptron, phase: Phase, taken: tuple[Expr, ...]) -> Expr:
    """Each weight takes its best value. With Q̂ = a/√q̂ the term is xq̂/2 + √q̂ (⟨min_W (Q̂W²/2 − tW)⟩ − Q̂Q/2)."""
    stiffness, t, field = _stiffness(model), FIELDS[0], Symbol("root")
    energies = [stiffness * W**2 / 2 - t * W for W in taken]
    switches = [Heaviside(t - stiffness * (low + high) / 2) for low, high in pairwise(taken)]
    least = energies[0] + Add(
        *(step * (b - a) for step, (a, b) in zip(switches, pairwise(energies), strict=True))
    )
    site = tidy(
        average(least, Gaussian((t,)), model.domains) - stiffness * model.self_overlap / 2, model.domains
    )
    mean = Dummy()
    return substitute(eliminate(phase.softness * field**2 / 2 + field * mean, (field,)), {mean: site})


def generic_levels(breaks: int) -> tuple[tuple[Symbol, ...], tuple[Symbol, ...]]:
    """The overlaps q_0 … q_k and the tilts v_l = βm_l for l = 1 … k."""
    return symbols(f"q:{breaks + 1}"), symbols(f"v1:{breaks + 1}")


def coupling(overlaps: list[Expr], conjugates: list[Expr], tilts: list[Expr], a: Expr, norm: Expr) -> Expr:
    """(β/2n) Σ_ab Q_ab Q̂_ab as n → 0, with Q̂_aa = q̂_k − a/β. `tilts` ends with β.

    A row of a Parisi matrix holds q_l exactly m_l − m_(l+1) times, where m_0 = n and m_(k+1) = 1.
    """
    counts = [outer - inner for outer, inner in pairwise([S.Zero, *tilts])]
    pairs = Add(*(count * q * hat for count, q, hat in zip(counts, overlaps, conjugates, strict=True)))
    return (pairs + norm * (tilts[-1] * conjugates[-1] - a)) / 2


def spherical_with_conjugates(breaks: int) -> tuple[Expr, tuple[Symbol, ...]]:
    """The term for the sphere before the conjugates are eliminated, (3.15a) and (3.21a), and those.

    The integral over W gives the energy −h²/2a_k + T log(a_k/T)/2, against the uniform measure. A level
    with tilt v and variance Δ̂ turns −h²/2a into −h²/2a′ + log(a′/a)/2v, with a′ = a − vΔ̂. The stiffnesses
    a_l serve as the conjugates, beside q̂_0.
    """
    overlaps, tilts = generic_levels(breaks)
    stiffness, first = symbols(f"a:{breaks + 1}"), Symbol("qhat0")
    conjugates = [first]
    site = -first / (2 * stiffness[0]) + temperature * (log(stiffness[-1] / temperature) + 1) / 2
    for (outer, inner), tilt in zip(pairwise(stiffness), tilts, strict=True):
        conjugates.append(conjugates[-1] + (inner - outer) / tilt)
        site += log(outer / inner) / (2 * tilt)
    coupled = coupling(list(overlaps), conjugates, [*tilts, 1 / temperature], stiffness[-1], Q)
    return site + coupled, (first, *stiffness)


def spherical_term(breaks: int, contracted: bool) -> Expr:
    """The term for the sphere of radius √(NQ), in `generic_levels`. Contracted, Q is the largest overlap."""
    return cached(("spherical prior", breaks, contracted), lambda: _spherical_term(breaks, contracted))


def _spherical_term(breaks: int, contracted: bool) -> Expr:
    term, conjugates = spherical_with_conjugates(breaks)
    largest = generic_levels(breaks)[0][-1]
    term = collected(eliminate(substitute(term, {Q: largest + x * temperature}), conjugates), Domains())
    if not contracted:
        return substitute(term, {x: (Q - largest) / temperature})
    cold = Add(
        *(part for part in term.args if part.as_independent(log, as_Add=False)[0].subs(temperature, 0))
    )
    return substitute(cold, {temperature: S.Zero})


def eliminate(function: Expr, unknowns: tuple[Symbol, ...]) -> Expr:
    """The function at its stationary point in `unknowns`, where the equations can be solved one by one."""
    equations = [factor(differentiate(function, unknown)) for unknown in unknowns]
    solution: dict[Expr, Expr] = {}
    while equations:
        equation = min(equations, key=lambda each: len(each.free_symbols & set(unknowns)))
        equations.remove(equation)
        (unknown,) = equation.free_symbols & set(unknowns)
        (solution[unknown],) = solve(equation, unknown, simplify=False, check=False)
        equations = [factor(substitute(other, solution)) for other in equations]
    return substitute(function, solution)


def susceptibility(model: Perceptron, phase: Phase) -> Expr:
    """β²⟨(⟨W²⟩ − ⟨W⟩²)²⟩ of one weight in a replica-symmetric phase: the prior's factor of the replicon."""
    if not model.weights:
        return (phase.softness or phase.beta * (1 - phase.overlaps[0])) ** 2
    variance = differentiate(log(_sum_over_values(model, y * FIELDS[0])), FIELDS[0], FIELDS[0]) / y**2
    return phase.beta**2 * GaussianIntegral(variance**2, FIELDS[0])
