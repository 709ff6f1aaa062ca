"""A rule list as flat arrays, and the rows that it is fitted to.

A rule is a conjunction of clauses. A clause is either m-of-n over literals, which covers single
tests (1 of 1) and sets of categories (1 of n), or a weighted sum. A literal is twice the number of
an atom, plus 1 if it is negated. A sum's item is an atom, or `~column` for a number's own value.
"""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.compiled import kernel
from ..bitsets import WORD, Bits
from .basics import ALL, NONE, ONE, assign, fill, intersect, new_bits, popcount

MOST_CLAUSES = 8
MOST_ITEMS = 12
SUM = 0  # the `need` of a clause that is a sum

CLAUSE = np.dtype(
    [
        ("size", np.int64),  # 0 for a free slot
        ("need", np.int64),
        ("bias", np.float64),
        ("items", np.int32, (MOST_ITEMS,)),
        ("weights", np.float32, (MOST_ITEMS,)),
    ]
)
Clause = Any  # one CLAUSE record
Clauses = npt.NDArray[np.void]
Scores = npt.NDArray[np.float32]


class Problem(NamedTuple):
    """The rows, in random order and a whole number of words."""

    atoms: Bits
    classes: Bits
    group_starts: npt.NDArray[np.int64]
    group_of: npt.NDArray[np.int64]
    is_threshold: npt.NDArray[np.bool_]
    columns: Scores  # the numbers, standardised
    column_groups: npt.NDArray[np.int64]  # the group of each one's thresholds


class RuleList(NamedTuple):
    """The first `length[0]` rules count. The last of them has no clauses, and is the default."""

    clauses: Clauses
    labels: npt.NDArray[np.int64]
    fires: Bits  # the rows that pass each rule, whatever stands before it
    length: npt.NDArray[np.int64]


class Heat(NamedTuple):
    """Both in rows: how much worse a step may typically be, and what a condition must earn."""

    temperature: float
    price: float


@kernel
def count_ladder(atoms: Bits, clause: Clause, skipped: int, top: int) -> Bits:
    """Row k holds the rows where at least k literals hold, leaving out item `skipped`."""
    ladder = np.empty((top + 1, atoms.shape[1]), np.uint64)
    for step in range(top + 1):
        fill(ladder[step], NONE if step else ALL)
    for item in range(clause.size):
        if item != skipped:
            atom, flip = atoms[clause.items[item] >> 1], ALL if clause.items[item] & 1 else NONE
            for step in range(min(top, item + 1), 0, -1):
                upper, lower = ladder[step], ladder[step - 1]
                for word in range(len(atom)):
                    upper[word] |= lower[word] & (atom[word] ^ flip)
    return ladder


@kernel
def sum_scores(problem: Problem, clause: Clause) -> Scores:
    """A sum holds where its score is above 0. A missing number makes the score NaN."""
    scores = np.empty(problem.atoms.shape[1] * WORD, np.float32)
    for row in range(len(scores)):
        scores[row] = clause.bias
    for item in range(clause.size):
        source, weight = clause.items[item], clause.weights[item]
        if source < 0:
            column = problem.columns[~source]
            for row in range(len(scores)):
                scores[row] += weight * column[row]
        else:
            atom = problem.atoms[source]
            for word in range(len(atom)):
                bits, block = atom[word], scores[word * WORD :]
                for bit in range(WORD):
                    block[bit] += weight if bits >> np.uint64(bit) & ONE else np.float32(0)
    return scores


@kernel
def clause_rows(problem: Problem, clause: Clause) -> Bits:
    if clause.need != SUM:
        return count_ladder(problem.atoms, clause, clause.size, clause.need)[clause.need]  # type: ignore[no-any-return]
    scores, rows = sum_scores(problem, clause), new_bits(problem.atoms.shape[1])
    for word in range(len(rows)):
        bits, block = NONE, scores[word * WORD :]
        for bit in range(WORD):
            bits |= np.uint64(block[bit] > 0) << np.uint64(bit)
        rows[word] = bits
    return rows


@kernel
def refresh(problem: Problem, rules: RuleList, first: int) -> None:
    """Work out `fires` from the clauses, for the rules from `first` on."""
    for rule in range(first, rules.length[0]):
        fill(rules.fires[rule], ALL)
        for slot in range(MOST_CLAUSES):
            if rules.clauses[rule, slot].size:
                intersect(rules.fires[rule], clause_rows(problem, rules.clauses[rule, slot]))


@kernel
def correct_rows(problem: Problem, rules: RuleList, first: int) -> Bits:
    """The rows that the rules from `first` on would get right."""
    correct = new_bits(problem.atoms.shape[1])
    fill(correct, NONE)
    for rule in range(rules.length[0] - 1, first - 1, -1):
        fires, wanted = rules.fires[rule], problem.classes[rules.labels[rule]]
        for word in range(len(correct)):
            correct[word] = (fires[word] & wanted[word]) | (~fires[word] & correct[word])
    return correct


@kernel
def errors_of(problem: Problem, rules: RuleList) -> int:
    correct, errors = correct_rows(problem, rules, 0), 0
    for word in range(len(correct)):
        errors += popcount(~correct[word])
    return errors


@kernel
def cost_of(rules: RuleList) -> int:
    cost = 0
    for rule in range(rules.length[0]):
        for slot in range(MOST_CLAUSES):
            cost += rules.clauses[rule, slot].size
    return cost


@kernel
def copy_rule(target: RuleList, to: int, source: RuleList, rule: int) -> None:
    for slot in range(MOST_CLAUSES):
        target.clauses[to, slot] = source.clauses[rule, slot]
    target.labels[to] = source.labels[rule]
    assign(target.fires[to], source.fires[rule])


@kernel
def copy_list(target: RuleList, source: RuleList) -> None:
    target.length[0] = source.length[0]
    for rule in range(source.length[0]):
        copy_rule(target, rule, source, rule)


@kernel
def insert_rule(rules: RuleList, at: int) -> None:
    """Make room at `at`, which then holds a rule with no clauses."""
    for rule in range(rules.length[0], at, -1):
        copy_rule(rules, rule, rules, rule - 1)
    rules.length[0] += 1
    clear_rule(rules, at)


@kernel
def clear_rule(rules: RuleList, at: int) -> None:
    for slot in range(MOST_CLAUSES):
        rules.clauses[at, slot].size = 0
    fill(rules.fires[at], ALL)


@kernel
def remove_rule(rules: RuleList, at: int) -> None:
    rules.length[0] -= 1
    for rule in range(at, rules.length[0]):
        copy_rule(rules, rule, rules, rule + 1)


@kernel
def remove_item(clause: Clause, item: int) -> None:
    clause.size -= 1
    clause.items[item] = clause.items[clause.size]
    clause.weights[item] = clause.weights[clause.size]
