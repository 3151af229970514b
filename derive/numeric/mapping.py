"""A task at every point of a grid: continued along curves, spread over workers, and resumable."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from dataclasses import dataclass
from math import ceil
from threading import Lock
from time import monotonic
from typing import Any

from sympy import Expr

from derive.core.errors import DeriveError
from derive.numeric.executors import Workers
from derive.numeric.journal import Journal
from derive.numeric.progress import progress, silenced
from derive.numeric.ranges import Grid

Place = Mapping[str, Expr]
#: `task(point, before)`, where `before` are the previous points of the curve, nearest first.
#: It must pickle, and its `repr` must say all that its results depend on.
Task = Callable[[Place, Sequence[Place]], Any]
LOOK_BACK = 8

#: Starting processes repays only work that has longer than this to go.
SECONDS_WORTH_PROCESSES = 15.0
MAX_FRUITLESS_RESTARTS = 3
RECURSION_LIMIT = 10_000


def map_grid(task: Task, grid: Grid, workers: Workers, label: str) -> list[Any]:
    """The task's result at each point. Points that an interrupted call finished are not done again."""
    points = grid.points()
    journal = Journal((task, grid))
    results = journal.finished()
    if results:
        print(f"{label}: resuming, with {len(results)} of {len(points)} points finished.", file=sys.stderr)
    with progress(label, len(points)) as report:
        work = _Work(task, points, grid.curves(grid.longest), results, journal, report)
        if workers.local and (workers.jobs is None or workers.width == 1):
            work.here(leave_if_long=workers.width > 1)
        work.spread(workers)
    journal.discard()
    return [results[number] for number in range(len(points))]


@dataclass
class _Work:
    task: Task
    points: list[dict[str, Expr]]
    curves: list[list[int]]
    results: dict[int, Any]
    journal: Journal
    report: Callable[[float], None]

    def __post_init__(self) -> None:
        self.previous = {
            number: curve[max(n - LOOK_BACK, 0) : n]
            for curve in self.curves
            for n, number in enumerate(curve)
        }

    def pending(self) -> list[int]:
        return [number for curve in self.curves for number in curve if number not in self.results]

    def arguments(self, number: int) -> tuple[Place, list[Place]]:
        return self.points[number], [self.points[before] for before in reversed(self.previous[number])]

    def finish(self, number: int, result: object) -> None:
        self.journal.record(number, result)
        self.results[number] = result
        self.report(len(self.results))

    def here(self, leave_if_long: bool) -> None:
        """The first point is not timed, for it pays for the derivation."""
        pending, start = self.pending(), 0.0
        for timed, number in enumerate(pending):
            self.finish(number, self.task(*self.arguments(number)))
            start = start or monotonic()
            elapsed, left = monotonic() - start, len(pending) - timed - 1
            if (
                leave_if_long
                and elapsed > 1
                and left > 1
                and elapsed * left > SECONDS_WORTH_PROCESSES * timed
            ):
                return

    def spread(self, workers: Workers) -> None:
        """A pool that loses a process is broken for good, so fresh local processes take over."""
        fruitless = 0
        while pending := self.pending():
            try:
                with workers.open() as executor:
                    self.on(executor, pending, workers.width)
            except BrokenExecutor:
                workers = Workers(workers.jobs if workers.local else None)
                fruitless = fruitless + 1 if self.pending() == pending else 0
                if fruitless == MAX_FRUITLESS_RESTARTS:
                    raise DeriveError(f"the workers keep dying. {_KEPT}") from None
            except (CancelledError, OSError) as error:
                raise DeriveError(f"the workers were lost ({type(error).__name__}). {_KEPT}") from None

    def on(self, executor: Executor, pending: list[int], width: int) -> None:
        """Each lane is a stretch of a curve, with one point in flight so that the next can start from it."""
        size = ceil(len(pending) / (2 * width))
        lanes = (deque(pending[start : start + size]) for start in range(0, len(pending), size))
        flying: dict[Future[Any], deque[int]] = {}

        def submit(ready: Iterable[deque[int]]) -> None:
            for lane in filter(None, ready):
                flying[executor.submit(_on_worker, self.task, *self.arguments(lane[0]))] = lane

        try:
            submit(lanes)
            while flying:
                done = wait(flying, return_when=FIRST_COMPLETED).done
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    self.finish(flying[future].popleft(), future.result())
                submit([flying.pop(future) for future in done])
        finally:
            for future in flying:
                future.cancel()


_KEPT = "Finished points are kept: repeat the command to resume."


def _on_worker(task: Task, point: Place, before: Sequence[Place]) -> Any:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    with _ONE_AT_A_TIME, silenced():
        return task(point, before)


#: mpmath's working precision belongs to the process, so threads must take turns.
_ONE_AT_A_TIME = Lock()
