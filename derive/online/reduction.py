"""The symmetric ansatz: K = M, T_nm = T δ_nm, and one value for all like order parameters.

Q_ij is Q on the diagonal and C off it; R_in is R and S. A sum over units is done by counting: an index
equals one of the m that are already there, or is one of the K − m others. So K stays a symbol.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from sympy import Add, Expr, ImmutableMatrix, Mul, Symbol, gcd_list
from sympy import S as Number

from derive.core.algebra import tidy
from derive.core.calculus import substitute
from derive.gaussian import Gaussian, average
from derive.numeric.cache import derived
from derive.online.dynamics import Factor, Unit, velocities
from derive.online.kernels import require_feasible
from derive.online.rule import Rule
from derive.online.symbols import C, K, M, Q, R, S, T, bias, field, rho, theta, u, v, weight


@dataclass(frozen=True, order=True)
class Place:
    """A particular unit. The student and the teacher with the same label belong together."""

    label: int
    teacher: bool


#: A product of functions of particular units.
Placed = tuple[tuple[Place, Expr], ...]
#: Σ coefficient × ⟨product⟩.
Patterns = dict[Placed, Expr]
Ties = tuple[tuple[Symbol, Expr], ...]

#: Each reduced velocity: the array that it is an entry of, and the labels of that entry.
ENTRIES = {R: ("dR", (0, 0)), Q: ("dQ", (0, 0)), S: ("dR", (0, 1)), C: ("dQ", (0, 1))}
ENTRIES |= {theta: ("dtheta", (0,)), v: ("dv", (0,))}
ERROR = Symbol("generalization_error")


def order_parameters(rule: Rule) -> tuple[Symbol, ...]:
    return (R, Q, S, C, *[theta] * rule.biases, *[v] * rule.second_layer)


def overlap(first: Place, second: Place) -> Expr:
    same = first.label == second.label
    return ((C, Q), (S, R), (Number.Zero, T))[first.teacher + second.teacher][same]


@cache
def patterns(rule: Rule, parameter: Symbol) -> tuple[Patterns, Expr]:
    """The velocity of an order parameter, or the ERROR: the averaged part, and the part with no average."""
    name, labels = ENTRIES.get(parameter, (parameter.name, ()))
    velocity = velocities(rule)[name]
    counted: Patterns = defaultdict(lambda: Number.Zero)
    for factors, coefficient in velocity.products.items():
        for count, placed in _labellings(factors, dict(zip(velocity.free, labels, strict=True))):
            counted[placed] += count * substitute(coefficient, {M: K})
    return counted, -velocity.decay * parameter


@derived
def reduced(rule: Rule, parameter: Symbol, ties: Ties = ()) -> Expr:
    """The velocity in closed form. `ties`, such as C = Q, apply before averaging, as they may be singular."""
    counted, direct = patterns(rule, parameter)
    for placed in counted:
        require_feasible(function for _, function in placed)
    domains = rule.domains.symbolic()
    by_average: dict[Expr, Expr] = defaultdict(lambda: Number.Zero)
    for placed, coefficient in counted.items():
        constant, mean = _common_factor(_average(rule, placed, dict(ties)), rule)
        by_average[mean] += constant * coefficient
    terms = (tidy(coefficient, domains) * mean for mean, coefficient in by_average.items())
    return Add(*terms) + substitute(direct, dict(ties))


def _common_factor(mean: Expr, rule: Rule) -> tuple[Expr, Expr]:
    """The number and the powers of the model's parameters that all terms share, and the rest."""
    terms = Add.make_args(mean)
    powers = {p: [term.as_powers_dict().get(p, Number.Zero) for term in terms] for p in rule.parameters}
    shared = (p ** min(each) for p, each in powers.items() if all(power.is_Integer for power in each))
    factor = Mul(*shared) * gcd_list([term.as_coeff_Mul()[0] for term in terms]) or Number.One
    return factor, Add(*(term / factor for term in terms))


def _labellings(factors: tuple[Factor, ...], labels: Mapping[Unit, int]) -> Iterator[tuple[Expr, Placed]]:
    unit = next((unit for unit, _ in factors if unit not in labels), None)
    if unit is None:
        placed = ((Place(labels[unit], unit.teacher), function) for unit, function in factors)
        yield Number.One, tuple(sorted(placed, key=lambda pair: pair[0]))
        return
    known = len(set(labels.values()))
    for label in range(known + 1):
        for count, rest in _labellings(factors, {**labels, unit: label}):
            yield count * (K - known if label == known else 1), rest


def _average(rule: Rule, placed: Placed, ties: Mapping[Symbol, Expr]) -> Expr:
    places = sorted({place for place, _ in placed})
    fields = {place: Symbol(f"{field}{n}") for n, place in enumerate(places)}
    own, taught = {bias: theta, weight: v}, {bias: rho, weight: u}
    functions = (substitute(f, {field: fields[p]} | (taught if p.teacher else own)) for p, f in placed)
    overlaps = ImmutableMatrix([[substitute(overlap(a, b), ties) for b in places] for a in places])
    gaussian = Gaussian(list(fields.values()), rule.input_variance * overlaps)
    return average(Mul(*functions), gaussian, rule.domains.symbolic())
