"""Timing, agreement and tables."""

from collections.abc import Callable, Iterable, Mapping
from time import process_time
from timeit import Timer
from typing import Any

import numpy as np

ROUNDS = 9
ROUND_SECONDS = 0.03


def best_times(calls: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Processor seconds per call, the best of several rounds. Calls take turns, so noise meets all alike."""
    timers = {name: Timer(call, timer=process_time) for name, call in calls.items()}
    counts = {name: int(ROUND_SECONDS / min(timer.repeat(2, 1))) + 1 for name, timer in timers.items()}
    rounds = [{name: timers[name].timeit(n) / n for name, n in counts.items()} for _ in range(ROUNDS)]
    return {name: min(times[name] for times in rounds) for name in calls}


def difference(ours: Iterable[Any], theirs: Iterable[Any]) -> float:
    """The largest difference between pairs of arrays, relative to the largest entry of each."""
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in zip(ours, theirs, strict=True)]))


def require(agrees: bool, what: str) -> None:
    if not agrees:
        raise SystemExit(f"The answers differ: {what}.")


def duration(seconds: float) -> str:
    unit, factor = ("µs", 1e6) if seconds < 9.99e-4 else ("ms", 1e3) if seconds < 0.999 else ("s", 1)
    return f"{seconds * factor:.3g} {unit}"


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    for n, row in enumerate(rows):
        if n == 0:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
    print()
