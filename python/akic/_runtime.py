"""Where the tasks of a run execute: on local threads, or on any `concurrent.futures` executor."""

import os
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic._native.threads import cancellable, thread_count, usable_cpus, using_threads
from akic._progress import progress, say

Item = TypeVar("Item")
Result = TypeVar("Result")


class _BlasHold:
    """Holds BLAS to one thread while anyone is inside. Its setting is shared by all threads."""

    def __init__(self) -> None:
        self.lock, self.holders, self.limit = threading.Lock(), 0, ExitStack()
        self.pools: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                self._limit(_thread_pools())
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limit.close()

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Surround an import of SciPy or scikit-learn in a task: they bring a BLAS of their own.

        Tasks take turns, since listing libraries while another thread loads one can deadlock.
        """
        with self.lock:
            yield
            if self.holders and (pools := _thread_pools()) is not self.pools:
                self._limit(pools)

    def _limit(self, pools: Any) -> None:
        self.pools = pools
        self.limit.enter_context(pools.limit(limits=1, user_api="blas"))


def _thread_pools() -> Any:
    return _loaded_pools("scipy.linalg" in sys.modules)


@cache
def _loaded_pools(with_scipy: bool) -> Any:
    """Listing the loaded libraries takes milliseconds, so it is repeated only for SciPy's."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


serial_blas = _BlasHold()
"""Inside this context, sums in BLAS have one order, whatever the thread count."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(serial_blas, "lock", threading.Lock()))


def _run(function: Callable[[Item], Result], item: Item, stop: threading.Event | None) -> Result:
    with using_threads(1), serial_blas, cancellable(stop):
        return function(item)


def require_visible(path: Path) -> None:
    """Fail clearly on a worker that does not share the client's storage."""
    if not path.exists():
        raise InputError(
            f"a worker cannot see {path}: the images and the cache must be on storage that every "
            "worker reaches under the same path"
        )


@dataclass(frozen=True)
class Shared:
    """An array that reaches workers in other processes through a file."""

    source: Array | Path

    def open(self) -> Array:
        if isinstance(self.source, np.ndarray):
            return self.source
        require_visible(self.source)
        return np.asarray(np.load(self.source, mmap_mode="r"))


@dataclass
class Runtime:
    """Runs tasks in parallel, in order, with progress, and keeps each step's time."""

    executor: Executor | None = None
    """Runs the tasks in place of local threads."""
    scratch: Path | None = None
    """A folder that the executor's workers can read."""
    workers: int = field(default_factory=thread_count)
    show_progress: bool = False
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    capacity: Callable[[], int] | None = None
    """Tells how many tasks the executor runs at once, where that may change."""
    room: float = np.inf
    """The bytes that the run's budget leaves for reading one image."""

    def note(self, message: str) -> None:
        """Tell the user something, wherever progress is shown."""
        say(message, quiet=not self.show_progress)

    def local(self) -> "Runtime":
        """Return a runtime for tasks that work on this process's memory."""
        if self.executor is None:
            return self
        return replace(self, executor=None, workers=min(thread_count(), usable_cpus()))

    @contextmanager
    def limited(
        self, threads: int, scratch: Callable[[], AbstractContextManager[Path]]
    ) -> Iterator["Runtime"]:
        """Yield this runtime with so many local threads and, for an executor, a scratch folder."""
        with using_threads(threads):
            if self.executor is None:
                yield replace(self, workers=threads)
                return
            with scratch() as folder:
                yield replace(self, scratch=folder)

    @contextmanager
    def step(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Time a step under `title`, and yield the function that advances its progress."""
        started = time.perf_counter()
        with progress(title, total, shown=self.show_progress) as advance:
            yield advance
        self.seconds[title] += time.perf_counter() - started

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str
    ) -> Iterator[Result]:
        """Yield `function` of each item as a timed step."""
        with self.step(title, len(items)) as advance:
            for result in self.stream(function, items):
                advance(1)
                yield result

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function` of each item, in order, with only a few tasks ahead of the reader."""
        # Only the main thread sees Ctrl-C; the event passes it on to the native loops.
        stop = None if self.executor else threading.Event()
        pending: deque[Future[Result]] = deque()
        with ExitStack() as stack:
            executor = self.executor or stack.enter_context(ThreadPoolExecutor(self.workers))
            try:
                for item in items:
                    pending.append(executor.submit(_run, function, item, stop))
                    if self.executor and self.capacity:
                        self.workers = self.capacity()
                    while len(pending) > 3 * self.workers:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()
                if stop:
                    stop.set()

    @contextmanager
    def sharing(self, array: Array) -> Iterator[Shared]:
        """Make a large array available to tasks without sending it with each of them."""
        if self.executor is None or self.scratch is None:
            yield Shared(array)
            return
        path = self.scratch / f"{uuid4().hex}.npy"
        try:
            np.save(path, array)
            yield Shared(path)
        finally:
            path.unlink(missing_ok=True)


def batches(count: int, size: int) -> list[slice]:
    """Cut range(count) into consecutive slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
