"""Evaluates clauses, rules and whole lists on the rows of a problem, 64 rows at a time."""

import numpy as np

from ....core.compiled import allocating_inner_kernel, inner_kernel
from ...bitsets import WORD, Bits
from .primitives import ALL_BITS, NO_BITS, ONE, copy_bits, fill, intersect, popcount
from .state import (
    AT_LEAST,
    CLAUSE_ROWS,
    CORRECT,
    MOST_CLAUSES,
    SUM,
    ClauseRecord,
    Floats,
    RuleList,
    SumSettings,
)


@inner_kernel
def count_literals(
    atoms: Bits, clause: ClauseRecord, skipped: int, most: int, scratch: Bits
) -> None:
    """Set `scratch[AT_LEAST + k]` to the rows where at least k literals hold, for k up to `most`.

    The item at `skipped` is left out.
    """
    for count in range(most + 1):
        fill(scratch[AT_LEAST + count], NO_BITS if count else ALL_BITS)
    for item in range(clause.size):
        if item != skipped:
            literal = clause.items[item]
            atom, flip = atoms[literal >> 1], ALL_BITS if literal & 1 else NO_BITS
            for count in range(min(most, item + 1), 0, -1):
                upper, lower = scratch[AT_LEAST + count], scratch[AT_LEAST + count - 1]
                for word in range(len(atom)):
                    upper[word] |= lower[word] & (atom[word] ^ flip)


@inner_kernel
def find_sum_scores(atoms: Bits, columns: Floats, clause: ClauseRecord, scores: Floats) -> None:
    """Set `scores` to the value of a sum in each row. A missing number makes it NaN."""
    for row in range(len(scores)):
        scores[row] = clause.bias
    for item in range(clause.size):
        source, weight = clause.items[item], clause.weights[item]
        if source < 0:
            column = columns[~source]
            for row in range(len(scores)):
                scores[row] += weight * column[row]
        else:
            atom = atoms[source]
            for word in range(len(atom)):
                bits, block = atom[word], scores[word * WORD :]
                for bit in range(WORD):
                    block[bit] += weight if bits >> np.uint64(bit) & ONE else np.float32(0)


@allocating_inner_kernel
def find_sum_rows(atoms: Bits, columns: Floats, clause: ClauseRecord, rows: Bits) -> None:
    """Set `rows` to those where a sum holds, which is where its score is above 0."""
    scores = np.empty(len(rows) * WORD, np.float32)
    find_sum_scores(atoms, columns, clause, scores)
    for word in range(len(rows)):
        bits, block = NO_BITS, scores[word * WORD :]
        for bit in range(WORD):
            bits |= np.uint64(block[bit] > 0) << np.uint64(bit)
        rows[word] = bits


@inner_kernel
def find_clause_rows(
    atoms: Bits, sums: SumSettings | None, clause: ClauseRecord, rows: Bits, scratch: Bits
) -> None:
    """Set `rows` to those where the clause holds."""
    if sums is not None and clause.required == SUM:
        find_sum_rows(atoms, sums.columns, clause, rows)
    else:
        count_literals(atoms, clause, clause.size, clause.required, scratch)
        copy_bits(rows, scratch[AT_LEAST + clause.required])


@inner_kernel
def update_fires(
    atoms: Bits, sums: SumSettings | None, rules: RuleList, first: int, scratch: Bits
) -> None:
    """Compute `rules.fires` from the clauses, for the rules from `first` on."""
    clause_rows = scratch[CLAUSE_ROWS]
    for rule in range(first, rules.length[0]):
        fires = rules.fires[rule]
        fill(fires, ALL_BITS)
        for slot in range(MOST_CLAUSES):
            clause = rules.clauses[rule, slot]
            if clause.size:
                find_clause_rows(atoms, sums, clause, clause_rows, scratch)
                intersect(fires, clause_rows)


@inner_kernel
def find_correct_rows(classes: Bits, rules: RuleList, first: int, correct: Bits) -> None:
    """Set `correct` to the rows that the rules from `first` on would classify correctly."""
    fill(correct, NO_BITS)
    for rule in range(rules.length[0] - 1, first - 1, -1):
        fires, of_class = rules.fires[rule], classes[rules.labels[rule]]
        for word in range(len(correct)):
            correct[word] = (fires[word] & of_class[word]) | (~fires[word] & correct[word])


@inner_kernel
def count_errors(classes: Bits, rules: RuleList, scratch: Bits) -> int:
    correct, errors = scratch[CORRECT], 0
    find_correct_rows(classes, rules, 0, correct)
    for word in range(len(correct)):
        errors += popcount(~correct[word])
    return errors
