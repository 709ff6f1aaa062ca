"""Turns domains, conditions and rules into the entries of a certificate."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...logic.conditions import (
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
)
from ...logic.features import Category, Feature, Number
from ...logic.nodes import Leaf
from ...logic.outcomes import Outcome
from ...logic.ratios import multiplied_out
from ...logic.rules import Rules
from ...logic.scores import Clipped, PlainSource, plain_sum

Entry = dict[str, Any]


def column_entry(feature: Feature) -> Entry:
    """Return what one column can be."""
    entry: Entry = {"name": feature.name, "kind": "bool"}
    if isinstance(feature, Category):
        entry |= {"kind": "category", "categories": list(feature.values or ())}
    elif isinstance(feature, Number):
        entry["kind"] = "integer" if feature.whole else "number"
        entry |= {"range": list(map(float, feature.range))} if feature.range else {}
    return entry | {"missing": True} if feature.or_missing else entry


def rules_entry(rules: Rules, outcomes: Sequence[Any]) -> Entry:
    """Return the rules' nodes, with the outcome for its class in the place of each leaf.

    The last outcome is that for no answer.
    """
    features, labels = rules.feature_by_name, list[Outcome]([*rules.target.classes, None])
    nodes = [
        outcomes[labels.index(node.label)]
        if isinstance(node, Leaf)
        else {"if": condition_entry(node.test, features), "then": node.then, "else": node.otherwise}
        for node in rules.nodes
    ]
    concepts = {name: condition_entry(each, features) for name, each in rules.used_concepts.items()}
    return {"concepts": concepts, "nodes": nodes} if concepts else {"nodes": nodes}


def condition_entry(
    condition: Condition, features: Mapping[str, Feature], outputs: Mapping[str, int] | None = None
) -> Any:
    """Return a condition as nested lists. `outputs` numbers the names of a model's outputs."""

    def source(term: PlainSource) -> Any:
        if isinstance(term, Clipped):
            return ["clipped", term.feature, term.test.relation, term.test.bound]
        return (outputs or {}).get(term, term) if isinstance(term, str) else entry(term)

    def entry(part: Condition) -> Any:
        match part:
            case Constant(value):
                return bool(value)
            case Flag(name):
                return ["flag", name]
            case Missing(name):
                return ["missing", name]
            case Concept(name):
                return ["concept", name]
            case Member(name, values, excluded):
                return ["not in" if excluded else "in", name, list(values)]
            case Not(item):
                return ["not", entry(item)]
            case And(items) | Or(items):
                return ["and" if isinstance(part, And) else "or", list(map(entry, items))]
            case Count(quantifier, count, items):
                return [quantifier, count, list(map(entry, items))]
            case Ratio():
                return entry(multiplied_out(part))
            case Highest():
                return entry(part.pairwise)
            case Compare(_, relation):
                terms, bound = plain_sum(part, features)
                listed = [[weight + 0.0, source(each)] for weight, each in terms]
                return ["compare", listed, relation, bound + 0.0]

    return entry(condition)
