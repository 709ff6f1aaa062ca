"""Counts the conditions of a list, and judges how hard it is to read."""

from ....core.compiled import inner_kernel
from .state import MOST_CLAUSES, SUM, ClauseRecord, Problem, RuleList

FORBIDDEN = -1
_EASY_ITEMS = 3  # an m-of-n test of this many items reads as easily as `and` and `or`


@inner_kernel
def measure_list(problem: Problem, rules: RuleList) -> tuple[int, int]:
    """Return the list's conditions, and the items by which its m-of-n tests pass an easy length.

    The second is FORBIDDEN if a rule has a form that the problem does not allow.
    """
    conditions = hard_items = 0
    is_allowed = True
    for rule in range(rules.length[0]):
        before = conditions
        for slot in range(MOST_CLAUSES):
            clause = rules.clauses[rule, slot]
            conditions += _clause_conditions(problem, clause)
            if 1 < clause.required < clause.size:
                hard_items += max(0, clause.size - _EASY_ITEMS)
                is_allowed &= problem.allows_m_of_n
        is_allowed &= conditions - before <= problem.most_per_rule
    return conditions, hard_items if is_allowed else FORBIDDEN


@inner_kernel
def _clause_conditions(problem: Problem, clause: ClauseRecord) -> int:
    conditions: int = clause.size
    if clause.required != SUM:
        for item in range(clause.size):
            literal = clause.items[item]
            conditions += literal & 1 & problem.has_gaps[literal >> 1]
    return conditions
