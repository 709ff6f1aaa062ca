"""`verify`: prove that two sides agree on every input, or show one where they do not."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files.paths import MODEL_SUFFIXES
from ..logic.claims import Claim, Side, claim_about
from ..logic.effort import Effort, Progress
from ..logic.errors import OptionError, RulesError, blaming
from ..logic.features import Boolean, Category, Label
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.sat.compare import compare_rules
from ..logic.verdict import Verdict
from .programs import is_program, load_program
from .rule_files import RulesSource, as_partial_rules, as_rules, is_sympy, name_of

if TYPE_CHECKING:
    from ..neural.model import Model


def verify(
    first: Any,
    second: Any,
    *,
    implies: bool = False,
    assume: RulesSource | None = None,
    boolean: bool = False,
    every_input: bool = False,
    inputs: int | Sequence[str] | None = None,
    classes: Sequence[Label] | None = None,
    output_index: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
) -> Verdict:
    """Check that both give the same class. Each is rules, a formula, a PLA or a model.

    With `implies`, the second need agree only where the first is true, or does not give its
    default. `assume` is a formula that narrows the inputs. A model needs `boolean`, and is proved
    from its weights or, with `every_input`, by running them all.
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    sources = [first, second]
    if is_program(first) or is_program(second):
        if assume is not None or not all(map(is_program, sources)):
            raise OptionError("Datalog is verified against Datalog, and without --assume")
        return _between_programs(sources, implies, encoding, effort)
    loaded = _load_rules(sources, encoding, output_index, boolean)
    subjects: list[Any] = [each and each.rules for each in loaded]
    sides = []
    for at, (source, rules) in enumerate(zip(sources, list(subjects), strict=True)):
        if rules is not None:
            sides.append(Side.of(name_of(source, f"the {('first', 'second')[at]} side"), rules))
            continue
        if not boolean:
            raise OptionError("a model is verified with --boolean, which says each input is 0 or 1")
        from .boolean_models import boolean_model

        like = next((each.rules for each in loaded if each), None)
        subjects[at] = model = boolean_model(source, inputs=inputs, classes=classes, like=like)
        sides.append(Side.of_model(name_of(source, "the model"), model.features, model.target))
    claim = claim_about(sides[0], sides[1], implies=implies)
    for side, each in zip(sides, loaded, strict=True):
        if each and each.care:
            claim = claim.assuming(each.care, f"that {side.name} does not leave open")
    if assume is not None:
        with blaming("--assume"):
            assumption = as_rules(assume, encoding, features=claim.features)
            claim = claim.assuming(assumption, f"where {name_of(assume, 'the assumption')} holds")
    if all(loaded):
        return compare_rules(claim, subjects[0], subjects[1], effort)
    return _with_models(claim, subjects, every_input, effort)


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


def _with_models(
    claim: Claim, subjects: "list[Rules | Model]", every_input: bool, effort: Effort
) -> Verdict:
    from ..extraction.boolean.verify import Checker

    return Checker(claim, subjects[0], subjects[1], effort).verdict(every_input=every_input)
