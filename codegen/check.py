"""The float64 module against mpmath.

The reference is printed from the same program, but with the sums done as written, and with special
functions and quadrature rules of its own. So the check catches faults of optimisation and of rounding.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from codegen import library
from codegen.deep_sums import without_deep_sums
from codegen.lowering import dimension
from codegen.magnitudes import sized, sized_function, sized_quadrature, working_digits
from codegen.module import print_program
from codegen.program import Program, Routine

DIGITS = 50
TOLERANCE = 1e-12
#: For routines with integrals of several dimensions, which would take hours in mpmath.
TOLERANCE_OF_OTHER_RULE = 1e-8


@dataclass(frozen=True)
class CheckRow:
    """The worst error of one output over all points of one check."""

    subject: str
    against: str
    error: float
    tolerance: float
    points: int

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def is_within_reach(program: Program) -> bool:
    """False where deep sums multiply the cost of integrals that are slow already."""
    return not any(
        without_deep_sums(routine)[1] and _has_multiple_integrals(routine) for routine in program.routines
    )


def _has_multiple_integrals(routine: Routine) -> bool:
    return dimension(*(output.expression for output in routine.outputs)) > 1


def compare(program: Program, module: ModuleType, points: Sequence[Mapping[str, Any]]) -> list[CheckRow]:
    """A row for each output. A function's error is relative to its value, a sum's to its terms' magnitudes.

    A point holds keywords. Under the key "only" it may name the routines that are defined there.
    """
    return [
        row for routine in program.routines for row in _rows(routine, getattr(module, routine.name), points)
    ]


def _rows(
    routine: Routine, function: Callable[..., Any], points: Sequence[Mapping[str, Any]]
) -> Iterator[CheckRow]:
    points = [point for point in points if routine.name in point.get("only", [routine.name])]
    precise = not _has_multiple_integrals(routine)
    single = bool(routine.stacked) or len(routine.outputs) == 1
    subjects = [routine.name] if single else [f"{routine.name}: {output.name}" for output in routine.outputs]
    names, errors = {argument.symbol.name for argument in routine.arguments}, []
    with working_digits(DIGITS):
        reference = _in_mpmath(routine) if precise else _by_other_rule(routine)
        for point in points:
            keywords = {name: value for name, value in point.items() if name in names}
            try:
                results = [[f(**keywords)] if single else f(**keywords) for f in (function, reference)]
                errors.append(_errors(*results) if precise else _gaps(*results))
            except ArithmeticError:
                errors.append([np.nan] * len(subjects))
    against = f"mpmath at {DIGITS} digits" if precise else "another quadrature rule"
    for subject, error in zip(subjects, np.max(errors, axis=0), strict=True):
        yield CheckRow(
            subject, against, float(error), TOLERANCE if precise else TOLERANCE_OF_OTHER_RULE, len(points)
        )


def _errors(computed: Sequence[Any], exact: Sequence[Any]) -> list[float]:
    def error(number: float, reference: Any) -> float:
        return float(abs(reference.value - float(number))) / max(float(reference.size), 1e-290)

    return [
        np.max([error(*pair) for pair in zip(np.ravel(numbers), np.ravel(references), strict=True)])
        for numbers, references in zip(computed, exact, strict=True)
    ]


def _gaps(computed: Sequence[Any], other: Sequence[Any]) -> list[float]:
    """Differences relative to the largest result, since the terms' magnitudes are not known here."""
    scale = max(np.max(np.abs(values)) for values in other) or 1.0
    return [np.max(np.abs(a - b)) / scale for a, b in zip(computed, other, strict=True)]


def _in_mpmath(routine: Routine) -> Callable[..., Any]:
    public, source = print_program(Program("", (routine,)), "mpmath", optimise=False)
    names = library.namespace(source.needs, "mpmath")
    names |= {name: sized_function(names[name]) for name in source.calls}
    names |= {name: sized_quadrature(names[name]) for name in source.quadratures}
    names |= {name: sized(names[name]) for name in source.constants}
    names |= {"mpf": sized, "entry_by_entry": partial(names["entry_by_entry"], convert=sized)}
    exec("\n".join([*public, *source.functions]), names)
    return names[routine.name]


def _by_other_rule(routine: Routine) -> Callable[..., Any]:
    public, source = print_program(Program("", (routine,)), "numpy", optimise=False)
    names = library.namespace(source.needs, "numpy")
    for module in library.modules("other rules"):
        names |= {name: getattr(module, name) for name in module.__all__}
    exec("\n".join([*public, *source.functions]), names)
    return names[routine.name]
