"""Revises the clauses of one rule, while the rest of the list stays fixed."""

import numpy as np

from ....core.compiled import inner_kernel
from ...bitsets import Bits
from .evaluate import find_clause_rows, find_correct_rows
from .literals import revise_literal
from .primitives import ALL_BITS, NO_BITS, copy_bits, count_common, fill, intersect, random_below
from .state import (
    CLAUSE_GAIN,
    CLAUSE_LOSS,
    CORRECT,
    HOLDS,
    MOST_CLAUSES,
    NO_SLOT,
    RULE_GAIN,
    RULE_LOSS,
    SUM,
    Clauses,
    Controls,
    Problem,
    RuleList,
    SumSettings,
    free_slot,
    random_used_slot,
)
from .sums import revise_sum

_EDITS = 3


@inner_kernel
def revise_rule(
    problem: Problem,
    sums: SumSettings | None,
    rules: RuleList,
    rule: int,
    growth: int,
    controls: Controls,
    rng: np.random.Generator,
    scratch: Bits,
) -> None:
    """Give a rule up to `growth` more clauses, edit a few of its clauses, and update its rows.

    Throughout, `scratch[HOLDS + slot]` holds the rows that pass the clause in each used slot.
    """
    atoms, clauses = problem.atoms, rules.clauses[rule]
    _find_rule_gain_and_loss(problem.classes, rules, rule, scratch)
    for slot in range(MOST_CLAUSES):
        if clauses[slot].size:
            find_clause_rows(atoms, sums, clauses[slot], scratch[HOLDS + slot], scratch)
    for to_grow in range(growth, -_EDITS - growth, -1):
        slot = free_slot(clauses) if to_grow > 0 or rng.random() < 0.2 else NO_SLOT
        if slot == NO_SLOT:
            slot = random_used_slot(clauses, rng)
        clause, holds = clauses[slot], scratch[HOLDS + slot]
        _find_clause_gain_and_loss(clauses, slot, to_grow, scratch)
        if sums is not None:
            is_sum = clause.size > 0 and clause.required == SUM
            if rng.random() < (0.5 if is_sum else sums.rate):
                if not clause.size:
                    fill(holds, ALL_BITS)
                revise_sum(problem, sums, clause, holds, controls, rng, scratch)
                continue
            if is_sum and rng.random() < 0.95:
                continue
            if is_sum:
                clause.size = 0
        item = clause.size if rng.random() < 0.3 else random_below(clause.size, rng)
        revise_literal(problem, clause, item, controls, rng, scratch)
        if clause.size:
            find_clause_rows(atoms, sums, clause, holds, scratch)
    fires = rules.fires[rule]
    fill(fires, ALL_BITS)
    _intersect_clauses(fires, clauses, NO_SLOT, scratch)
    if not clauses[random_used_slot(clauses, rng)].size:
        rules.length[0] = rule + 1  # a rule with no clauses is the default


@inner_kernel
def _find_rule_gain_and_loss(classes: Bits, rules: RuleList, rule: int, scratch: Bits) -> None:
    """Find which of the rows that reach a rule it would make correct by firing, and which wrong."""
    gain, loss, correct_later = scratch[RULE_GAIN], scratch[RULE_LOSS], scratch[CORRECT]
    find_correct_rows(classes, rules, rule + 1, correct_later)
    of_class = classes[rules.labels[rule]]
    for word in range(len(gain)):
        gain[word] = of_class[word] & ~correct_later[word]
        loss[word] = correct_later[word] & ~of_class[word]
    for earlier in range(rule):
        fires = rules.fires[earlier]
        for word in range(len(gain)):
            gain[word] &= ~fires[word]
            loss[word] &= ~fires[word]


@inner_kernel
def _find_clause_gain_and_loss(clauses: Clauses, slot: int, to_grow: int, scratch: Bits) -> None:
    """Narrow the rule's gain and loss to the rows that pass all its clauses but the one at `slot`.

    If more clauses are to come (`to_grow` counts this one too), they can still exclude rows, so a
    share of the loss is dropped.
    """
    gain, loss = scratch[CLAUSE_GAIN], scratch[CLAUSE_LOSS]
    copy_bits(gain, scratch[RULE_GAIN])
    copy_bits(loss, scratch[RULE_LOSS])
    _intersect_clauses(gain, clauses, slot, scratch)
    _intersect_clauses(loss, clauses, slot, scratch)
    if to_grow > 1:
        ratio = (count_common(gain, gain) + 1) / (count_common(loss, loss) + 1)
        if ratio < 1:
            for word in range(int(ratio ** (1 - 1 / to_grow) * len(loss)) + 1, len(loss)):
                loss[word] = NO_BITS


@inner_kernel
def _intersect_clauses(rows: Bits, clauses: Clauses, skipped: int, scratch: Bits) -> None:
    """Keep only the rows that pass every clause but the one at `skipped`."""
    for slot in range(MOST_CLAUSES):
        if slot != skipped and clauses[slot].size:
            intersect(rows, scratch[HOLDS + slot])
