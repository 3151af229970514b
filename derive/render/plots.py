"""Figures, described as plain values and drawn to a file. Matplotlib is imported only to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from textwrap import wrap
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from derive.core.errors import InputError
from derive.core.files import replacing

#: The formats, each with the metadata that would stamp the time into the file.
FORMATS: dict[str, dict[str, None]] = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
MAX_LEGEND = 12
LABEL_WIDTH = 44

_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "dotted": {"linestyle": ":"},
    "points": {"linestyle": "none", "marker": "o", "markersize": 2.5, "fillstyle": "none"},
}
Style = Literal["line", "dashed", "dotted", "points"]


@dataclass(frozen=True)
class Curve:
    """NaN leaves a gap. Curves with the same `color`, an index into the palette, belong together."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: Style = "line"
    color: int | None = None


@dataclass(frozen=True)
class Arrows:
    """The vectors (u, v) at the points (x, y)."""

    x: ArrayLike
    y: ArrayLike
    u: ArrayLike
    v: ArrayLike


@dataclass(frozen=True)
class Heatmap:
    """`values[j, i]` at (x[i], y[j])."""

    x: ArrayLike
    y: ArrayLike
    values: ArrayLike


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Labels are plain text."""

    marks: Sequence[Curve | Arrows | Heatmap]
    xlabel: str = ""
    ylabel: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False


def require_format(path: Path) -> None:
    """Refuses a file that `draw` could not write, before any work is done for it."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot draw {path}: the name must end in {', '.join(FORMATS)}.")


def draw(path: Path, panels: Sequence[Panel], title: str = "") -> None:
    """Draws the panels in a grid, in the format that the file's suffix names."""
    require_format(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = ceil(len(panels) / 3)
    columns = ceil(len(panels) / rows)
    width, height = (6.4, 4.4) if len(panels) == 1 else (4.6, 3.4)
    with rc_context({"font.size": 9, "axes.formatter.limits": (-4, 4), "svg.hashsalt": "derive"}):
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        for number, panel in enumerate(panels, 1):
            _draw_panel(figure.add_subplot(rows, columns, number), panel)
        if title:
            figure.suptitle(_plain(title), wrap=True)
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=110, metadata=FORMATS[path.suffix.lower()])


def _draw_panel(axes: Any, panel: Panel) -> None:
    for mark in panel.marks:
        if isinstance(mark, Arrows):
            axes.quiver(mark.x, mark.y, mark.u, mark.v, angles="xy")
        elif isinstance(mark, Heatmap):
            axes.figure.colorbar(axes.pcolormesh(mark.x, mark.y, mark.values, shading="nearest"))
        else:
            _draw_curve(axes, mark)
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=_plain(panel.xlabel), ylabel=_wrapped(panel.ylabel), title=_wrapped(panel.title))
    if panel.log_x and axes.dataLim.xmax > 0:
        axes.set_xscale("log", nonpositive="mask")
    if panel.log_y and axes.dataLim.ymax > 0:
        axes.set_yscale("log", nonpositive="mask")
    if 0 < len(axes.get_legend_handles_labels()[0]) <= MAX_LEGEND:
        axes.legend(fontsize=7, frameon=False)


def _draw_curve(axes: Any, curve: Curve) -> None:
    style = dict(_STYLES[curve.style])
    drawn = np.pad(np.isfinite(np.asarray(curve.y, dtype=float)), 1)
    alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
    if curve.style != "points" and alone.any():  # a line through one point would be invisible
        style |= {"marker": ".", "markevery": list(alone)}
    color = None if curve.color is None else f"C{curve.color}"
    axes.plot(curve.x, curve.y, label=_plain(curve.label), color=color, linewidth=1.2, **style)


def _wrapped(text: str) -> str:
    return _plain("\n".join(wrap(text, LABEL_WIDTH)))


def _plain(text: str) -> str:
    return text.replace("$", r"\$")
