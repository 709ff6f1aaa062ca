"""Packs a sample into the search's arrays, and decodes the arrays of its result as rules."""

from copy import copy
from typing import Self

import numpy as np

from ....logic.conditions import Compare, Condition, Term, all_of, at_least
from ....logic.features import Number, Target
from ....logic.rules import Rules
from ...atoms import Atoms, Style
from ...bitsets import WORD, Bits, pack
from ...sample import Matrix, Sample
from .state import CLAUSE_DTYPE, SUM, ClauseRecord, Problem, RuleList, SumSettings


class PackedSample:
    """Holds a sample as a bitset for each atom and class and, for sums, its numbers too."""

    def __init__(self, sample: Sample, atoms: Atoms, target: Target, style: Style) -> None:
        self.atoms = atoms
        self.target = target
        self.style = style
        self._numbers = [
            position
            for position, feature in enumerate(atoms.features)
            if style.linear and isinstance(feature, Number) and _varies(sample.rows[:, position])
        ]
        values = sample.rows[:, self._numbers]
        self._means, self._deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        self._columns = ((values - self._means) / self._deviations).T.astype(np.float32)
        self._atom_bits = atoms.bits(sample.rows)
        self._class_bits = pack(sample.answers == np.arange(len(target.classes))[:, None])
        self._is_threshold = np.array([isinstance(test, Compare) for test in atoms.tests])
        self._has_gaps = atoms.has_gaps
        self.rows = len(sample) // WORD * WORD

    def problem(self, start: int, rows: int) -> Problem:
        """Return the bitsets of `rows` rows from `start` on. Both are multiples of WORD."""
        words = slice(start // WORD, (start + rows) // WORD)
        starts = self.atoms.group_starts
        return Problem(
            np.ascontiguousarray(self._atom_bits[:, words]),
            np.ascontiguousarray(self._class_bits[:, words]),
            starts,
            np.repeat(np.arange(len(starts) - 1), np.diff(starts)),
            self._is_threshold,
            self._has_gaps,
            self.style.m_of_n,
            self.style.most_per_rule,
        )

    def with_classes(self, classes: Bits) -> Self:
        """Return a copy in which these are the rows of each class."""
        changed = copy(self)
        changed._class_bits = classes
        return changed

    def sum_settings(self, start: int, rows: int, rate: float | None) -> SumSettings | None:
        """Return what sums need on the same rows as `problem`, or None if `rate` is None."""
        if rate is None:
            return None
        firsts = [self.atoms.tests[first] for first in self.atoms.group_starts[:-1]]
        groups = {test.feature: at for at, test in enumerate(firsts) if isinstance(test, Compare)}
        names = [self.atoms.features[at].name for at in self._numbers]
        return SumSettings(
            np.ascontiguousarray(self._columns[:, start : start + rows]),
            np.array([groups.get(name, -1) for name in names], np.int64),
            np.zeros(1, CLAUSE_DTYPE),
            rate,
        )

    def decode(self, found: RuleList) -> Rules:
        """Return a list that the search found as rules, in the user's own names and units."""
        *rules, (_, default) = [
            (
                all_of(self._condition(clause) for clause in found.clauses[rule] if clause["size"]),
                self.target.classes[found.labels[rule]],
            )
            for rule in range(found.length[0])
        ]
        return Rules.from_list(
            self.atoms.features, self.target, rules, default, concepts=self.atoms.concepts
        )

    def _condition(self, clause: ClauseRecord) -> Condition:
        """Decode one clause. The weights of a sum are scaled back from standardised numbers."""
        items = clause["items"][: clause["size"]].tolist()
        if clause["required"] != SUM:
            literals = [self.atoms.literal(i >> 1, negated=bool(i & 1)) for i in sorted(items)]
            return at_least(int(clause["required"]), literals)
        terms, bound = [], -float(clause["bias"])
        for item, weight in zip(items, clause["weights"].tolist(), strict=False):
            if item < 0:
                weight /= self._deviations[~item]
                bound += weight * self._means[~item]
                terms.append(Term(weight, self.atoms.features[self._numbers[~item]].name))
            else:
                terms.append(Term(weight, self.atoms.summand(item)))
        return Compare(tuple(terms), ">", bound)


def _varies(column: Matrix) -> bool:
    """Return whether the column has a finite standard deviation above 0."""
    present = column[~np.isnan(column)]
    with np.errstate(over="ignore"):
        return len(present) > 1 and present.min() < present.max() and 0 < present.std() < np.inf
