"""Progress of long work, on standard error: a bar on a terminal, otherwise a line now and then."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

SECONDS_BEFORE_BAR = 0.5
SECONDS_BETWEEN_LINES = 5.0

_silent = ContextVar("silent", default=False)


@contextmanager
def silenced() -> Iterator[None]:
    """No progress is shown inside this block."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """A function to call with the amount done so far. Quick work shows nothing, and nor does nested work."""
    if _silent.get():
        yield lambda done: None
        return
    terminal = sys.stderr.isatty()
    due = monotonic() + (SECONDS_BEFORE_BAR if terminal else SECONDS_BETWEEN_LINES)
    bar: Any = None

    def report(done: float) -> None:
        nonlocal due, bar
        if monotonic() < due:
            return
        if terminal:
            bar = bar or stack.enter_context(_bar(label, total))
            bar.update(bar.task_ids[0], completed=done)
        else:
            print(f"{label}: {done / total:.0%} ({done:.6g} of {total:.6g})", file=sys.stderr)
            due = monotonic() + SECONDS_BETWEEN_LINES

    with silenced(), ExitStack() as stack:
        yield report


def _bar(label: str, total: float) -> Any:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(label, total=total)
    return bar
