"""The exact tree of a ReLU network (EC-DT), which is read off its weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.effort import Effort
from ...core.figures import counted, percent
from ...evaluation.fidelity import measure_rules
from ...evaluation.rows import AnsweredRows
from ...logic.box import Box
from ...logic.features import Feature, Target
from ...logic.printer import print_body, print_condition
from ...logic.rules import Rules
from ...logic.ruleset import Rule
from ...logic.verdict import Verdict
from ...models.model import Model
from ...models.weights import relu_network
from ...proofs.regions.problem import TOUCHING, Problem
from ...proofs.regions.tree import Tree, grow
from ..result import Extraction
from .local_rules import busiest_leaves

_LEAVES_LISTED, _LINES_SHOWN = 10, 50


def extract_exact(
    model: Model,
    features: Sequence[Feature],
    inputs: AnsweredRows,
    most_regions: int,
    effort: Effort,
    *,
    lists_leaves: bool,
) -> Extraction:
    """Build a tree that equals the network in the features' ranges, and measure it on `inputs`.

    With `lists_leaves`, the result shows the leaves that hold the most rows.
    """
    box = Box.of(features)
    network = relu_network(model, features)
    tree = grow(Problem.of_classes(network, box), most_regions, effort)
    outcomes = Target(classes=tuple(model.target.classes[at] for at in network.classes))
    rules = replace(tree.as_rules(box, [f.name for f in features], outcomes), target=model.target)
    details: dict[str, Any] = {"regions": tree.regions}
    notes = [f"The network has {counted(tree.regions, 'linear region')} in the box."]
    excerpt: list[str] = []
    if lists_leaves:
        holding, busiest = busiest_leaves(rules, inputs.frame, _LEAVES_LISTED)
        excerpt = _excerpt(rules, holding, busiest, len(inputs.frame))
        details["leaves_with_rows"] = holding
        details["largest_leaves"] = [
            {"rows": rows, "class": rule.label, "if": print_condition(rule.condition)}
            for rows, rule in busiest
        ]
    measured = measure_rules(rules, inputs, inputs, inputs)
    return Extraction(
        rules=rules,
        method="exact",
        **measured,
        stop_reason="finished",
        verdict=_verdict(tree, round(len(inputs) * (1 - measured["fidelity"])), len(inputs)),
        details=details,
        notes=tuple(notes),
        excerpt=tuple(excerpt),
    )


def _verdict(tree: Tree, differing: int, rows: int) -> Verdict:
    """Return the verdict on a whole tree, given on how many rows the model itself differs."""
    claim = "the tree and the network give the same class in all of the box"
    if differing:
        reason = (
            f"every region was visited, but as they run they differ on {differing:,} of "
            f"{counted(rows, 'row')}, where rounding decides"
        )
        return Verdict(status="unknown", claim=claim, reason=reason)
    claim += ", in real arithmetic"
    notes = ["As they run they may differ where rounding decides, such as on a boundary."]
    if tree.is_tolerant:
        notes.append(f"Planes that meet within {TOUCHING:g} of the box's width count as touching.")
    return Verdict(
        status="proved", claim=claim, reason="every region was visited", notes=tuple(notes)
    )


def _excerpt(rules: Rules, holding: int, busiest: list[tuple[int, Rule]], rows: int) -> list[str]:
    """Return the lines that show the fullest leaves, as many as fit on a screen or two."""
    lines = [
        f"The rows lie in {holding:,} of the tree's leaves. The fullest, without redundant tests:"
    ]
    for count, rule in busiest:
        if len(lines) < _LINES_SHOWN:
            alone = Rules.from_list(rules.features, rules.target, [rule], rule.label)
            note = f"{counted(count, 'row')}, {percent(count / rows)}"
            lines += print_body(alone, {1: note}).splitlines()[:-1]
    return [*lines, ""]
