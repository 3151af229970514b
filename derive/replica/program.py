"""The generated module: the free energy above capacity, its gradient and Hessian, and the error rates."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from sympy import Expr, S, Symbol

from codegen.program import Argument, Output, Program, Routine
from derive.core.calculus import jacobian, substitute
from derive.replica.envelope import envelope
from derive.replica.minimiser import jump_values
from derive.replica.model import Perceptron
from derive.replica.symbols import Q, Q_hat, alpha, deviation, excess, kappa, m_i, m_o, margin, theta, x
from derive.replica.theory import TARGETS, Case, Theory, likely_cases

ROUTINES = ("free_energy", "saddle_point_equations", "jacobian", "error_rate", "error_on", "error_off")
DEFAULTS = (kappa, m_o, m_i, theta)
#: Beyond generic points: a threshold deep in the tails, a load near capacity, and a large load.
EXTREMES: tuple[dict[str, float], ...] = (
    {"theta": 5.5, "m_o": -0.999999, "alpha": 1e6},
    {"x": 7.0, "q0": 0.97, "q1": 0.99, "v": 25.0, "y": 6.0},
    {"x": 0.01, "v": 0.05, "alpha": 3000.0},
)


def layouts(model: Perceptron) -> dict[Case, str]:
    """Each form that the free energy takes, with the suffix of its functions."""
    cases = likely_cases(model, model.cold_phases[0], theta if model.threshold else S.Zero, {})
    return {case: f"_{number}" * (number > 1) for number, case in enumerate(cases, 1)}


def program(model: Perceptron) -> Program:
    cases = layouts(model)
    doc = f"A perceptron with the cost {model.cost.expression}, at zero temperature ({model.cold_phases[0]})."
    if len(cases) > 1:
        doc += (
            "\n\nEach set of functions holds only where the minimum of cost plus quadratic lies as it says."
        )
    return Program(doc, tuple(each for case in cases for each in _routines(Theory(model, case), cases)))


def _routines(theory: Theory, cases: dict[Case, str]) -> Iterator[Routine]:
    unknowns, size = theory.order_parameters, len(theory.order_parameters)
    symbols = (alpha, *theory.model.parameters, *unknowns, kappa, m_o, m_i)
    arguments = tuple(Argument(each, default=0.0 if each in DEFAULTS else None) for each in symbols)
    slopes = [theory.slope(unknown) for unknown in unknowns]
    names, error = ", ".join(map(str, unknowns)), theory.pattern.error
    contents: list[tuple[str, list[Expr], tuple[int, ...]]] = [
        ("The free energy per weight, as a function of the order parameters.", [theory.free_energy], ()),
        (f"Its derivatives in {names}, which vanish at a saddle point.", slopes, (size,)),
        (f"Its second derivatives in {names}.", sum(jacobian(slopes, unknowns), []), (size, size)),
        ("The fraction of patterns with margin below kappa.", [theory.over_targets(error, TARGETS)], ()),
        ("The part of the error rate with target -1.", [theory.over_targets(error, (-1,))], ()),
        ("The part of the error rate with target +1.", [theory.over_targets(error, (1,))], ()),
    ]
    where = f"\n\n{_described(theory.case)}" * (len(cases) > 1)
    for name, (doc, expressions, shape) in zip(ROUTINES, contents, strict=True):
        outputs = tuple(Output(f"entry_{n}" if shape else name, each) for n, each in enumerate(expressions))
        yield Routine(name + cases[theory.case], doc + where, arguments, outputs, shape)


def _described(case: Case) -> str:
    plain = {deviation: S.One, excess: margin - kappa}
    parts = [
        f"rests at {kappa + substitute(each.first, plain)}"
        if each.rests
        else f"slides on V = {substitute(each.cost, plain)}"
        for each in case.stretches
    ]
    weights = f" Weights take the values {list(case.taken)}." * bool(case.taken)
    return f"As the field grows, the margin {', '.join(parts)}.{weights}"


def check_points(model: Perceptron, seed: int) -> list[dict[str, Any]]:
    """Second derivatives of integrals take seconds at 50 digits, so those are compared at one point."""
    phase = model.cold_phases[0]
    if phase.contracted and not phase.breaks:
        return sample_points(model, seed, 3, EXTREMES)
    points = sample_points(model, seed, 1, EXTREMES)
    for point in points:
        if any(extreme.items() <= point.items() for extreme in EXTREMES):
            point["only"] = point["only"][:1]
    return points


def sample_points(
    model: Perceptron, seed: int, count: int, extremes: Sequence[dict[str, float]] = ()
) -> list[dict[str, Any]]:
    """`count` generic points for each layout. `only` names the functions whose layout holds at a point."""
    random, cases = Random(seed), layouts(model)
    counts, points = dict.fromkeys(cases, 0), []
    for attempt in range(400):
        extreme = extremes[attempt] if attempt < len(extremes) else {}
        point = _generic_point(model, random, 1.0 if attempt < 20 else 10.0) | extreme
        softness = point["x"] * (1 - point["m_i"] ** 2)
        pieces = model.cost.pieces({Symbol(name): value for name, value in point.items()})
        offset = next(iter(cases)).offset
        case = Case.at(model, model.cold_phases[0], pieces, softness, offset, point[Q_hat.name])
        if case not in cases or (counts[case] >= count and not extreme):
            continue
        counts[case] += not extreme
        jumps = jump_values(case.stretches, envelope(pieces, softness), 1 - point["m_i"] ** 2)
        point |= {symbol.name: value for symbol, value in jumps.items()}
        points.append(point | {"only": [name + cases[case] for name in ROUTINES]})
        if min(counts.values()) >= count:
            break
    return points


def _generic_point(model: Perceptron, random: Random, spread: float) -> dict[str, Any]:
    own = model.domains.sample((alpha, kappa, *model.parameters), random)
    point = {symbol.name: float(value) for symbol, value in own.items()}
    largest = float(max((weight**2 for weight in model.weights), default=1))
    norm = largest * (random.uniform(0.5, 0.9) if model.self_overlap == Q else 1)
    ranges = {"m_o": (-0.8, 0.8), "m_i": (-0.6, 0.6), "theta": (-1, 1), Q_hat.name: (-1, 1), "y": (0.5, 2)}
    ranges |= {"v": (0.5, 4), "w": (1, 4), "w1": (0.5, 2), "w2": (2.5, 4), "q1": (0.7, 0.9)}
    point |= {name: random.uniform(*bounds) for name, bounds in ranges.items()}
    softness = random.uniform(0.3, 1.5) * spread ** random.uniform(-1, 1)
    return point | {x.name: softness, Q.name: norm, "q0": norm * random.uniform(0.2, 0.6)}
