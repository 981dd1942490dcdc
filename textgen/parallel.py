"""Working on several batches, or several parts of one text, at once.

NumPy spreads only its matrix products over the cores, and they are half the work. A batch on each
core, with its products kept to that core, uses them all.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
lazy from threadpoolctl import ThreadpoolController

# Beyond this, threads mostly wait for the interpreter.
WORKERS = min(4, os.cpu_count() or 1)
# NumPy broadcasts over rows shorter than its buffer by copying them, which takes twice as long.
_BUFFER_SIZE = 256
# The limit on BLAS is the whole process's, so callers on several threads take turns.
_TURN = threading.Lock()
_WORKER_NAME = "textgen-worker"  # a worker's own jobs stay on its core


def map_on_cores[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int
) -> list[Result]:
    """All the results, in order. BLAS has its threads back before any is returned."""
    if min(len(jobs), workers) < 2 or threading.current_thread().name.startswith(_WORKER_NAME):
        return list(map(work, jobs))
    pool = ThreadPoolExecutor(workers, _WORKER_NAME, np.setbufsize, (_BUFFER_SIZE,))
    try:
        with _TURN, _blas().limit(limits=1):
            return list(pool.map(work, jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_through_stages(
    stages: Sequence[Callable[[Any], Any]], jobs: Sequence[Any], workers: int
) -> list[Any]:
    """What the stages, one after another, make of each job. Each stage takes the jobs in order."""
    passed = [[threading.Event() for _ in stages] for _ in jobs]

    def work(number: int) -> Any:
        job = jobs[number]
        for step, stage in enumerate(stages):
            if number:
                passed[number - 1][step].wait()
            job = stage(job)
            passed[number][step].set()
        return job

    try:
        return map_on_cores(work, range(len(jobs)), workers)
    finally:  # a job that failed or was cancelled must not leave the next one waiting
        for event in chain(*passed):
            event.set()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
