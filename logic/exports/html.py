"""Shows rules in a notebook: a list as a table, and a small tree as a diagram."""

from collections.abc import Mapping
from typing import TypeVar

from markupsafe import Markup

from ...core.templates import render
from ..features import Label
from ..nodes import Leaf, Split, nesting
from ..printer import Place, RulePrinter, print_condition, score_entries, show_outcome, signed
from ..ruleset import RuleSet
from ..spelling import spell_name
from .diagram import fill_of, part_diagram, to_diagram

Note = TypeVar("Note")
_MOST_RULES = 60
_MOST_CONDITIONS_DRAWN = 600
_TESTS_OF_A_PAGE = 5


def to_html(rules: RuleSet, notes: Mapping[Place, str] | None = None, summary: str = "") -> Markup:
    """Return the rules as HTML. `notes` has remarks for its rows."""
    leaves = [(at, node.label) for at, node in enumerate(rules.nodes) if isinstance(node, Leaf)]
    printer, picture = RulePrinter(rules), tree_picture(rules)
    shown = [] if picture and not notes else leaves[:_MOST_RULES]
    return render(
        __file__,
        "rules.html.jinja",
        picture=picture,
        concepts=concept_lines(rules),
        scores=score_tables(rules, notes or {}),
        rows=[
            (
                printer.condition(at),
                show_outcome(label),
                fill_of(rules, label),
                (notes or {}).get(at, ""),
            )
            for at, label in shown
        ],
        more=len(leaves) - len(shown) if shown else 0,
        summary=summary,
    )


def tree_picture(rules: RuleSet) -> Markup | None:
    """Return a tree as SVG. Return None for a list, and for a tree that cannot be drawn."""
    if nesting(rules.nodes) == 1 or rules.conditions > _MOST_CONDITIONS_DRAWN:
        return None
    return to_diagram(rules, numbered=True).picture()


def tree_pages(rules: RuleSet) -> list[Markup]:
    """Return a large tree as several pictures, each of which is legible on a page, or else none."""
    roots, parts = [0], []
    for root in roots:  # which grows
        shown, ends = list[int](), [root]
        while ends and len(shown) < _TESTS_OF_A_PAGE:
            if isinstance(node := rules.nodes[at := ends.pop(0)], Split):
                shown.append(at)
                ends += [
                    child for child in (node.then, node.otherwise) if child not in (*shown, *ends)
                ]
        roots += [at for at in ends if isinstance(rules.nodes[at], Split) and at not in roots]
        parts.append(shown)
    captions = {at: f"See part {number}" for number, at in enumerate(roots, 1)}
    pictures = (part_diagram(rules, shown, captions).picture() for shown in parts)
    return list(filter(None, pictures)) if len(parts) > 1 else []


def concept_lines(rules: RuleSet) -> list[str]:
    """Return the `let` line of each concept in use."""
    return [f"let {spell_name(n)} = {print_condition(c)}" for n, c in rules.used_concepts.items()]


def score_tables(
    rules: RuleSet, notes: Mapping[Place, Note]
) -> list[tuple[str, list[tuple[str, str, Note | None]]]]:
    """Return each score's name, with the test, the points and any note of each of its entries."""
    tables = []
    for score in rules.scores:
        rows: list[tuple[str, str, Note | None]] = [
            (test, points, notes.get((score.name, at)))
            for at, (test, points) in enumerate(score_entries(score))
        ]
        start = [("every row", signed(score.base), None)] if score.base or not rows else []
        tables.append((spell_name(score.name), [*start, *rows]))
    return tables


def class_fills(rules: RuleSet) -> dict[Label, str]:
    """Return the colour of each class."""
    return {label: fill_of(rules, label) for label in rules.target.classes}
