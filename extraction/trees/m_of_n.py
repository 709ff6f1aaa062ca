"""TREPAN's choice of a split: the best single test, grown into m-of-n by beam search.

Unlike the paper, this asks 30% more gain of each item, because nearly any is significant on so
many rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from ...core.arrays import Integers, Mask
from ...logic.conditions import Compare, Condition, at_least
from ..atoms import Atoms
from ..bitsets import Bits, pack, sizes
from ..sample import Sample
from ..thresholds import information_gain

_BEAM_WIDTH = 2
_SIGNIFICANCE = 0.05
# On thousands of queries nearly any literal is significant, and it costs as much as a new split.
# So it must also raise the gain by this factor.
_LEAST_GROWTH = 1.3


class _Test(NamedTuple):
    """Holds the test that at least `need` of `literals` hold, with its information gain."""

    gain: float
    need: int
    literals: tuple[int, ...]  # an atom, or that plus the number of atoms for its negation


def best_split(
    sample: Sample, atoms: Atoms, *, most_conditions: int, m_of_n: bool = True
) -> Condition | None:
    """Return the m-of-n test with the most information gain found, or None if none has any."""
    search = _Search(sample, atoms, most_conditions, m_of_n)
    beam = search.extensions(_Test(0.0, 0, ()))[:1]
    if not beam:
        return None
    best = beam[0]
    for _ in range(most_conditions - 1):
        beam = sorted({new for test in beam for new in search.extensions(test)}, reverse=True)
        beam = beam[:_BEAM_WIDTH]
        best = max([best, *beam])
    best = search.pruned(best)
    count = len(atoms.tests)
    literals = sorted(best.literals, key=lambda literal: literal % count)
    return at_least(best.need, [atoms.literal(i % count, negated=i >= count) for i in literals])


class _Search:
    """Scores m-of-n tests on one sample, whose rows are packed into bitsets."""

    def __init__(self, sample: Sample, atoms: Atoms, most_conditions: int, m_of_n: bool) -> None:
        self.atoms, self.most_conditions, self.m_of_n = atoms, most_conditions, m_of_n
        self.costs = np.append(np.ones(len(atoms.tests), int), 1 + atoms.has_gaps)
        self.everything = pack(np.ones(len(sample), np.bool_))
        self.bits = atoms.bits(sample.rows)
        self.classes = pack(sample.answers == np.unique(sample.answers)[:, None])
        self.total = sizes(self.classes)

    def extensions(self, test: _Test) -> list[_Test]:
        """Return the best ways to add a literal, as m-of-(n+1) or as (m+1)-of-(n+1)."""
        at_least_k, found = self._rows_with_at_least(test.literals), []
        before = sizes(self.classes & at_least_k[test.need])
        room = self.most_conditions - self.costs[list(test.literals)].sum()
        is_barred = self._redundant_literals(test) | (self.costs > room)
        for need in range(max(1, test.need), test.need + 2):
            if not self.m_of_n and 1 < need <= len(test.literals):
                continue
            one_short = self.classes & at_least_k[need - 1] & ~at_least_k[need]
            holding = np.stack([sizes(self.bits & rows) for rows in one_short], axis=-1)
            passing = np.vstack([holding, sizes(one_short) - holding])
            passing += sizes(self.classes & at_least_k[need])
            gains = np.where(is_barred, 0, information_gain(passing, self.total))
            for literal in np.argsort(-gains, kind="stable")[:_BEAM_WIDTH].tolist():
                grows = gains[literal] > test.gain * _LEAST_GROWTH + 1e-9
                if grows and self._is_significant(before, passing[literal]):
                    literals = tuple(sorted((*test.literals, literal)))
                    found.append(_Test(float(gains[literal]), need, literals))
        return sorted(found, reverse=True)

    def pruned(self, test: _Test) -> _Test:
        """Drop literals that later ones have made useless."""
        for dropped in test.literals:
            literals = tuple(literal for literal in test.literals if literal != dropped)
            for need in range(max(1, test.need - 1), min(test.need, len(literals)) + 1):
                passing = sizes(self.classes & self._rows_with_at_least(literals)[need])
                if (gain := float(information_gain(passing, self.total))) >= test.gain:
                    return self.pruned(_Test(gain, need, literals))
        return test

    def _rows_with_at_least(self, literals: tuple[int, ...]) -> Bits:
        """Return for each k the bitset of the rows where at least k of the literals hold."""
        at_least_k = np.zeros((len(literals) + 2, len(self.everything)), np.uint64)
        at_least_k[0] = self.everything
        for literal in literals:
            negated, atom = divmod(literal, len(self.bits))
            at_least_k[1:] |= at_least_k[:-1] & (~self.bits[atom] if negated else self.bits[atom])
        return at_least_k

    def _redundant_literals(self, test: _Test) -> Mask:
        """Return a mask of the literals that imply one of the test's, or follow from one."""
        redundant, starts = np.zeros((2, len(self.bits)), np.bool_), self.atoms.group_starts
        for literal in test.literals:
            negated, atom = divmod(literal, len(self.bits))
            group = np.searchsorted(starts, atom, side="right") - 1
            side = negated if isinstance(self.atoms.tests[atom], Compare) else 1 - negated
            redundant[side, starts[group] : starts[group + 1]] = redundant[:, atom] = True
        return redundant.ravel()

    def _is_significant(self, before: Integers, after: Integers) -> bool:
        """Return whether the rows that change sides differ from those that stay, by chi-square."""
        moved = np.abs(after - before)
        stayed = (before if (after <= before).all() else self.total - before) - moved
        table = np.array([moved, stayed])[:, moved + stayed > 0]
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        if table.shape[1] < 2 or not expected.all():
            return False
        statistic = ((table - expected) ** 2 / expected).sum()
        return bool(chdtrc(table.shape[1] - 1, statistic) < _SIGNIFICANCE)
