"""Pulls a search towards what most of its chains agree on, so that seeds give like rules.

Where short rules cannot match a model, many different lists are equally faithful, and chance picks
one. The vote of several such lists depends far less on chance than any one of them does.
"""

from collections.abc import Sequence

import numpy as np

from ...bitsets import WORD, Bits, pack, sizes, unpack
from .state import RuleList

_CLEAR_MAJORITY = 0.7


def consensus_classes(classes: Bits, lists: Sequence[RuleList]) -> Bits:
    """Return the rows of each class, where a clear majority of the lists overrules the model.

    The lists' `fires` must be those of the same rows as `classes`.
    """
    rows = classes.shape[1] * WORD
    votes = np.zeros((len(classes), rows), np.uint8)
    for rules in lists:
        votes += unpack(_rows_by_class(rules, len(classes)), rows)
    majorities = pack(votes >= _CLEAR_MAJORITY * len(lists))
    overruled = classes & ~majorities & np.bitwise_or.reduce(majorities)
    # The rows of a class that the lists mostly miss stay as they are, or it would be lost for good.
    changed = np.bitwise_or.reduce(overruled[2 * sizes(overruled) < sizes(classes)], initial=0)
    return np.asarray(majorities & changed | classes & ~changed)


def _rows_by_class(rules: RuleList, classes: int) -> Bits:
    """Return the rows to which a list gives each class."""
    given = np.zeros((classes, rules.fires.shape[1]), np.uint64)
    undecided = ~given[0]
    for rule in range(rules.length[0]):
        given[rules.labels[rule]] |= rules.fires[rule] & undecided
        undecided &= ~rules.fires[rule]
    return given
