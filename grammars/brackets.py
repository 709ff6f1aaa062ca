"""Finds the symbols of a language that open and close nested parts, from some of its strings."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..core.arrays import Integers
from .alphabet import Word

_MOST_ROUNDS = 20  # of adding the prefixes on which a guess closes more than it has opened


class Brackets(NamedTuple):
    """Holds the symbols that open a level, and those that close one."""

    calls: frozenset[int] = frozenset()
    returns: frozenset[int] = frozenset()

    def step(self, symbol: int) -> int:
        """Return how a symbol changes the depth."""
        return (symbol in self.calls) - (symbol in self.returns)

    def is_matched(self, word: Word) -> bool:
        """Tell whether a word closes just what it has opened."""
        depths = list(accumulate(map(self.step, word), initial=0))
        return min(depths) == 0 == depths[-1]


def find_brackets(words: Iterable[Word], symbols: int, *, least_depth: int = 2) -> Brackets:
    """Return brackets that all the words match, each of which nests `least_depth` deep in some.

    Symbols are taken in small groups, usually pairs, that open as often as they close.
    """
    distinct = [np.frombuffer(word, np.uint8) for word in dict.fromkeys(words) if word]
    if not distinct:
        return Brackets()
    counts = np.unique([np.bincount(word, minlength=symbols) for word in distinct], axis=0)
    is_free, steps = np.asarray(counts.any(axis=0)), np.zeros(symbols, np.int64)
    is_free &= _may_cancel(counts)
    if not is_free.any():
        return Brackets()
    text = np.concatenate(distinct)  # each word ends at depth 0, so they can be read as one
    for with_pairs_only in (True, False):
        for call in np.flatnonzero(counts.max(axis=0) >= least_depth).tolist():
            if is_free[call]:
                find = _pairs if with_pairs_only else _groups
                depths = ((g, g[text].cumsum()) for g in find(call, counts, is_free, text))
                # The closing symbol that comes last is the outer one, as the ">" of "</a>".
                fitting = [
                    (d.sum(), g) for g, d in depths if d.min() >= 0 and d.max() >= least_depth
                ]
                if fitting:
                    steps += max(fitting, key=lambda each: each[0])[1]
                    is_free &= steps == 0
    return Brackets(*(frozenset(np.flatnonzero(steps == s).tolist()) for s in (1, -1)))


def _may_cancel(counts: Integers) -> np.ndarray:
    """Return whether each symbol's counts are a weighted sum of those of the others."""
    _, _, directions = np.linalg.svd(counts, full_matrices=False)
    spanned = directions[: np.linalg.matrix_rank(counts)]
    return np.asarray((spanned**2).sum(axis=0) < 1 - 1e-9)


def _pairs(call: int, counts: Integers, is_free: np.ndarray, _: np.ndarray) -> Sequence[Integers]:
    """Return the steps in depth for each symbol that is always as frequent as `call`."""
    partners = np.flatnonzero(is_free & (counts == counts[:, [call]]).all(axis=0))
    unit = np.eye(len(is_free), dtype=np.int64)
    return [unit[call] - unit[partner] for partner in partners if partner != call]


def _groups(
    call: int, counts: Integers, is_free: np.ndarray, text: np.ndarray
) -> Sequence[Integers]:
    """Return the steps of the fewest symbols that balance `call`, by an integer program."""
    others = is_free & (np.arange(len(is_free)) != call)
    if np.linalg.matrix_rank(counts * others) < np.linalg.matrix_rank(counts * is_free):
        return []
    from scipy.optimize import Bounds, LinearConstraint, milp

    size = len(is_free)  # there is a variable for "opens" for each symbol, and then for "closes"
    bounds = Bounds(np.arange(2 * size) == call, np.append(is_free, others))
    constraints = [LinearConstraint(np.hstack([counts, -counts]), 0, 0)]
    for _ in range(_MOST_ROUNDS):
        found = milp(np.ones(2 * size), integrality=1, bounds=bounds, constraints=constraints)
        if not found.success:
            break
        steps = (found.x[:size] - found.x[size:]).round().astype(np.int64)
        if (depths := steps[text].cumsum()).min() >= 0:
            return [steps]
        prefix = np.bincount(text[: depths.argmin() + 1], minlength=size)
        constraints.append(LinearConstraint(np.append(prefix, -prefix), 0))
    return []
