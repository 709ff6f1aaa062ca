"""Changes the structure of a rule list at random: adds, moves, removes or rewrites a rule."""

import numpy as np

from ....core.compiled import inner_kernel
from ...bitsets import WORD, Bits
from .evaluate import find_correct_rows
from .literals import has_related_literal
from .primitives import ONE, random_below
from .state import (
    CORRECT,
    MOST_ITEMS,
    NO_SLOT,
    SUM,
    ClauseRecord,
    Clauses,
    Problem,
    RuleList,
    copy_clause,
    copy_rule,
    free_slot,
    insert_rule,
    random_used_slot,
    remove_item,
    remove_rule,
)

NO_REVISION = -1


@inner_kernel
def make_random_move(
    problem: Problem, rules: RuleList, before: RuleList, rng: np.random.Generator, scratch: Bits
) -> tuple[int, int]:
    """Change `rules`, which start as a copy of `before`.

    Return the position of the rule to revise next, and how many clauses it may gain. If that is
    NO_REVISION, then the move is complete but for `fires`, which is stale from that position on.
    """
    count, draw = rules.length[0] - 1, rng.random()
    rule, at = random_below(count, rng), random_below(count + 1, rng)
    if count == 0 or draw < 0.15:  # add a rule, perhaps in the place of another
        if count and draw < 0.05:
            remove_rule(rules, rule)
            at = random_below(count, rng)
        label = _random_missed_class(problem.classes, rules, rng, scratch)
        insert_rule(rules, at)
        rules.labels[at] = label
        return at, 1 + random_below(3, rng)
    if draw < 0.3:  # copy a rule to another place, or move it there
        if draw >= 0.2:
            at = random_below(count, rng)
            remove_rule(rules, rule)
        insert_rule(rules, at)
        copy_rule(rules, at, before, rule)
        if draw < 0.175:  # make the copy an exception to the rule
            rules.labels[at] = _random_missed_class(problem.classes, before, rng, scratch)
            return at, 1
        return at, 0
    if draw < 0.35:  # remove a rule, and let another one take over its rows
        remove_rule(rules, rule)
        if draw < 0.32:
            rules.labels[count - 1] = before.labels[rule]
        return random_below(count - 1, rng), 0
    if draw < 0.4:
        _invert_last_rule(rules, rng)
        return count - 1, NO_REVISION
    if draw < 0.45:
        _merge_or_split_clauses(problem, rules.clauses[rule], rng)
    return rule, 0


@inner_kernel
def _random_missed_class(
    classes: Bits, rules: RuleList, rng: np.random.Generator, scratch: Bits
) -> int:
    """Return the class of a random misclassified row, or any class if 32 draws find no such row."""
    correct = scratch[CORRECT]
    find_correct_rows(classes, rules, 0, correct)
    for _ in range(32):
        word, bit = random_below(len(correct), rng), ONE << np.uint64(random_below(WORD, rng))
        if not correct[word] & bit:
            for label in range(len(classes)):
                if classes[label, word] & bit:
                    return label
    return random_below(len(classes), rng)


@inner_kernel
def _invert_last_rule(rules: RuleList, rng: np.random.Generator) -> None:
    """Rewrite `if A and B then x else y` as `if not A then y, if B then x else y`."""
    last = rules.length[0] - 2
    slot = random_used_slot(rules.clauses[last], rng)
    insert_rule(rules, last)
    negated, remaining = rules.clauses[last, 0], rules.clauses[last + 1]
    copy_clause(negated, remaining[slot])
    _negate(negated)
    remaining[slot].size = 0
    rules.labels[last] = rules.labels[last + 2]
    if not remaining[random_used_slot(remaining, rng)].size:
        rules.length[0] -= 1  # with no B, x is the default


@inner_kernel
def _negate(clause: ClauseRecord) -> None:
    """Replace a clause with its opposite: flip the signs of a sum, or the literals of m-of-n."""
    if clause.required == SUM:
        clause.bias = -clause.bias
        for item in range(clause.size):
            clause.weights[item] = -clause.weights[item]
    else:
        clause.required = clause.size + 1 - clause.required
        for item in range(clause.size):
            clause.items[item] ^= 1


@inner_kernel
def _merge_or_split_clauses(problem: Problem, clauses: Clauses, rng: np.random.Generator) -> None:
    """Merge two random m-of-n clauses or, if one is drawn twice, split a literal off it."""
    first, second = random_used_slot(clauses, rng), random_used_slot(clauses, rng)
    target, source, free = clauses[first], clauses[second], free_slot(clauses)
    if target.required == SUM or source.required == SUM:
        return
    if first != second and target.size + source.size <= MOST_ITEMS:
        for item in range(source.size):
            literal = source.items[item]
            if has_related_literal(problem, target, literal):
                return
            # This lies past the target's size, so a return in a later round leaves no trace.
            target.items[target.size + item] = literal
        target.size += source.size
        target.required += source.required
        source.size = 0
    elif first == second and source.required > 1 and free != NO_SLOT:
        item, single = random_below(source.size, rng), clauses[free]
        single.size, single.required, single.items[0] = 1, 1, source.items[item]
        remove_item(source, item)
        source.required -= 1
