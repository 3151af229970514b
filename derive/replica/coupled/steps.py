"""The derivation of the second unit's free energy, line by line."""

from collections.abc import Iterator, Sequence

from sympy import Add, Eq, Expr, Symbol, oo, symbols

from derive.core.forms import Step
from derive.replica.coupled.model import Pair, x2, z_hat
from derive.replica.coupled.theory import PairTheory, likely_layouts
from derive.replica.minimiser import branches
from derive.replica.symbols import alpha, m_o, x
from derive.replica.theory import DEVIATION

delta, a, b, u, w = symbols("delta a b u w")


def derivation(pair: Pair, truncated: bool) -> Sequence[Step]:
    theory = PairTheory(pair, next(likely_layouts(pair, {}, False)), truncated)
    shares = [region.share * (1 + region.target * m_o) / 2 for region in theory.layout.regions]
    total = Add(*(share * Symbol(f"e{number}") for number, share in enumerate(shares, 1)))
    return (
        Step(
            "The first unit has the cost V1. The second has the cost V2 of its margin, which is its field "
            "times a label, on a share of the patterns. The units are trained in turn: the pair has the cost "
            "V1 + delta V2, and delta -> 0 before beta -> oo.",
            (
                *_named(V1=pair.first.cost.expression, V2=pair.task["cost"]),
                *_named(label=pair.task["label"], share=pair.task["share"], deviation=DEVIATION),
            ),
        ),
        Step(
            "With replica symmetry, the overlaps of the two units are r within a replica and s between two. "
            "As beta -> oo, x = beta (1 - q1), x2 = delta beta (1 - q2) and z_hat = (r - s)/(1 - q1) stay "
            "finite. To first order in delta, moving a pattern's two fields by a and b then costs",
            _named(
                E=Symbol("V1") + a**2 / (2 * x) + delta * (Symbol("V2") + (b - z_hat * a) ** 2 / (2 * x2))
            ),
        ),
        *_regions(theory),
        *_minimisers(theory),
        Step(
            "The weights' term comes from the determinant of the overlaps. Its part of order delta is "
            "that of one spherical unit with the weights W2 - z_hat W1."
            + " Here it is truncated after the first order in z_hat."
            * truncated,
            _named(f_prior=theory.prior),
        ),
        Step(
            f"Let e1, e2, ... be the integrals of E2(h) over u and w in each region. "
            "They close in Phi2 and H. "
            f"The free energy is stationary in {', '.join(map(str, theory.order_parameters))}.",
            _named(f2=alpha * total + Symbol("f_prior")),
        ),
    )


def _named(**expressions: Expr) -> tuple[Eq, ...]:
    return tuple(Eq(Symbol(name), value, evaluate=False) for name, value in expressions.items())


def _finite(**bounds: Expr) -> tuple[Eq, ...]:
    return _named(**{name: bound for name, bound in bounds.items() if bound not in (oo, -oo)})


def _regions(theory: PairTheory) -> Iterator[Step]:
    yield Step(
        "So a is the single perceptron's. Before learning, the first margin is the standard normal u, plus a "
        "constant; the second field has the correlation r with the first, and a part w of its own. In each "
        "region of u, h is the second margin after the shift z_hat a, from kappa in units of the deviation."
    )
    for number, region in enumerate(theory.layout.regions, 1):
        (lower, upper), (centre, slope, spread) = theory.placed(region)
        yield Step(
            f"Region {number} has the target {region.target:+d} and the label {region.label:+d}.",
            (*_finite(u_from=lower, u_to=upper), *_named(h=centre + slope * u + spread * w)),
        )


def _minimisers(theory: PairTheory) -> Iterator[Step]:
    regions = theory.layout.regions
    for stretches in dict.fromkeys(region.stretches for region in regions):
        numbers = ", ".join(str(n) for n, region in enumerate(regions, 1) if region.stretches == stretches)
        if any(stretch.is_curved for stretch in stretches):
            yield Step(f"In the regions {numbers}, the minimum E2(h) over b has no closed form.")
            continue
        for branch in branches(stretches, x2, theory.domains):
            yield Step(
                f"In the regions {numbers}, on this range of h the minimum over b is",
                (*_finite(h_from=branch.lower, h_to=branch.upper), *_named(E2=branch.stretch.energy(x2))),
            )
