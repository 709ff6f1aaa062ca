"""How long a search may run, and how it says how far it is."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Literal, TypeVar

from .cluster import Cluster
from .errors import LimitError, OptionError

Result = TypeVar("Result")
StopReason = Literal["finished", "time limit", "interrupted"]
Progress = Callable[[float, str], None]
"""Called with the share of the work that is done, and a few words on its state."""


class Effort:
    """Work is bounded by counts, so that a seed fixes the result. The clock only cuts it short."""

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
        self._deadline = time.monotonic() + self._time_limit
        self._progress = progress
        self._cluster = None if scheduler is None else Cluster(scheduler)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker on another machine, whose clock began elsewhere."""
        left = {"_deadline": self.seconds_left, "_progress": None, "_cluster": None}
        return {**vars(self), **left}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _deadline=time.monotonic() + state["_deadline"])

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def limit_left(self) -> float | None:
        """As the time limit of a command that this work calls."""
        return max(self.seconds_left, 1e-3) if math.isfinite(self._deadline) else None

    @property
    def share_used(self) -> float:
        """Of the time limit, for work that cannot tell how far it is."""
        return 1 - self.seconds_left / self._time_limit if math.isfinite(self._deadline) else 0.0

    def must_stop(self) -> bool:
        if self.stop_reason == "finished" and not self.seconds_left:
            self.stop_reason = "time limit"
        return self.stop_reason == "interrupted" or not self.seconds_left

    def check(self) -> None:
        """For work that has no use for half a result."""
        if self.must_stop():
            raise LimitError(self.why_stopped)

    @property
    def why_stopped(self) -> str:
        if self.stop_reason == "interrupted":
            return "Ctrl-C ended the search"
        return f"the time limit of {self._time_limit:g} s was reached"

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Keep a share of the remaining time for what follows the block."""
        saved = self.seconds_left * share if math.isfinite(self._deadline) else 0
        self._deadline -= saved
        try:
            yield
        finally:
            self._deadline += saved

    def resume(self) -> None:
        """After a Ctrl-C has ended a search, let the check of its result run."""
        if self.stop_reason == "interrupted":
            self.stop_reason = "finished"

    def is_half_over(self) -> bool:
        """For preparation, which must leave time for the search."""
        if self.seconds_left >= self._time_limit / 2:
            return False
        self.stop_reason = "time limit"
        return True

    def report(self, done: float, state: str) -> None:
        if self._progress:
            self._progress(done, state)

    def run_parallel(
        self,
        tasks: Iterable[Callable[[], Result]],
        done: Callable[[int], None],
        *,
        in_processes: bool = False,
    ) -> list[Result]:
        """Run tasks on many cores or machines. `done` hears how many have ended.

        Tasks heed `must_stop`, and return all that they change. Processes start slowly, and are for
        long work that holds Python's lock.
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
                self.stop_reason = "interrupted"
                results.extend(running)
                raise
        if self._cluster:
            self.must_stop()  # a worker notes the time limit only in its own copy
        return results

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For compiling, which cannot be cut short and would use up a first run's time."""
        start = time.monotonic()
        yield
        self._deadline += time.monotonic() - start

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C ends the block and not the program, so that the best result so far is kept."""
        try:
            yield
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
