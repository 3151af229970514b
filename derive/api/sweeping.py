"""The verb `sweep`."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, Any

from sympy import Expr, Symbol

from derive.api.formulas import Evaluator, Formula, Term, read_formula
from derive.api.loaded import LoadedModel, about
from derive.core.errors import DeriveError, InputError, suggestion
from derive.core.model_file import ModelFile
from derive.core.reading import read_value
from derive.numeric.values import Value

if TYPE_CHECKING:
    from derive.api.results import Sweep
    from derive.numeric.executors import Workers
    from derive.numeric.ranges import Grid


class Sweeping(LoadedModel):
    def sweep(
        self,
        /,
        *quantities: str,
        jobs: int | None = 1,
        executor: Executor | None = None,
        scheduler: str | None = None,
        **assignments: object,
    ) -> "Sweep":
        """Quantities, or expressions in them, over every assignment that is a list or a range."""
        from derive.numeric.executors import Workers

        return self.sweep_on(Workers(jobs, executor, scheduler), quantities, assignments)

    def sweep_on(
        self, workers: "Workers", quantities: Sequence[str], assignments: Mapping[str, object]
    ) -> "Sweep":
        import numpy as np

        from derive.api.results import OK, Sweep, title_of
        from derive.numeric.mapping import map_grid
        from derive.numeric.ranges import SYNTAX, split_ranges

        if not quantities:
            raise InputError(f"name a quantity to sweep. `derive list {self.name}` names them all.")
        grid, others = split_ranges(assignments, self.family.domains)
        if not grid.axes:
            raise InputError(f"no parameter has a range. {SYNTAX}")
        fixed = {name: read_value(value, name) for name, value in others.items()}
        assigned = [*fixed, *(axis.name for axis in grid.axes)]
        formulas = tuple(read_formula(self, text, assigned) for text in dict.fromkeys(quantities))
        task = _Task(self.family.file, formulas, tuple(fixed.items()))
        task.check(grid)
        rows: list[_Row] = map_grid(task, grid, workers, "sweep")
        numbers = np.array([row.numbers for row in rows])
        if np.isnan(numbers).all():
            first = rows[0].errors[0]
            raise type(first)(f"every point failed. At the first: {first}")
        results = {formula.text: column for formula, column in zip(formulas, numbers.T, strict=True)}
        status = [str(row.errors[0]) if row.errors else OK for row in rows]
        return Sweep(grid, results, status, title_of(self.name, others))


@dataclass(frozen=True)
class _Row:
    numbers: list[float]
    errors: list[DeriveError]


@dataclass(frozen=True)
class _Task:
    """Carries the model's file with it, so that a worker needs neither the file nor a shared cache."""

    file: ModelFile
    formulas: tuple[Formula, ...]
    fixed: tuple[tuple[str, Expr], ...]

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for formula in self.formulas for _, term in formula.terms))

    def evaluator(self) -> Evaluator:
        """One in each process, for as long as the task stays the same."""
        if _latest.get("task") != self:
            _latest.update(task=self, evaluator=Evaluator(LoadedModel(self.file), dict(self.fixed)))
        return _latest["evaluator"]

    def check(self, grid: "Grid") -> None:
        """Refuses at once what would be wrong at every point."""
        evaluator = self.evaluator()
        values = dict(self.fixed) | {axis.name: Symbol(axis.name) for axis in grid.axes}
        used = {symbol.name for symbol in evaluator.given(values)}.union(
            *(each.names for each in self.formulas)
        )
        for term in self.terms:
            own = evaluator.of(term)
            given = {
                symbol.name: value for symbol, value in own.given(values | dict(term.assignments)).items()
            }
            own.model.read_assignments(given | dict(term.assignments))
            used |= given.keys()
        for name in values.keys() - used:
            raise InputError(
                f"{self.file.name} has no parameter {name!r}. {suggestion(name, evaluator.model.parameters)}"
            )

    def __call__(self, point: Mapping[str, Expr], before: Sequence[Mapping[str, Expr]]) -> _Row:
        evaluator = self.evaluator()
        values: dict[Term, Value] = {}
        errors: list[DeriveError] = []
        for term in self.terms:
            with _noting(errors, term.quantity):
                values[term] = evaluator.of(term).term(term, point, before)
        numbers = [nan] * len(self.formulas)
        for column, formula in enumerate(self.formulas):
            if all(term in values for _, term in formula.terms):
                with _noting(errors, formula.text):
                    numbers[column] = evaluator.formula(formula, point, values)
        return _Row(numbers, errors)


_latest: dict[str, Any] = {}


@contextmanager
def _noting(errors: list[DeriveError], name: str) -> Iterator[None]:
    """A failure at one point must not cost the others."""
    try:
        with about(name):
            yield
    except DeriveError as error:
        errors.append(error.with_traceback(None))
