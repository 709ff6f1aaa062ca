"""Builds the claim that two sides agree, where each side is rules or a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..core.errors import RulesError
from ..logic.claims import Claim, Side, claim_about
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.rules import Rules

if TYPE_CHECKING:
    from ..models.model import Model


@dataclass(frozen=True)
class Subject:
    """Holds one side of a claim. `care` is where a PLA does not leave its output open."""

    name: str
    value: "Rules | Model"
    care: Rules | None = None


def claim_between(first: Subject, second: Subject, *, implies: bool, in_box: bool) -> Claim:
    """Return the claim that both agree. In a box, rules lose the ranges that they declare."""
    sides, notes = [], []
    for subject in (first, second):
        if not isinstance(rules := subject.value, Rules):
            sides.append(Side.of_model(subject.name, rules.features, rules.target))
            notes.append(
                rules.how_read("The model" if subject.name == "the model" else subject.name)
            )
            continue
        side = Side.of(subject.name, rules)
        if in_box and rules.only_within_ranges:
            notes.append(f"Only inputs within the ranges of {side.name} count.")
        elif in_box:
            side = replace(side, features=tuple(map(_without_range, side.features)))
        sides.append(side)
    claim = claim_about(sides[0], sides[1], implies=implies)
    text = f"{claim.text} in the box" if in_box else claim.text
    return replace(claim, text=text, notes=(*claim.notes, *notes))


def within(claim: Claim, box: Iterable[Number]) -> Claim:
    """Narrow the numbers that the box names to its ranges and kinds, and let none be missing."""
    by_name = {number.name: number for number in box}

    def narrowed(feature: Feature) -> Feature:
        given = by_name.get(feature.name)
        if not isinstance(feature, Number) or not given or not given.range:
            return feature
        low, high = feature.range or given.range
        ends = max(low, given.range[0]), min(high, given.range[1])
        return Number(feature.name, ends, whole=feature.whole or given.whole)

    return replace(claim, features=tuple(map(narrowed, claim.features)))


def without_gaps(claim: Claim) -> Claim:
    """Return the claim over inputs in which no value is missing."""
    return replace(claim, features=tuple(replace(f, or_missing=False) for f in claim.features))


def as_boolean(rules: Rules) -> Rules:
    """Return the same rules with every feature declared true or false."""
    for feature in rules.features:
        if isinstance(feature, Category):
            raise RulesError(f"{feature.name!r} is a category, which does not fit --boolean")
    return replace(rules, features=tuple(Boolean(feature.name) for feature in rules.features))


def _without_range(feature: Feature) -> Feature:
    return Number(feature.name, whole=feature.whole) if isinstance(feature, Number) else feature
