"""Working on several batches at once.

NumPy spreads only its matrix products over the cores, and they are half the work. A batch on each
core, with its products kept to that core, uses them all.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

# Beyond this, threads mostly wait for the interpreter.
WORKERS = min(4, os.cpu_count() or 1)
# NumPy broadcasts over rows shorter than its buffer by copying them, which takes twice as long.
_BUFFER_SIZE = 256


def map_on_cores(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[Result]:
    """Like `map`, in order, and only a few jobs ahead of whoever takes the results."""
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) < 2 or workers == 1:
        yield from map(work, chain(first, jobs))
        return
    pool = ThreadPoolExecutor(workers, initializer=np.setbufsize, initargs=(_BUFFER_SIZE,))
    begun = deque[Future[Result]]()
    try:
        with _ONE_BLAS_THREAD:
            for job in chain(first, jobs):
                begun.append(pool.submit(work, job))
                if len(begun) > workers:
                    yield begun.popleft().result()
            while begun:
                yield begun.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _OneBlasThread:
    """The limit is the whole process's, and jobs may overlap, so only the last to end lifts it."""

    def __init__(self) -> None:
        self._lock, self._jobs = threading.RLock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs:
                self._limit = self._pools.limit(limits=1, user_api="blas")
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._limit.restore_original_limits()

    @cached_property
    def _pools(self) -> Any:
        from threadpoolctl import ThreadpoolController  # a single sentence never needs it

        return ThreadpoolController()


_ONE_BLAS_THREAD = _OneBlasThread()
