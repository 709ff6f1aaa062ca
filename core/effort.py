"""Gives a search its seed, cores and time limit, and passes on its progress."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from .cluster import Cluster
from .errors import LimitError, OptionError
from .guard import current_run

Result = TypeVar("Result")
StopReason = Literal["finished", "time limit", "interrupted"]
Progress = Callable[[float, str], None]
"""A callback that takes the share of the work that is done and a few words on its state."""


_GRACE = 0.5  # seconds, so that a small model is always read and the result can speak of it
_HEEDED: ContextVar["Effort | None"] = ContextVar("heeded", default=None)


def heed_time() -> None:
    """Raise LimitError if this runs within `Effort.heeded`, and that one's time is up."""
    if effort := _HEEDED.get():
        effort.check(_GRACE)


class _TimeLeft(float):
    """The seconds that remain of a limit. Messages name the `whole` limit, which the user set."""

    whole: float


class Effort:
    """Holds the seed, the workers and the deadline of one run, and records why it stopped.

    Searches bound their work by counts, so that a seed fixes the result. The deadline only cuts
    them short.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: str | None = None,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        if seed < 0:
            raise OptionError(f"the seed must be 0 or more, not {seed}")
        if jobs is not None and jobs < 1 and jobs != -1:
            raise OptionError(f"jobs must be 1 or more, not {jobs}")
        if time_limit is not None and not time_limit > 0:
            raise OptionError(f"the time limit must be above 0 seconds, not {time_limit}")
        self.seed = seed
        self.jobs = jobs or -1
        self.stop_reason: StopReason = "finished"
        self._time_limit = time_limit or math.inf
        self._stated_limit = getattr(time_limit, "whole", self._time_limit)
        self._deadline = time.monotonic() + self._time_limit
        self._progress = progress
        self._cluster = None if scheduler is None else Cluster(scheduler)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the time left instead of the deadline, as another machine has its own clock."""
        left = {"_deadline": self.seconds_left, "_progress": None, "_cluster": None}
        return {**vars(self), **left}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _deadline=time.monotonic() + state["_deadline"])

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def limit_left(self) -> float | None:
        """The time left as the `time_limit` of a nested command, or None if there is no limit."""
        if not math.isfinite(self._deadline):
            return None
        left = _TimeLeft(max(self.seconds_left, 1e-3))
        left.whole = self._stated_limit
        return left

    @property
    def share_used(self) -> float:
        """The share of the time limit that has passed, for work with no other progress figure."""
        return 1 - self.seconds_left / self._time_limit if math.isfinite(self._deadline) else 0.0

    @property
    def has_cluster(self) -> bool:
        return self._cluster is not None

    def must_stop(self) -> bool:
        """Return whether the run has timed out or was interrupted, and record a time-out."""
        if self.stop_reason == "finished" and not self.seconds_left:
            self.stop_reason = "time limit"
        return self.stop_reason == "interrupted" or not self.seconds_left

    def check(self, grace: float = 0) -> None:
        """Raise LimitError if the run was interrupted, or timed out `grace` seconds ago."""
        is_past = self.stop_reason == "interrupted" or time.monotonic() >= self._deadline + grace
        if is_past and self.must_stop():
            raise LimitError(self.why_stopped)

    @contextmanager
    def heeded(self) -> Iterator[None]:
        """Have `heed_time` check this effort, for the many steps that read and run a model."""
        token = _HEEDED.set(self)
        try:
            yield
        finally:
            _HEEDED.reset(token)

    @property
    def why_stopped(self) -> str:
        """The cause of an early stop, worded for a message."""
        if self.stop_reason == "interrupted":
            return "Ctrl-C ended the search"
        return f"the time limit of {self._stated_limit:g} s was reached"

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Shorten the deadline inside the block, to keep a share of the time for later work."""
        reserved = self.seconds_left * share if math.isfinite(self._deadline) else 0
        self._deadline -= reserved
        try:
            yield
        finally:
            self._deadline += reserved

    @contextmanager
    def with_seed(self, seed: int) -> Iterator[None]:
        """Use another seed inside the block, under the same deadline."""
        own, self.seed = self.seed, seed
        try:
            yield
        finally:
            self.seed = own

    def resume(self) -> None:
        """Clear an interruption, so that the result of a search ended by Ctrl-C can be checked."""
        if self.stop_reason == "interrupted":
            self.stop_reason = "finished"

    def is_half_over(self) -> bool:
        """Return whether half of the time limit has passed, and record that as a time-out.

        Preparation stops there, to leave time for the search.
        """
        if self.seconds_left >= self._time_limit / 2:
            return False
        self.stop_reason = "time limit"
        return True

    def report(self, done: float, state: str) -> None:
        """Pass the share of the work that is done, and its state, to the progress callback."""
        if self._progress:
            self._progress(done, state)

    def run_parallel(
        self,
        tasks: Iterable[Callable[[], Result]],
        done: Callable[[int], None],
        *,
        in_processes: bool = False,
    ) -> list[Result]:
        """Run tasks on many cores or machines, and return their results in order.

        `done` is called with the number of tasks that have ended. Each task must heed `must_stop`
        and return all that it changes. Processes start slowly, so `in_processes` is for long work
        that holds Python's lock.
        """
        from joblib import Parallel, delayed

        workers = "processes" if in_processes else "threads"
        with self._cluster.as_backend() if self._cluster else nullcontext():
            parallel = Parallel(self.jobs, prefer=workers, return_as="generator", batch_size=1)
            running, results = parallel(delayed(task)() for task in tasks), []
            try:
                for result in running:
                    results.append(result)
                    done(len(results))
            except KeyboardInterrupt:
                self._note_interrupt()
                results.extend(running)
                raise
        if self._cluster:
            self.must_stop()  # a worker notes the time limit only in its own copy
        return results

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Extend the deadline by the time that the block takes.

        This is for compiling, which cannot be cut short and would use up a first run's time.
        """
        start = time.monotonic()
        yield
        self._deadline += time.monotonic() - start

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let Ctrl-C end the block and not the program, so that the best result so far is kept."""
        try:
            yield
        except KeyboardInterrupt:
            self._note_interrupt()

    def _note_interrupt(self) -> None:
        self.stop_reason = "interrupted"
        current_run().was_interrupted = True
