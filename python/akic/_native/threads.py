"""How many threads native calls use, and how one thread tells another's call to stop."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import TypeVar

from akic._cgroups import cpu_limits
from akic._errors import InputError
from akic._native import core

Value = TypeVar("Value")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@cache
def usable_cpus() -> int:
    """Return the cores that this process may run on, or fewer if a container has a quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *cpu_limits()])


def thread_count() -> int:
    """Return the number of threads that akic uses here."""
    return _threads.get() or min(core.openmp_threads(), usable_cpus())


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def using_threads(count: int | None) -> AbstractContextManager[None]:
    """Use so many threads within a ``with`` block.

    Parameters
    ----------
    count : int or None
        None changes nothing. Outside any block, akic uses all usable cores, or ``OMP_NUM_THREADS``
        if that is lower.

    Returns
    -------
    context manager
    """
    if count is not None and not (isinstance(count, Integral) and count >= 1):
        raise InputError(f"threads must be a whole number of at least 1, not {count!r}")
    return _setting(_threads, _threads.get() if count is None else int(count))


def cancellable(stop: threading.Event | None) -> AbstractContextManager[None]:
    """Within a ``with`` block, make long calls raise once `stop` is set."""
    return _setting(_stop, stop)


def raise_if_cancelled() -> None:
    """Raise if this thread's task is no longer wanted. Native loops call this too."""
    if (stop := _stop.get()) and stop.is_set():
        raise CancelledError
