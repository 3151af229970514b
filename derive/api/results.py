"""What `sweep` and `run` return: named columns that can write and draw themselves."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sympy import Expr

from derive.core.errors import InputError, suggestion
from derive.core.files import write_text
from derive.numeric.ranges import Axis, Grid
from derive.render.plots import MAX_LEGEND, Curve, Heatmap, Panel, Style, draw
from derive.render.tables import to_csv

OK = "ok"
_STYLES: tuple[Style, ...] = ("line", "dashed", "dotted", "points")


class Table(dict[str, Any]):
    """NumPy arrays of one length, by name."""

    def csv(self) -> str:
        return to_csv(self)

    def write(self, path: str | PathLike[str]) -> None:
        write_text(Path(path), self.csv())


class Sweep(Table):
    """One row per point: the swept parameters, the results (NaN where they failed), and `status`."""

    def __init__(self, grid: Grid, results: Mapping[str, Any], status: Sequence[str], title: str) -> None:
        points = grid.points()
        swept = {axis.name: as_column([point[axis.name] for point in points]) for axis in grid.axes}
        super().__init__({**swept, **results, "status": np.array(status)})
        self.grid, self.title = grid, title
        self.results = [name for name in results if name not in swept]

    @property
    def shape(self) -> tuple[int, ...]:
        """Reshapes a column to the grid, with the axes in the order in which they were given."""
        return self.grid.shape

    def plot(
        self, path: str | PathLike[str], x: str | None = None, log: str | None = None, overlay: bool = False
    ) -> None:
        """A panel for each result, or one for all. `log` is "x", "y", "xy" or "none"."""
        draw(Path(path), self.panels(x, log, overlay), f"{self.title}   {self._group[:-1]}".strip())

    def panels(self, x: str | None, log: str | None, overlay: bool) -> list[Panel]:
        x = x or self.grid.longest.name
        require_abscissa(x, [name for name in self if name != "status"])
        along = next((axis for axis in self.grid.axes if axis.name == x), self.grid.longest)
        log = ("x" if along.log and x == along.name else "") if log is None else log
        names = [name for name in self.results if name != x] or [along.name]
        curves = self.grid.curves(along)
        if len(self.shape) == 2 and len(curves) > MAX_LEGEND and x == along.name and not overlay:
            return [self._map(name, along, curves, log) for name in names]
        groups = [names] if overlay else [[name] for name in names]
        return [self._lines(group, x, along, curves, log) for group in groups]

    def _label(self, name: str) -> str:
        """Without the group, such as `convergence.`, that all results share and the title names."""
        return name.replace(self._group, "") if self._group else name

    @cached_property
    def _group(self) -> str:
        groups = set(re.findall(r"\b[A-Za-z]\w*\.(?=[A-Za-z])", " ".join(self.results)))
        return groups.pop() if len(groups) == 1 else ""

    def _map(self, name: str, along: Axis, curves: list[list[int]], log: str) -> Panel:
        (across,) = (axis for axis in self.grid.axes if axis != along)
        if not all(value.is_finite for value in along.values + across.values):
            return self._lines([name], along.name, along, curves, log)
        mark = Heatmap(as_column(along.values), as_column(across.values), self[name][curves])
        return Panel([mark], along.name, across.name, name, "x" in log, across.log or "y" in log)

    def _lines(self, names: list[str], x: str, along: Axis, curves: list[list[int]], log: str) -> Panel:
        # Decay rates are negative, and are wanted on logarithmic axes all the same.
        flipped = {name for name in names if "y" in log and not (self[name] > 0).any()}
        shown = {name: f"−({self._label(name)})" if name in flipped else self._label(name) for name in names}
        marks = []
        for row, name in enumerate(names):
            for color, curve in enumerate(curves):
                place = [f"{a.name}={self[a.name][curve[0]]:g}" for a in self.grid.axes if a != along]
                label = ", ".join([shown[name]] * (len(names) > 1) + place)
                y = self[name][curve] * (-1 if name in flipped else 1)
                style = _STYLES[row % len(_STYLES)] if len(curves) > 1 else "line"
                marks.append(Curve(self[x][curve], y, label, style, color if len(curves) > 1 else row))
        return Panel(marks, x, shown[names[0]] if len(names) == 1 else "", "", "x" in log, "y" in log)


def require_abscissa(x: str, columns: Sequence[str]) -> None:
    if x not in columns:
        raise InputError(f"no column {x!r} to draw against. {suggestion(x, columns)}")


def as_column(values: Sequence[Expr]) -> Any:
    whole = all(value.is_Integer and abs(value) < 2**63 for value in values)
    return np.array([int(value) if whole else float(value) for value in values])


def title_of(name: str, fixed: Mapping[str, object]) -> str:
    return "   ".join([name, *(f"{key}={value}" for key, value in fixed.items() if len(str(value)) < 40)])
