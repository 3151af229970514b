"""Where points are computed: here, in local processes, on a Dask cluster, or on any other executor."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from multiprocessing import get_context
from threading import Thread
from typing import Any

from derive.core.errors import InputError

MAX_JOBS = 256
CONNECT_SECONDS = 10
#: Points kept in flight on an executor whose size is not known.
DEFAULT_WIDTH = 64


@dataclass(frozen=True)
class Workers:
    """`jobs=None` starts one local process per core, but only once the work proves long."""

    jobs: int | None = 1
    executor: Executor | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS):
            raise InputError(f"jobs must be an integer between 1 and {MAX_JOBS}.")
        if self.executor is not None and self.scheduler is not None:
            raise InputError("give an executor or a scheduler, not both.")

    @property
    def local(self) -> bool:
        return self.executor is None and self.scheduler is None

    @property
    def width(self) -> int:
        """How many points to compute at once."""
        if not self.local:
            return self.jobs if self.jobs and self.jobs > 1 else DEFAULT_WIDTH
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or min(cores or 1, MAX_JOBS)

    def open(self) -> Any:
        """A context that yields the executor. One that the caller gave is left running."""
        if self.scheduler is not None:
            return _cluster(self.scheduler)
        return _processes(self.width) if self.executor is None else nullcontext(self.executor)


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    context = get_context("spawn")
    # A worker ends when this pipe closes: on an interrupt, and also when this process is killed.
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _start_worker, (lifeline,))
    try:
        yield pool
    except BaseException:
        held.close()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        held.close()
        lifeline.close()


def _start_worker(lifeline: Any) -> None:
    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask. Install statmech-derive[cluster].") from None
    if not address.strip():  # Dask would start a cluster of its own, or take one from its configuration
        raise InputError("the scheduler's address is empty. Give one such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
