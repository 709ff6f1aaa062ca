"""Draws rules as a diagram."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from ...core.diagrams import FILLS, Diagram
from ..nodes import Leaf, Split, leaves_of
from ..outcomes import Outcome
from ..printer import print_condition, score_entries, show_outcome, signed
from ..ruleset import RuleSet
from ..spelling import spell_name

_WIDTH = 36
_NO_ANSWER_FILL = "#e5e7eb"


def to_diagram(rules: RuleSet, *, numbered: bool = False) -> Diagram:
    """Return a diagram with a box for each test and a coloured box for each outcome."""
    diagram = _of_nodes(rules, range(len(rules.nodes)), numbered=numbered)
    for at, (name, condition) in enumerate(rules.used_concepts.items()):
        lines = [f"let {spell_name(name)} =", *_wrapped(print_condition(condition))]
        diagram.node(f"concept{at}", lines, shape="note")
    for at, score in enumerate(rules.scores):
        entries = (f"{test} then {p}" if test else p for test, p in score_entries(score))
        lines = [f"{spell_name(score.name)} = {signed(score.base)}", *entries]
        diagram.node(f"score{at}", lines, shape="note")
    return diagram


def part_diagram(rules: RuleSet, tests: Sequence[int], captions: Mapping[int, str]) -> Diagram:
    """Return a diagram of some tests and their outcomes. Other tests appear by their captions."""
    splits = (node for at in tests if isinstance(node := rules.nodes[at], Split))
    children = {at for node in splits for at in (node.then, node.otherwise)}.difference(tests)
    leaves = {at for at in children if isinstance(rules.nodes[at], Leaf)}
    diagram = _of_nodes(rules, sorted([*tests, *leaves]), numbered=True)
    for at in sorted(children - leaves):
        diagram.node(f"n{at}", captions[at], shape="box", style="dashed")
    return diagram


def _of_nodes(rules: RuleSet, shown: Iterable[int], *, numbered: bool) -> Diagram:
    diagram, numbers = Diagram(), {at: n for n, at in enumerate(leaves_of(rules.nodes), 1)}
    for at in shown:
        if isinstance(node := rules.nodes[at], Leaf):
            fill, text = fill_of(rules, node.label), show_outcome(node.label)
            lines = _wrapped(text) if rules.target.is_number else [text]
            lines = [f"Rule {numbers[at]}", *lines] if numbered else lines
            diagram.node(f"n{at}", lines, shape="box", style="rounded,filled", fillcolor=fill)
            continue
        diagram.node(f"n{at}", _wrapped(print_condition(node.test)), shape="box")
        diagram.edge(f"n{at}", f"n{node.then}", " yes")
        diagram.edge(f"n{at}", f"n{node.otherwise}", " no", style="dashed")
    return diagram


def fill_of(rules: RuleSet, outcome: Outcome) -> str:
    """Return the colour of a class. All numbers have the same."""
    if outcome is None:
        return _NO_ANSWER_FILL
    return FILLS[0 if rules.target.is_number else rules.target.classes.index(outcome) % len(FILLS)]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
