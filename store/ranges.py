"""Gives the values of `range(start, stop, step)` for many rows at once."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.arrays import Indices, Mask
from ..core.errors import LimitError
from .arithmetic import Numbers, evaluate
from .functors import LARGEST
from .terms import Call, Variable
from .universe import Column, HerbrandUniverse


class Ranges(NamedTuple):
    """Holds a range for each row. It has `start + n * step` for each whole n below `counts`."""

    starts: Numbers
    steps: Numbers
    counts: Numbers

    @classmethod
    def of(
        cls, call: Call, columns: Mapping[Variable, Column], rows: int, universe: HerbrandUniverse
    ) -> "Ranges":
        """Evaluate a call. Without a step it goes towards `stop` by 1, and with 0 gives `start`."""
        operands = (evaluate(each, columns, universe).numbers for each in call.operands)
        starts, stops, *given = (np.broadcast_to(numbers, rows) for numbers in operands)
        with np.errstate(all="ignore"):
            if any((abs(numbers) > LARGEST / 4).any() for numbers in (starts, stops, *given)):
                raise LimitError("overflow: a range is given a number that is too large")
            steps = given[0] if given else np.where(starts <= stops, 1, -1)
            if object in (starts.dtype, stops.dtype, steps.dtype):
                starts, stops, steps = map(_exact, (starts, stops, steps))
            counts = -((starts - stops) // np.where(steps == 0, 1, steps))
            # Rounding may carry the last value onto the stop.
            counts = counts - ((stops - (starts + (counts - 1) * steps)) * steps <= 0)
            counts = np.where(steps == 0, abs(starts - stops) > 0, np.where(counts > 0, counts, 0))
        return cls(starts, steps, counts)

    def sizes(self) -> Indices:
        """Return the number of values of each range, or raise LimitError if one has too many."""
        if (self.counts > limits.FACTS).any():
            raise LimitError(f"a range has over {limits.FACTS:,} values, which is the limit")
        return self.counts.astype(np.int64)  # type: ignore[no-any-return]

    def values(self, rows: Indices, places: Indices) -> Numbers:
        """Return the value at a place in the range of each of these rows."""
        return self.starts[rows] + places.astype(self.starts.dtype) * self.steps[rows]

    def contain(self, numbers: Numbers) -> Mask:
        """Tell for each row whether its range has the number."""
        numbers = _exact(numbers) if self.starts.dtype == object else numbers
        with np.errstate(all="ignore"):
            steps = np.where(self.steps == 0, 1, self.steps)
            places = (2 * (numbers - self.starts) + steps) // (2 * steps)
            is_value = self.starts + places * self.steps == numbers
            return np.asarray(is_value & (places >= 0) & (places < self.counts), np.bool_)


def _exact(numbers: Numbers) -> Numbers:
    """Return Python's numbers, with the whole ones as ints."""
    return np.array([int(n) if n % 1 == 0 else n for n in numbers.tolist()], object)
