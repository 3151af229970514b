"""The ODEs for any K and M: sums of kernels over hidden units, for people and for the generated module."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
from sympy import Add, Eq, Expr, Function, IndexedBase, KroneckerDelta, Mul, S
from sympy.utilities.iterables import multiset_partitions

from codegen.program import Argument, Distinct, Output, Preparation, Program, Routine, summed
from derive.core.calculus import nodes, substitute
from derive.core.forms import IndexedArray
from derive.online.dynamics import Factor, Unit, Velocity, velocities
from derive.online.kernels import Kernel, closed_kernel, kernel_names, needs_quadrature
from derive.online.rule import Rule
from derive.online.symbols import K, M, Q, R, T, eta, eta_theta, eta_v, field, rho, theta, u, v, weight

#: The least eigenvalue, relative to the largest overlap, at which kernels that are 0/0 at singular states
#: are evaluated. With kinks in three or more fields the rounding error is 1e-16 over it.
KINK_FLOOR = 1e-8
FLOOR = 1e-14


def indexed_form(rule: Rule, name: str) -> IndexedArray:
    velocity, names = velocities(rule)[name], kernel_names(rule)
    terms, used = [], {}
    for factors, coefficient in velocity.products.items():
        kernel = Kernel.of(factors)
        used[kernel] = function = Function(names[kernel])
        body = _weights(factors) * function(*(unit.index for unit, _ in factors))
        terms.append(coefficient * _sum(body, factors, velocity))
    kernels = tuple(
        Eq(function(*range(1, len(kernel.functions) + 1)), closed_kernel(rule, kernel)[0], evaluate=False)
        for kernel, function in used.items()
    )
    indices = tuple(unit.index for unit in velocity.free)
    return IndexedArray(indices, Add(*terms) - _decay(velocity), kernels, _entry(rule, velocity, split=False))


def program(rule: Rule) -> Program:
    quadrature = needs_quadrature(rule)
    singular = rule.kinked or quadrature
    *rates, error = (
        Output(
            name,
            _entry(rule, velocity, split=singular),
            tuple((unit.index, unit.count) for unit in velocity.free),
            symmetric=name == "dQ",
        )
        for name, velocity in velocities(rule).items()
    )
    arrays = [Argument(Q, (K, K), True), Argument(R, (K, M)), Argument(T, (M, M), True)]
    arrays += [Argument(theta, (K,)), Argument(rho, (M,))] * rule.biases
    arrays += [Argument(v, (K,)), Argument(u, (M,))] * rule.second_layer
    steps = [eta] + [eta_theta] * rule.biases + [eta_v] * rule.second_layer
    needed = [symbol for symbol in rule.parameters if symbol in set(nodes(error.expression))]

    def lifted(floor: float) -> Preparation | None:
        return Preparation(lift_spectrum, (Q, R, T), (floor,)) if singular else None

    rhs = Routine(
        "rhs",
        "The velocities of the order parameters in alpha, the number of examples per input.",
        (*arrays, *map(Argument, (*steps, *rule.parameters))),
        tuple(rates),
        prepare=lifted(KINK_FLOOR if rule.kinked else FLOOR),
    )
    generalization_error = Routine(
        "generalization_error",
        "Half the mean squared difference between teacher and student.",
        (*arrays, *map(Argument, needed)),
        (error,),
        prepare=lifted(FLOOR),
    )
    doc = "On-line learning of a student with K hidden units from a teacher with M."
    doc += "\n\nSome averages have no closed form, and are done by quadrature." * quadrature
    return Program(doc, (rhs, generalization_error))


def lift_spectrum(Q: Any, R: Any, T: Any, floor: float) -> Any:
    """Lengthens all weight vectors just enough that they are linearly independent."""
    overlaps = np.block([[Q, R], [R.T, T]])
    lift = floor * np.abs(overlaps).max() - np.linalg.eigvalsh(overlaps)[0]
    if not lift > 0:
        return Q, R, T
    return Q + lift * np.eye(len(Q)), R, T + lift * np.eye(len(T))


def _entry(rule: Rule, velocity: Velocity, split: bool) -> Expr:
    """With `split`, each pattern of equal indices has its own kernel, since the general one is 0/0 there."""
    terms = []
    for factors, coefficient in velocity.products.items():
        for mask, merged in _coincidences(factors, velocity) if split else [(S.One, factors)]:
            kernel, units = Kernel.of(merged), [unit for unit, _ in merged]
            pairs = combinations_with_replacement(range(len(units)), 2)
            overlaps = kernel.overlaps
            values = {overlaps[a, b]: _overlap(units[a], units[b]) for a, b in pairs}
            values |= {name: _of(unit, theta, rho) for name, unit in zip(kernel.biases, units, strict=True)}
            body = mask * _weights(merged) * substitute(closed_kernel(rule, kernel)[0], values)
            terms.append(coefficient * _sum(body, merged, velocity))
    return Add(*terms) - _decay(velocity)


def _coincidences(
    factors: tuple[Factor, ...], velocity: Velocity
) -> Iterator[tuple[Expr, tuple[Factor, ...]]]:
    """Each way in which units can be the same, with its mask. A bare field is never singular."""
    bare = tuple(factor for factor in factors if factor[1] == field and factor[0] in velocity.free)
    curved = [factor for factor in factors if factor not in bare]
    sides = ([n for n, (unit, _) in enumerate(curved) if unit.teacher == side] for side in (False, True))
    choices: list[Any] = [multiset_partitions(side) if side else [[]] for side in sides]
    for partitions in product(*choices):
        masks, merged = [], []
        for blocks in partitions:
            groups = [[curved[n] for n in block] for block in blocks]  # free units come first
            for (first, _), *others in groups:
                masks += [
                    KroneckerDelta(first.index, unit.index) for unit, _ in others if unit in velocity.free
                ]
            merged += [(group[0][0], Mul(*(function for _, function in group))) for group in groups]
            masks += [Distinct(*(group[0][0].index for group in groups))] * (len(groups) > 1)
        yield Mul(*masks), (*merged, *bare)


def _sum(body: Expr, factors: tuple[Factor, ...], velocity: Velocity) -> Expr:
    limits = [(unit.index, 1, unit.count) for unit, _ in factors if unit not in velocity.free]
    return summed(body, *limits) if limits and body != 0 else body


def _weights(factors: tuple[Factor, ...]) -> Expr:
    return Mul(*(_of(unit, v, u) ** function.as_powers_dict()[weight] for unit, function in factors))


def _of(unit: Unit, student: Expr, teacher: Expr) -> Expr:
    return IndexedBase(teacher if unit.teacher else student)[unit.index]


def _overlap(first: Unit, second: Unit) -> Expr:
    first, second = sorted((first, second), key=lambda unit: (unit.teacher, unit.index.name))
    return IndexedBase((Q, R, T)[first.teacher + second.teacher])[first.index, second.index]


def _decay(velocity: Velocity) -> Expr:
    return velocity.decay * _overlap(*velocity.free) if velocity.decay != 0 else S.Zero
