"""Evaluates the formula on a node in three values, and draws what must hold for it to be true."""

from ...core.compiled import inner_kernel
from .arrays import (
    AT_LEAST,
    CHOSEN,
    FALSE,
    NONE,
    OPEN,
    TEST,
    TRUE,
    Columns,
    Gates,
    Node,
)
from .boxes import is_empty, outcome_of, restrict
from .log import LEAF, note, note_sign, note_split
from .workspace import Choices, Log

IRRELEVANT, IMPOSSIBLE = -1, -2
"""A gate's need is TRUE or FALSE, OPEN where either may serve, or IRRELEVANT."""


@inner_kernel
def propagate(columns: Columns, gates: Gates, node: Node, choices: Choices, log: Log) -> int:
    """Narrow the box and sign the inequalities that the formula forces.

    Return IMPOSSIBLE if it cannot hold, NONE if it holds wherever the signs do, and else a test or
    an inequality that it waits for. The log gets each such step as a split whose first side fails.
    """
    values, needs, is_changed = choices.gate_values, choices.gate_needs, True
    while is_changed:
        if is_empty(columns, node):
            return IMPOSSIBLE
        for gate in range(len(gates.kinds)):
            values[gate], needs[gate] = _value_of(columns, gates, node, choices, gate), IRRELEVANT
        if _of_literal(choices, gates.root) != OPEN:
            return NONE if _of_literal(choices, gates.root) == TRUE else IMPOSSIBLE
        needs[gates.root >> 1], is_changed = TRUE ^ (gates.root & 1), False
        for gate in range(gates.root >> 1, -1, -1):
            need, argument = needs[gate], gates.arguments[gate]
            if need == IRRELEVANT:
                continue
            if gates.kinds[gate] == AT_LEAST:
                _pass_on(gates, choices, gate)
            elif need != OPEN and gates.kinds[gate] == TEST:
                column, threshold = columns.test_columns[argument], columns.thresholds[argument]
                marks = columns.marks[argument]
                note_split(log, columns, node, column, threshold, marks, need != TRUE)
                note(log, LEAF)
                restrict(columns, node, column, threshold, marks, need == TRUE)
                is_changed = True
            elif need != OPEN:
                note_sign(log, argument, need != TRUE)
                note(log, LEAF)
                node.inequality_signs[argument] = CHOSEN if need == TRUE else -CHOSEN
                is_changed = True
    gate = gates.root >> 1
    while gates.kinds[gate] == AT_LEAST:
        at = gates.child_starts[gate]
        while values[gates.children[at] >> 1] != OPEN:
            at += 1
        gate = gates.children[at] >> 1
    return int(gate)


@inner_kernel
def _of_literal(choices: Choices, literal: int) -> int:
    value = choices.gate_values[literal >> 1]
    return int(value if value == OPEN else value ^ (literal & 1))


@inner_kernel
def _counts(gates: Gates, choices: Choices, gate: int) -> tuple[int, int]:
    """Return how many of a gate's children hold, and how many may."""
    holding = possible = 0
    for at in range(gates.child_starts[gate], gates.child_starts[gate + 1]):
        value = _of_literal(choices, gates.children[at])
        holding, possible = holding + (value == TRUE), possible + (value != FALSE)
    return holding, possible


@inner_kernel
def _value_of(columns: Columns, gates: Gates, node: Node, choices: Choices, gate: int) -> int:
    argument = gates.arguments[gate]
    if gates.kinds[gate] == TEST:
        return outcome_of(columns, node, argument)
    if gates.kinds[gate] == AT_LEAST:
        holding, possible = _counts(gates, choices, gate)
        return TRUE if holding >= argument else OPEN if possible >= argument else FALSE
    sign = node.inequality_signs[argument]
    return TRUE if sign > 0 else FALSE if sign < 0 else OPEN


@inner_kernel
def _pass_on(gates: Gates, choices: Choices, gate: int) -> None:
    """Give a gate's need to its open children if none can be spared, and else mark them OPEN.

    Of two opposite needs the first stays, and the next evaluation shows the conflict.
    """
    holding, possible = _counts(gates, choices, gate)
    need, least = choices.gate_needs[gate], gates.arguments[gate]
    is_forced = (need == TRUE and possible == least) or (need == FALSE and holding == least - 1)
    for at in range(gates.child_starts[gate], gates.child_starts[gate + 1]):
        child, is_negated = gates.children[at] >> 1, gates.children[at] & 1
        is_free = choices.gate_needs[child] == IRRELEVANT or choices.gate_needs[child] == OPEN
        if choices.gate_values[child] == OPEN and is_free:
            choices.gate_needs[child] = need ^ is_negated if is_forced else OPEN
