"""`verify`: prove that two sides agree on every input, or show one where they do not."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.choices import DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, RulesError, errors_in
from ..files.paths import MODEL_SUFFIXES
from ..logic.claims import Side, claim_about
from ..logic.features import Boolean, Category, Feature, Label, Number
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.sat.compare import compare_rules
from ..logic.verdict import Verdict
from .inputs.programs import is_program, load_program
from .inputs.rule_files import RulesSource, as_partial_rules, as_rules, is_sympy, name_of

if TYPE_CHECKING:
    from ..models.model import Model
    from .inputs.boxes import BoxSource, Ranges


def verify(
    first: Any,
    second: Any,
    *,
    implies: bool = False,
    assume: RulesSource | None = None,
    boolean: bool = False,
    box: "BoxSource | None" = None,
    argmin: bool = False,
    every_input: bool = False,
    inputs: int | Sequence[str] | None = None,
    classes: Sequence[Label] | None = None,
    output_index: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Verdict:
    """Check that both give the same class. Each is rules, a formula, a PLA or a model.

    With `implies`, the second need agree only where the first is true, or does not give its
    default. `assume` is a formula that narrows the inputs. A model needs `boolean` or a `box`,
    which defaults to the rules' ranges. It is proved from its weights or, with `every_input`, by
    running all Boolean inputs.
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    sources = [first, second]
    if is_program(first) or is_program(second):
        if assume is not None or not all(map(is_program, sources)):
            raise OptionError("Datalog is verified against Datalog, and without --assume")
        return _between_programs(sources, implies, encoding, effort)
    loaded = _load_rules(sources, encoding, output_index, boolean)
    if boolean and box is not None:
        raise OptionError("give --boolean or --box, not both")
    like = next((each.rules for each in loaded if each), None)
    ranges = (
        None if boolean or (box is None and all(loaded)) else _ranges(box, like, encoding, decimal)
    )
    subjects: list[Any] = [each and each.rules for each in loaded]
    sides, notes = [], []
    for at, (source, rules) in enumerate(zip(sources, list(subjects), strict=True)):
        if rules is None:
            subjects[at] = model = _model(source, ranges, inputs, classes, like, argmin)
            sides.append(Side.of_model(name_of(source, "the model"), model.features, model.target))
            continue
        side = Side.of(name_of(source, f"the {('first', 'second')[at]} side"), rules)
        if ranges is not None and rules.only_within_ranges:
            notes.append(f"Only inputs within the ranges of {side.name} count.")
        elif ranges is not None:  # the box takes the place of the ranges that it declares
            side = replace(side, features=tuple(map(_without_range, side.features)))
        sides.append(side)
    claim = claim_about(sides[0], sides[1], implies=implies)
    if ranges is not None:
        features = _in_box(claim.features, ranges if all(loaded) else None)
        text, all_notes = f"{claim.text} in the box", (*claim.notes, *notes)
        claim = replace(claim, features=features, text=text, notes=all_notes)
    for side, each in zip(sides, loaded, strict=True):
        if each and each.care:
            claim = claim.assuming(each.care, f"that {side.name} does not leave open")
    if assume is not None:
        with errors_in("--assume"):
            assumption = as_rules(assume, encoding, features=claim.features)
            claim = claim.assuming(assumption, f"where {name_of(assume, 'the assumption')} holds")
    if all(loaded):
        return compare_rules(claim, subjects[0], subjects[1], effort)
    if boolean:
        from ..proofs.boolean.verify import Checker

        return Checker(claim, subjects[0], subjects[1], effort).verdict(every_input=every_input)
    from ..proofs.regions.verify import BoxChecker

    return BoxChecker(claim, subjects[0], subjects[1], effort).verdict()


def _ranges(
    box: "BoxSource | None", rules: Rules | None, encoding: str | None, decimal: DecimalMark | None
) -> "Ranges":
    from ..files.tables import Reading
    from .inputs.boxes import Ranges

    if box is None:
        features = rules.features if rules and rules.declares_features else ()
        ends = {
            f.name: (0, 1) if isinstance(f, Boolean) else getattr(f, "range", None)
            for f in features
        }
        box = {name: pair for name, pair in ends.items() if pair}
        if not ends or len(box) < len(ends) or all(isinstance(f, Boolean) for f in features):
            raise OptionError(
                "a model is verified with --boolean, which says each input is 0 or 1, "
                "or with --box, which gives each a range"
            )
    return Ranges(box, Reading(encoding, decimal))


def _model(
    source: Any,
    ranges: "Ranges | None",
    inputs: int | Sequence[str] | None,
    classes: Sequence[Label] | None,
    like: Rules | None,
    argmin: bool,
) -> "Model":
    from .inputs.boolean_models import boolean_model
    from .inputs.boxes import boxed_model

    if ranges is None:
        return boolean_model(source, inputs=inputs, classes=classes, like=like, argmin=argmin)
    return boxed_model(source, ranges, classes, argmin=argmin, like=like)


def _without_range(feature: Feature) -> Feature:
    return Number(feature.name) if isinstance(feature, Number) else feature


def _in_box(features: tuple[Feature, ...], ranges: "Ranges | None") -> tuple[Feature, ...]:
    """No number is missing in a box. Without `ranges`, a model's side has brought them already."""
    numbers = [f.name for f in features if isinstance(f, Number)]
    boxed = {f.name: f.range for f in ranges.features(numbers)} if ranges else {}

    def inside(feature: Feature) -> Feature:
        if not isinstance(feature, Number) or not (ends := boxed.get(feature.name)):
            return feature if ranges else replace(feature, or_missing=False)
        low, high = feature.range or ends
        return Number(feature.name, (max(low, ends[0]), min(high, ends[1])))

    return tuple(map(inside, features))


def _between_programs(
    sources: list[Any], implies: bool, encoding: str | None, effort: Effort
) -> Verdict:
    from ..store.equivalence import compare_programs

    names = [name_of(source, "") for source in sources]
    if not all(names) or names[0] == names[1]:
        names = ["the first side", "the second side"]
    programs = {n: load_program(s, encoding=encoding) for n, s in zip(names, sources, strict=True)}
    return compare_programs(programs, effort, implies=implies)


def is_model(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in MODEL_SUFFIXES
    return not isinstance(source, Rules) and not is_sympy(source)


def _load_rules(
    sources: list[Any], encoding: str | None, output_index: int | None, boolean: bool
) -> list[PartialRules | None]:
    """None for a model. A formula is read again once the other side has said what its names are."""

    def load(source: Any, other: PartialRules | None) -> PartialRules:
        features = other.rules.features if other and other.rules.declares_features else ()
        # A written PLA has one output, and is often held against one of the many that it came from.
        return as_partial_rules(
            source, encoding, features=features, output_index=output_index, lenient=True
        )

    loaded = [None if is_model(source) else load(source, None) for source in sources]
    for at, each in enumerate(loaded):
        if each and not each.rules.declares_features and loaded[1 - at]:
            loaded[at] = load(sources[at], loaded[1 - at])
    return (
        [each and replace(each, rules=_as_boolean(each.rules)) for each in loaded]
        if boolean
        else loaded
    )


def _as_boolean(rules: Rules) -> Rules:
    for feature in rules.features:
        if isinstance(feature, Category):
            raise RulesError(f"{feature.name!r} is a category, which does not fit --boolean")
    return replace(rules, features=tuple(Boolean(feature.name) for feature in rules.features))
