"""The generated module: the second unit's free energy and error rates, and the equations of both units."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from sympy import Expr, Symbol

from codegen.program import Argument, Output, Program, Routine
from derive.core.calculus import jacobian
from derive.replica.coupled.model import Pair, r, theta2, x2, z_hat
from derive.replica.coupled.theory import Layout, PairTheory, layout_at, likely_layouts
from derive.replica.symbols import alpha, kappa, m_i, m_o, theta, x

ROUTINES = ("free_energy", "saddle_point_equations", "jacobian", "error_rate", "error_on", "error_off")
DEFAULTS = (kappa, m_o, m_i, theta, theta2, r, z_hat)
RANGES = {x: (0.3, 1.5), x2: (0.3, 1.5), theta: (-1, 1), theta2: (-1, 1)}
RANGES |= dict.fromkeys((m_o, m_i, r, z_hat), (-0.6, 0.6))
#: Beyond generic points: thresholds in the tails, and a load near the pair's capacity.
EXTREMES = ({theta: 3.5, theta2: -3.5, m_o: -0.999, alpha: 1e4}, {x2: 20.0, r: -0.9})


def layouts(pair: Pair) -> dict[Layout, str]:
    """Each form that the free energy takes, with the suffix of its functions."""
    found = dict.fromkeys(likely_layouts(pair, {}, hard=False))
    return {layout: f"_{number}" * (number > 1) for number, layout in enumerate(found, 1)}


def program(pair: Pair) -> Program:
    suffixes = layouts(pair)
    doc = "Two perceptrons, trained in turn at zero temperature and replica symmetric, above their capacity."
    if len(suffixes) > 1:
        doc += "\n\nEach set of functions holds for one range of x and x2: `derive show` lists these layouts."
    routines = (_routines(PairTheory(pair, layout), suffix) for layout, suffix in suffixes.items())
    return Program(doc, tuple(each for group in routines for each in group))


def _routines(theory: PairTheory, suffix: str) -> Iterator[Routine]:
    equations = theory.equations
    unknowns, slopes, size = list(equations), list(equations.values()), len(equations)
    symbols = (alpha, *theory.pair.first.parameters, *unknowns, kappa, m_o, m_i)
    defaults = dict.fromkeys(DEFAULTS, 0.0) | {
        each: float(value) for each, value in theory.pair.defaults.items()
    }
    arguments = tuple(Argument(each, default=defaults.get(each)) for each in symbols)
    names = ", ".join(map(str, unknowns))
    contents: list[tuple[str, list[Expr], tuple[int, ...]]] = [
        ("The second unit's free energy per weight.", [theory.free_energy], ()),
        (f"For each of {names}, the derivative of its own unit's free energy.", slopes, (size,)),
        (f"The derivatives of these in {names}.", sum(jacobian(slopes, unknowns), []), (size, size)),
        ("The fraction of all patterns that the second unit gets wrong.", [theory.error((1, -1))], ()),
        ("The part of the error rate with label -1.", [theory.error((-1,))], ()),
        ("The part of the error rate with label +1.", [theory.error((1,))], ()),
    ]
    for name, (doc, expressions, shape) in zip(ROUTINES, contents, strict=True):
        outputs = tuple(Output(f"entry_{n}" if shape else name, each) for n, each in enumerate(expressions))
        yield Routine(name + suffix, doc, arguments, outputs, shape)


def sample_points(
    pair: Pair, seed: int, count: int, extremes: Sequence[dict[Symbol, float]] = ()
) -> list[dict[str, Any]]:
    """`count` generic points for each layout. `only` names the functions whose layout holds at a point."""
    random, suffixes = Random(seed), layouts(pair)
    usual, counts, points = next(iter(suffixes)), dict.fromkeys(suffixes, 0), []
    for attempt in range(400):
        point = {each: float(value) for each, value in pair.generic_values(random).items()}
        point |= {each: random.uniform(*bounds) for each, bounds in {alpha: (1, 5), **RANGES}.items()}
        if attempt >= 20:
            point |= {each: point[each] * 10 ** random.uniform(-1, 1) for each in (x, x2)}
        extreme = extremes[attempt] if attempt < len(extremes) else {}
        point |= extreme
        layout = layout_at(pair, point, usual.first.offset, False, usual.zero)
        if layout in suffixes and (extreme or counts[layout] < count):
            counts[layout] += not extreme
            only = [name + suffixes[layout] for name in ROUTINES]
            points.append({each.name: value for each, value in point.items()} | {"only": only})
        if min(counts.values()) >= count:
            break
    return points
