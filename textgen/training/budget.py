"""How much of a run is done, by its steps or by the clock."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Clock = Callable[[], float]  # seconds, such as time.monotonic

FIRST_CHECKPOINT_SECONDS = 5.0
CHECKPOINT_SECONDS = 40.0
SHORT_RUN_SECONDS = 30.0  # in such a run, an early checkpoint would cost more than it saves
MIN_STEPS = 8  # even if reading has used up the time


class Budget:
    """A number of steps, or else `seconds` from the moment `started` on the clock."""

    def __init__(
        self,
        steps: int,
        seconds: float | None,
        clock: Clock,
        started: float,
        expected: float = math.inf,
    ) -> None:
        self._first_checkpoint = (
            CHECKPOINT_SECONDS if expected < SHORT_RUN_SECONDS else FIRST_CHECKPOINT_SECONDS
        )
        self._steps, self._seconds, self._clock, self._started = steps, seconds, clock, started
        self.reserve = 0.0  # the seconds that the run needs after its last step
        self.begin(0.0)

    def elapsed(self) -> float:
        return self._clock() - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self._clock()
        yield
        self._started += self._clock() - before

    def begin(self, progress: float) -> None:
        """The steps begin now. A resumed run has made some progress already."""
        self._began, self._first_progress = self.elapsed(), progress
        self._checkpoint_due = self._began + self._first_checkpoint

    def progress(self, step: int) -> float:
        """From 0 to 1, where the steps end. The learning rate follows it."""
        if self._seconds is None:
            return step / self._steps
        span = max(1e-9, self._seconds - self.reserve - self._began)
        spent = (self.elapsed() - self._began) / span
        return min(self._first_progress + (1 - self._first_progress) * spent, step / MIN_STEPS, 1.0)

    def seconds_left(self, progress: float) -> float:
        pace = (self.elapsed() - self._began) / max(1e-9, progress - self._first_progress)
        return pace * (1 - progress) + self.reserve

    def is_checkpoint_due(self) -> bool:
        """True once in each interval."""
        if is_due := (now := self.elapsed()) >= self._checkpoint_due:
            self._checkpoint_due = now + CHECKPOINT_SECONDS
        return is_due
