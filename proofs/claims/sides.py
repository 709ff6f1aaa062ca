"""Builds the claim that two sides agree, where each side is rules or a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...core.errors import RulesError, suggestion
from ...logic.claims import Claim, Side, claim_about
from ...logic.conditions import Member
from ...logic.features import Boolean, Category, Feature, Number
from ...logic.rules import Rules

if TYPE_CHECKING:
    from ...models.model import Model


@dataclass(frozen=True)
class Subject:
    """Holds one side of a claim. `care` is where a PLA does not leave its output open."""

    name: str
    value: "Rules | Model"
    care: Rules | None = None


def claim_between(
    first: Subject, second: Subject, *, implies: bool, where: str, inputs: Sequence[Feature] = ()
) -> Claim:
    """Return the claim that both agree. `inputs` are the features of any models, in their domain.

    `where` names that domain or a box, which then takes the place of the ranges that rules declare.
    """
    sides, notes, known = [], [], {feature.name: feature for feature in inputs}
    for subject in (first, second):
        if not isinstance(rules := subject.value, Rules):
            features = tuple(known[feature.name] for feature in rules.features)
            sides.append(Side.of_model(subject.name, features, rules.target))
            notes.append(how_read(subject.name, rules))
            continue
        side = Side.of(subject.name, rules)
        if not rules.declares_features:
            require_known_categories(rules, inputs)
        if where and rules.only_within_ranges:
            notes.append(f"Only inputs within the ranges of {side.name} count.")
        elif where:
            side = replace(
                side,
                features=tuple(
                    f if inputs and f.name not in known else _without_range(f)
                    for f in side.features
                ),
            )
        sides.append(side)
    claim = claim_about(sides[0], sides[1], implies=implies)
    features = tuple(_in_domain(feature, known.get(feature.name)) for feature in claim.features)
    claim = replace(claim, features=features, text=claim.text + where, notes=(*claim.notes, *notes))
    for subject in (first, second):
        if subject.care:
            claim = claim.assuming(subject.care, f" that {subject.name} does not leave open")
    return claim


def how_read(name: str, model: "Model") -> str:
    """Return the line on how a model with this name in a claim was read."""
    return model.how_read(name[:1].upper() + name[1:] if name.startswith("the ") else name)


def within(claim: Claim, box: Mapping[str, Number]) -> Claim:
    """Narrow the numbers that the box names. One that may be missing still may."""

    def narrowed(feature: Feature) -> Feature:
        if (
            not isinstance(feature, Number)
            or not (number := box.get(feature.name))
            or not number.range
        ):
            return feature
        low, high = feature.range or number.range
        ends = max(low, number.range[0]), min(high, number.range[1])
        return replace(feature, range=ends, whole=feature.whole or number.whole)

    return replace(claim, features=tuple(map(narrowed, claim.features)))


def as_boolean(rules: Rules) -> Rules:
    """Return the same rules with every feature declared true or false."""
    for feature in rules.features:
        if isinstance(feature, Category):
            raise RulesError(f"{feature.name!r} is a category, which does not fit --boolean")
    return replace(rules, features=tuple(Boolean(feature.name) for feature in rules.features))


def require_known_categories(rules: Rules, inputs: Sequence[Feature]) -> None:
    """Raise RulesError for a category outside the domain, since a typo would make a claim empty."""
    known = {f.name: f.values or () for f in inputs if isinstance(f, Category)}
    for part in (part for part in rules.parts_in_use if isinstance(part, Member)):
        for value in part.values if part.feature in known else ():
            if value not in known[part.feature]:
                hint = suggestion(value, known[part.feature])
                raise RulesError(f"{part.feature!r} has no category {value!r} in the data{hint}")


def _in_domain(merged: Feature, of_model: Feature | None) -> Feature:
    """Keep a model's own categories and gaps, which rules cannot add to."""
    if of_model is None:
        return merged
    return (
        of_model
        if isinstance(of_model, Category)
        else replace(merged, or_missing=of_model.or_missing)
    )


def _without_range(feature: Feature) -> Feature:
    return replace(feature, range=None) if isinstance(feature, Number) else feature
