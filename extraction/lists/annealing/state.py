"""Holds a rule list, and the rows that it is fitted to, as flat arrays for compiled code.

A rule is a conjunction of clauses. A clause is either m-of-n over literals, which covers single
tests (1 of 1) and sets of categories (1 of n), or a weighted sum. A literal is twice the number of
an atom, plus 1 if it is negated. A sum's item is an atom, or `~column` for a number's own value.
"""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ....core.arrays import Integers, Mask
from ....core.compiled import inner_kernel
from ...bitsets import Bits
from .primitives import ALL_BITS, copy_bits, fill, random_below

MOST_CLAUSES = 8
MOST_ITEMS = 12
NO_SLOT = -1
SUM = 0  # the value of `required` that marks a clause as a sum

CLAUSE_DTYPE = np.dtype(
    [
        ("size", np.int64),  # the number of items, which is 0 in a free slot
        ("required", np.int64),  # the m of m-of-n
        ("bias", np.float64),
        ("items", np.int32, (MOST_ITEMS,)),
        ("weights", np.float32, (MOST_ITEMS,)),
    ]
)
ClauseRecord = Any  # one element of an array of CLAUSE_DTYPE
Clauses = npt.NDArray[np.void]
Floats = npt.NDArray[np.float32]

# Inner kernels cannot allocate, so they work in these lines of a two-dimensional `scratch` array.
CORRECT, CLAUSE_ROWS, RULE_GAIN, RULE_LOSS, CLAUSE_GAIN, CLAUSE_LOSS, DECIDED, HARMED = range(8)
HOLDS = 8  # the first of one line for each clause of a rule
AT_LEAST = HOLDS + MOST_CLAUSES  # the first of one line for each count from 0 to MOST_ITEMS
SCRATCH_LINES = AT_LEAST + MOST_ITEMS + 1


class Problem(NamedTuple):
    """Holds the rows to fit as bitsets. They are in random order, and fill whole words."""

    atoms: Bits  # for each atom, the rows that pass it
    classes: Bits  # for each class, the rows that the model gives it
    group_starts: Integers  # as in `Atoms`
    group_of: Integers  # for each atom, its group
    is_threshold: Mask  # for each atom, whether it compares a number
    has_gaps: Mask  # for each atom, whether its negation needs "or is missing", a second condition
    allows_m_of_n: bool
    most_per_rule: int  # conditions


class SumSettings(NamedTuple):
    """Holds what only weighted sums need.

    A search without sums passes None in its place, and numba then compiles none of their code.
    """

    columns: Floats  # for each number, its standardised values
    column_groups: Integers  # for each number, the group of its thresholds
    backup: Clauses  # room for one clause, to restore it if its sum is rejected
    rate: float  # the probability that an edit of an m-of-n clause tries a sum


class RuleList(NamedTuple):
    """Holds `length[0]` rules, and room for more. The last is the default, with no clauses."""

    clauses: Clauses  # for each rule, MOST_CLAUSES slots
    labels: Integers  # for each rule, its class
    fires: Bits  # for each rule, the rows that pass it, whatever stands before it
    length: Integers


class Controls(NamedTuple):
    """Holds the two values that steer a step. Both are measured in misclassified rows."""

    temperature: float  # how much worse an accepted step may typically be
    penalty: float  # the cost of one condition


@inner_kernel
def copy_clause(target: ClauseRecord, source: ClauseRecord) -> None:
    """Copy a clause by its fields, since assigning a record compiles to one move for each byte."""
    target.size, target.required, target.bias = source.size, source.required, source.bias
    for item in range(source.size):
        target.items[item] = source.items[item]
        target.weights[item] = source.weights[item]


@inner_kernel
def remove_item(clause: ClauseRecord, item: int) -> None:
    """Remove an item from a clause, and move the last one into its place."""
    clause.size -= 1
    clause.items[item] = clause.items[clause.size]
    clause.weights[item] = clause.weights[clause.size]


@inner_kernel
def free_slot(clauses: Clauses) -> int:
    """Return the first of a rule's slots that holds no clause, or NO_SLOT."""
    for slot in range(MOST_CLAUSES):
        if not clauses[slot].size:
            return slot
    return NO_SLOT


@inner_kernel
def random_used_slot(clauses: Clauses, rng: np.random.Generator) -> int:
    """Draw the slot of one of a rule's clauses, weighted by size. Return 0 if the rule has none."""
    items = 0
    for slot in range(MOST_CLAUSES):
        items += clauses[slot].size
    item = random_below(items, rng)
    for slot in range(MOST_CLAUSES):
        item -= clauses[slot].size
        if item < 0:
            return slot
    return 0


@inner_kernel
def copy_rule(target: RuleList, to: int, source: RuleList, rule: int) -> None:
    """Overwrite the rule at `to` in `target` with the rule at `rule` in `source`."""
    for slot in range(MOST_CLAUSES):
        copy_clause(target.clauses[to, slot], source.clauses[rule, slot])
    target.labels[to] = source.labels[rule]
    copy_bits(target.fires[to], source.fires[rule])


@inner_kernel
def copy_list(target: RuleList, source: RuleList) -> None:
    target.length[0] = source.length[0]
    for rule in range(source.length[0]):
        copy_rule(target, rule, source, rule)


@inner_kernel
def insert_rule(rules: RuleList, at: int) -> None:
    """Insert a rule with no clauses at `at`. The caller sets its label."""
    for rule in range(rules.length[0], at, -1):
        copy_rule(rules, rule, rules, rule - 1)
    rules.length[0] += 1
    for slot in range(MOST_CLAUSES):
        rules.clauses[at, slot].size = 0
    fill(rules.fires[at], ALL_BITS)


@inner_kernel
def remove_rule(rules: RuleList, at: int) -> None:
    rules.length[0] -= 1
    for rule in range(at, rules.length[0]):
        copy_rule(rules, rule, rules, rule + 1)
