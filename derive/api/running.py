"""The verb `run`."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from math import prod
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sympy import Expr

from derive.api.families import FAMILIES
from derive.api.loaded import LoadedModel
from derive.core.errors import DeriveError, InputError
from derive.core.model_file import ModelFile

if TYPE_CHECKING:
    from derive.api.trajectories import Ensemble, Run
    from derive.numeric.executors import Workers
    from derive.numeric.trajectory import Runner, RunOptions, Trajectory

RUNNERS = {"online": "derive.online.runs.runner:runner", "moments": "derive.moments.runs:runner"}


class Running(LoadedModel):
    def run(
        self,
        /,
        *,
        until: float,
        points: int = 501,
        log_time: bool = False,
        simulate: int | None = None,
        repeats: int = 1,
        reduced: bool = False,
        tolerance: float | None = None,
        threshold: float = 1e-8,
        target: str = "auto",
        state: str | PathLike[str] | None = None,
        jobs: int | None = 1,
        executor: Executor | None = None,
        scheduler: str | None = None,
        **assignments: object,
    ) -> "Run | Ensemble":
        """A trajectory, or an ensemble of them if an assignment is a range. The options are the command's.

        A single run that diverges raises `Diverged`, a `NoSolution` whose `run` is the part before.
        """
        from derive.numeric.executors import Workers
        from derive.numeric.trajectory import RunOptions

        options = RunOptions(
            until, points, log_time, simulate, repeats, reduced, tolerance, threshold, target
        )
        return self.run_on(
            Workers(jobs, executor, scheduler), options, assignments, Path(state) if state else None
        )

    def run_on(
        self, workers: "Workers", options: "RunOptions", assignments: Mapping[str, object], state: Path | None
    ) -> "Run | Ensemble":
        from derive.api.results import title_of
        from derive.api.settings import read_settings
        from derive.api.trajectories import Diverged, Ensemble, Run
        from derive.numeric.mapping import map_grid

        grid, settings = read_settings(_runner(self), assignments, state)
        swept = {axis.name for axis in grid.axes}
        title = title_of(self.name, {name: value for name, value in assignments.items() if name not in swept})
        task = _Task(self.family.file, tuple(settings.items()), replace(options, ensemble=prod(grid.shape)))
        if grid.axes:
            outcomes = map_grid(task, grid, workers, "run")
            if all(isinstance(outcome, DeriveError) for outcome in outcomes):
                raise outcomes[0]
            return Ensemble(grid, outcomes, title)
        run = Run(task.run(self, {}), title)
        if run.trajectory.divergence:
            error = Diverged(run.trajectory.divergence)
            error.run = run
            raise error
        return run


def _runner(model: LoadedModel) -> "Runner":
    kind = model.family.file.choice("kind", FAMILIES)
    if kind not in RUNNERS:
        raise InputError(f"{model.name} is a {kind} model, and has no dynamics to run. Use `derive sweep`.")
    runner: Runner = resolve_name(RUNNERS[kind])(model.family)
    return runner


@dataclass(frozen=True)
class _Task:
    file: ModelFile
    settings: tuple[tuple[str, Any], ...]
    options: "RunOptions"

    def run(self, model: LoadedModel, point: Mapping[str, Expr]) -> "Trajectory":
        from derive.api.settings import resolve

        runner = _runner(model)
        return runner.run(resolve(model, runner, dict(self.settings) | dict(point)), self.options)

    def __call__(self, point: Mapping[str, Expr], before: object) -> "Trajectory | DeriveError":
        try:
            return self.run(LoadedModel(self.file), point)
        except DeriveError as error:
            return error.with_traceback(None)
