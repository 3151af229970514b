"""Ranges of a parameter, and the grids that they span."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod

import numpy as np
from mpmath import mp
from sympy import Expr, Integer, Rational, Symbol

from derive.core.domains import Domains
from derive.core.errors import InputError
from derive.core.reading import read_array, read_expression, read_value, spell

MAX_POINTS = 100_000
DEFAULT_COUNT = 51
SYNTAX = "Write START:STOP:COUNT, START:STOP:COUNT:log, or a list such as 1,2,5."


@dataclass(frozen=True)
class Axis:
    """The exact values that a parameter takes."""

    name: str
    values: tuple[Expr, ...]
    log: bool = False


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes' values. Points are numbered with the last axis running fastest."""

    axes: tuple[Axis, ...]

    def __post_init__(self) -> None:
        if prod(self.shape) > MAX_POINTS:
            raise InputError(f"the grid has {prod(self.shape):,} points, past the limit of {MAX_POINTS:,}.")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)

    @property
    def longest(self) -> Axis:
        """The axis along which solutions are continued and curves are drawn."""
        return max(self.axes, key=lambda axis: len(axis.values))

    def points(self) -> list[dict[str, Expr]]:
        names = [axis.name for axis in self.axes]
        return [dict(zip(names, each, strict=True)) for each in product(*(axis.values for axis in self.axes))]

    def curves(self, along: Axis) -> list[list[int]]:
        """The numbers of the points on each line of the grid that runs along an axis."""
        numbers = np.arange(prod(self.shape)).reshape(self.shape)
        return np.moveaxis(numbers, self.axes.index(along), -1).reshape(-1, len(along.values)).tolist()


def split_ranges(assignments: Mapping[str, object], domains: Domains) -> tuple[Grid, dict[str, object]]:
    """The grid of those assignments that are ranges, and the others."""
    axes, fixed = [], {}
    for text, value in assignments.items():
        name = spell(text)
        if axis := _read_axis(name, value, domains[Symbol(name)].integer):
            axes.append(axis)
        else:
            fixed[name] = value
    return Grid(tuple(axes)), fixed


def _read_axis(name: str, value: object, integer: bool) -> Axis | None:
    if isinstance(value, str):
        if ":" in value:
            return _spaced(name, value, integer)
        if ".." in value:
            raise InputError(f'{name}: cannot read "{value}". {SYNTAX}')
        if "," not in value and "[" not in value:
            return None
        bracketed = value.lstrip().startswith("[")
        items = read_array(value if bracketed else f"[{value}]", name)
        if len(items) == 1 and not bracketed:
            return None  # the comma of max(a, b)
        value = items
    if not isinstance(value, Iterable):
        return None
    values = tuple(read_value(item, name) for item in islice(value, MAX_POINTS + 1))
    if not values or not all(item.is_number for item in values):
        raise InputError(f"{name}: a range holds one or more numbers, and no names.")
    return Axis(name, values)


def _spaced(name: str, text: str, integer: bool) -> Axis:
    """Both ends are included. Values of an integer parameter are rounded, and repeats dropped."""
    parts = [part.strip() for part in text.split(":")]
    spacing = parts.pop().lower() if parts[-1].lower() in ("log", "lin") else "lin"
    if len(parts) not in (2, 3):
        raise InputError(f'{name}: cannot read "{text}". {SYNTAX}')
    start, stop, *counts = (read_expression(part, name, (), advice=SYNTAX) for part in parts)
    if not (start.is_finite and stop.is_finite):
        raise InputError(f"{name}: the ends of a range must be finite. A list may hold oo.")
    if integer and not (start.is_Integer and stop.is_Integer):
        raise InputError(f"{name}: the ends of the range must be integers.")
    usual = abs(stop - start) + 1 if integer and spacing == "lin" else Integer(DEFAULT_COUNT)
    count = counts[0] if counts else usual
    if not count.is_Integer or not (1 if start == stop else 2) <= count <= MAX_POINTS:
        raise InputError(f'{name}: "{text}" must have from 2 to {MAX_POINTS:,} points. {SYNTAX}')
    if spacing == "log" and not (start * stop).is_positive:
        raise InputError(f"{name}: a logarithmic range cannot reach or cross 0.")
    values = (_geometric if spacing == "log" else _arithmetic)(start, stop, int(count))
    rounded = ((value + Rational(1, 2)).floor() for value in values) if integer else values
    return Axis(name, tuple(dict.fromkeys(rounded)), spacing == "log")


def _arithmetic(start: Expr, stop: Expr, count: int) -> Sequence[Expr]:
    return [start + (stop - start) * Rational(n, max(count - 1, 1)) for n in range(count)]


def _geometric(start: Expr, stop: Expr, count: int) -> Sequence[Expr]:
    """Inner values have 12 digits, so that the table shows exactly what was used."""
    first, last = mp.mpf(start.evalf(17)), mp.mpf(stop.evalf(17))
    inner = (first * (last / first) ** (mp.mpf(n) / (count - 1)) for n in range(1, count - 1))
    return [start, *(Rational(mp.nstr(value, 12)) for value in inner), stop]
