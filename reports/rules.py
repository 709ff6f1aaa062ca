"""The page about rules on rows. Each part has a budget, so that no input makes it large."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from ..api.inputs.report_subject import Subject
from ..api.inputs.rule_files import as_rules, name_of
from ..core.charts import Chart, to_svg
from ..core.effort import Effort
from ..evaluation.comparison import Comparison
from ..evaluation.fidelity_curve import fidelity_by_size
from ..evaluation.measure import RuleFigures
from ..logic.exports.html import class_fills, concept_lines, tree_picture
from ..logic.exports.json import to_json
from ..logic.features import Boolean, Category, Feature, Label
from ..logic.nodes import Leaf, nesting
from ..logic.printer import RulePrinter
from ..logic.rules import Rules
from ..logic.verdict import Value, spell_input
from .page import MOST_RULES, page

_TABLE_CHARACTERS, _FORM_CHARACTERS = 500_000, 1_000_000
_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 200, 25, 20


class _Line(NamedTuple):
    number: int
    node: int
    condition: str
    label: Label
    figures: RuleFigures | None


def rules_page(source: Any, subject: Subject, effort: Effort) -> str:
    held = getattr(source, "rules", None)
    rules = held if isinstance(held, Rules) else as_rules(source, subject.reading.encoding)
    effort.report(0, "measuring the rules")
    found = subject.findings(rules, effort)
    run, leaves = found.run, [at for at, node in enumerate(rules.nodes) if isinstance(node, Leaf)]
    numbers = {leaf: number for number, leaf in enumerate(leaves, 1)}
    measure = "accuracy" if subject.model is None else "fidelity"
    return page(
        "rules.html.jinja",
        f"Rules for {rules.target.name}",
        rules=rules,
        files=[name for each in (source, subject.model) if (name := name_of(each, ""))],
        found=found,
        is_tree=nesting(rules.nodes) > 1,
        lines=sorted(_lines(rules, numbers, run)),
        concepts=concept_lines(rules),
        fills=class_fills(rules),
        picture=tree_picture(rules),
        form=_form(rules, run),
        **(_agreement(run, numbers, measure) if run and found.against else {}),
    )


def _lines(rules: Rules, numbers: dict[int, int], run: Comparison | None) -> Iterator[_Line]:
    """If not all fit, those that hold the most rows."""
    figures = {each.node: each for each in run.per_rule} if run else {}
    leaves = sorted(numbers, key=lambda leaf: -figures[leaf].rows if run else 0)
    printer, room = RulePrinter(rules), _TABLE_CHARACTERS
    for at in leaves[:MOST_RULES]:
        leaf, text = rules.nodes[at], printer.condition(at)
        assert isinstance(leaf, Leaf)
        yield _Line(numbers[at], at, text, leaf.label, figures.get(at))
        if (room := room - len(text)) < 0:
            return


def _agreement(run: Comparison, numbers: dict[int, int], measure: str) -> dict[str, Any]:
    said, answers = run.said, run.trial.answers
    wrong, features = np.flatnonzero(said != answers), run.rules.used_features[:_MOST_COLUMNS]
    spread = np.linspace(0, len(wrong) - 1, min(len(wrong), _MOST_ROWS)).round().astype(int)
    growth = fidelity_by_size(run.rules, run.frame, said, answers)
    is_wide = run.rules.conditions > 50 * len(growth)
    growth = [point for point in growth if point[0] or not is_wide]

    def named(position: int, otherwise: str) -> Label:
        return run.class_names[position] if position >= 0 else otherwise

    return {
        "wrong": len(wrong),
        "fidelity": 1 - len(wrong) / len(said),
        "interval": run.trial.interval(len(said) - len(wrong)),
        "chart": to_svg(Chart("conditions", {measure: growth}, ".1%", is_wide)),
        "matrix": _confusion(run),
        "columns": features,
        "rows": [
            (
                run.trial.frame.index[row] + 1,
                numbers.get(run.leaves[row], ""),
                named(said[row], "none"),
                named(answers[row], "another"),
                [_cell(value) for value in run.values(row, features).values()],
            )
            for row in wrong[spread].tolist()
        ],
    }


def _confusion(run: Comparison) -> dict[str, Any]:
    """The rules give the columns. Rare classes, and rows without one, share the last place."""
    sides = np.stack([run.trial.answers, run.said])
    totals = np.bincount(sides[sides >= 0], minlength=len(run.class_names))
    kept = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    places = np.where(np.isin(sides, kept), np.searchsorted(kept, sides), len(kept))
    names = [
        *(run.class_names[at] for at in kept),
        *["(other)"] * bool((places == len(kept)).any()),
    ]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple(places), 1)
    return {"names": names, "counts": counts.tolist()}


def _form(rules: Rules, run: Comparison | None) -> dict[str, Any] | None:
    """It starts with the first row, if there are rows."""
    if rules.conditions > _FORM_CHARACTERS // 5:
        return None
    document = json.loads(to_json(rules.without_idle_concepts()))
    document["features"] = [asdict(feature) for feature in rules.used_features]
    text = json.dumps(document, separators=(",", ":")).replace("<", "\\u003c")
    if len(text) > _FORM_CHARACTERS:
        return None
    features = rules.used_features
    values = run.values(0, features) if run else {f.name: _usual(f) for f in features}
    fields = [(f, type(f).__name__, _cell(values[f.name])) for f in features]
    return {"rules": Markup(text), "fields": fields}


def _usual(feature: Feature) -> Value:
    if isinstance(feature, Category):
        return feature.values[0] if feature.values else None
    return False if isinstance(feature, Boolean) else (feature.range or (0.0,))[0]


def _cell(value: Value) -> str:
    return "" if value is None else value if isinstance(value, str) else spell_input(value)
