"""What `run` returns: one trajectory, or an ensemble of them."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from derive.api.results import OK, Sweep, Table, as_column
from derive.api.settings import state_text
from derive.core.errors import NoSolution
from derive.core.files import write_text
from derive.numeric.ranges import Grid
from derive.numeric.trajectory import Trajectory
from derive.render.plots import Arrows, Curve, Panel, Style, draw

#: More curves than this in a panel cannot be told apart, and take long to draw.
MAX_CURVES = 400
MARKERS = 60
#: What has decayed below this fraction of its start is rounding noise, and is not drawn.
NOISE = 1e-12


class Run(Table):
    """One row per time. Simulated columns start with `simulated_`."""

    def __init__(self, trajectory: Trajectory, title: str) -> None:
        super().__init__({trajectory.clock: trajectory.times})
        for columns in trajectory.groups.values():
            self.update(columns)
        for account, columns in trajectory.beside.items():
            self.update({f"{account}_{name}": column for name, column in columns.items()})
        self.trajectory, self.title = trajectory, title
        #: The plateau length, the convergence time and the like. NaN stands for what did not happen.
        self.summary = trajectory.summary
        #: Assignments that continue the run from its end.
        self.state = trajectory.state

    def save_state(self, path: str | PathLike[str]) -> None:
        write_text(Path(path), state_text(self.state))

    def plot(self, path: str | PathLike[str], log: str | None = None) -> None:
        """`log` is "x", "y", "xy" or "none", where y is the axis of the error."""
        run = self.trajectory
        panels = [_panel(run, group, self._curves(group), log) for group in run.groups]
        panels += [
            Panel([Arrows(*arrows)], run.plane[0], run.plane[1], title)
            for title, arrows in run.fields.items()
        ]
        draw(Path(path), panels, self.title)

    def _curves(self, group: str) -> list[Curve]:
        run, curves = self.trajectory, []
        for color, (name, column) in enumerate(list(run.groups[group].items())[:MAX_CURVES]):
            curves.append(Curve(run.times, column, name, color=color))
            for account, columns in run.beside.items():
                if name in columns:
                    style: Style = "points" if account == "simulated" else "dashed"
                    shown = slice(None, None, len(column) // MARKERS + 1 if style == "points" else 1)
                    curves.append(
                        Curve(run.times[shown], columns[name][shown], account * (color == 0), style, color)
                    )
        return curves


class Ensemble(Table):
    """The rows of all runs, after the parameters that tell them apart. `summary` has one row per run."""

    def __init__(self, grid: Grid, outcomes: Sequence[Trajectory | Exception], title: str) -> None:
        self.title = title
        #: None stands for a run that could not start.
        self.runs = [Run(each, title) if isinstance(each, Trajectory) else None for each in outcomes]
        status = [each.divergence or OK if isinstance(each, Trajectory) else str(each) for each in outcomes]
        started = [(point, run) for point, run in zip(grid.points(), self.runs, strict=True) if run]
        results = {
            name: np.array([run.summary[name] if run else np.nan for run in self.runs])
            for name in started[0][1].summary
        }
        self.summary = Sweep(grid, results, status, title)
        self._started = started
        lengths = [len(run.trajectory.times) for _, run in started]
        for axis in grid.axes:
            self[axis.name] = np.repeat(as_column([point[axis.name] for point, _ in started]), lengths)
        for name in dict.fromkeys(name for _, run in started for name in run):
            parts = (
                run.get(name, np.full(length, np.nan))
                for (_, run), length in zip(started, lengths, strict=True)
            )
            self[name if name not in self else f"{name}_now"] = np.concatenate(list(parts))

    def plot(self, path: str | PathLike[str], log: str | None = None) -> None:
        """The error of every run, or the first moment."""
        first, curves = self._started[0][1].trajectory, []
        for color, (point, run) in enumerate(self._started):
            label = ", ".join(f"{name}={float(value):g}" for name, value in point.items())
            curves.append(Curve(run[first.clock], run[first.watched], label, color=color))
            if (simulated := run.get(f"simulated_{first.watched}")) is not None:
                curves.append(Curve(run[first.clock], simulated, "", "points", color))
        draw(Path(path), [_panel(first, first.watched, curves, log)], self.title)


class Diverged(NoSolution):
    """The run diverged, or its integration failed. `run` holds it as far as it went."""

    run: Run


def _panel(run: Trajectory, group: str, curves: Sequence[Curve], log: str | None) -> Panel:
    log = "y" if log is None else log
    if log_y := "y" in log and group in run.decaying:
        curves = [replace(curve, y=_above_noise(np.asarray(curve.y))) for curve in curves]
    return Panel(curves, run.clock, group, log_x="x" in log, log_y=log_y)


def _above_noise(values: np.ndarray) -> np.ndarray:
    return np.where(values > NOISE * values[0], values, np.nan)
