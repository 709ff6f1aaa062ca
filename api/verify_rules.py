"""The part of `verify` that opens rules, and decides the claims that need no model."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..core.effort import Effort
from ..core.errors import OptionError, errors_in
from ..core.figures import percent
from ..files.model_files import is_model_file
from ..files.output import plan_outputs
from ..files.paths import is_path, suffix_of
from ..files.proof_files import refutation_paths, without_certificate, write_refutation
from ..files.reading import Reading
from ..files.rule_files import (
    as_partial_rules,
    as_rules,
    as_rules_with_provenance,
    is_sympy,
    name_of,
)
from ..logic.claims import Claim
from ..logic.features import Number
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.sat.compare import compare_rules, refute_exceptions
from ..logic.verdict import Verdict
from ..proofs.claims.sides import Subject, as_boolean, claim_between, within
from .declaring import Options, settings
from .inputs.programs import is_program, load_without_inputs


def sort_of(side: object) -> str:
    """Tell a "model", "rules", a Datalog "program" and a "property" apart, by suffix or type."""
    if suffix_of(side) == ".vnnlib":
        return "property"
    if is_program(side := _unwrapped(side)):
        return "program"
    if isinstance(side, str | os.PathLike):
        return "model" if is_path(side, word_is_text=True) and is_model_file(side) else "rules"
    return "rules" if isinstance(side, Rules) or is_sympy(side) else "model"


def load_rules(sides: Sequence[Any], options: Options) -> list[Subject | None]:
    """Load each side that is rules, and give None for a model.

    A formula is read again once the other side has declared the kinds of its names.
    """
    sources = list(map(_unwrapped, sides))

    def load(at: int, other: PartialRules | None = None) -> PartialRules:
        features = other.rules.features if other and other.rules.declares_features else ()
        # A written PLA has one output, and is often held against one of the many that it came from.
        encoding, index = options["encoding"], options["output_index"]
        return as_partial_rules(
            sources[at], encoding, features=features, output_index=index, lenient=True
        )

    loaded = [None if sort_of(each) == "model" else load(at) for at, each in enumerate(sources)]
    subjects: list[Subject | None] = [None] * len(sides)
    for at, each in enumerate(loaded):
        if each and not each.rules.declares_features and loaded[1 - at]:
            each = loaded[at] = load(at, loaded[1 - at])
        if each:
            place = f"{('first', 'second')[at]} " if all(loaded) else ""
            is_policy = not at and (options["implies"] or each.rules.target.is_number)
            name = name_of(sources[at], "the policy" if is_policy else f"the {place}rule set")
            rules = as_boolean(each.rules) if options["boolean"] else each.rules
            subjects[at] = Subject(name, rules, each.care)
    return subjects


def decide(sides: Sequence[Any], options: Options) -> Verdict:
    """Hold two sets of rules against each other."""
    effort, certificate = settings(Effort, options), options["certificate"]
    if certificate is not None:
        plan_outputs(refutation_paths(certificate))
    subjects = list(filter(None, load_rules(sides, options)))
    one, other = (each.value for each in subjects if isinstance(each.value, Rules))
    verdict = compare_rules(claim := _claim(subjects, options), one, other, effort)
    notes = [*verdict.notes, *_on_extracted(sides, options["encoding"])]
    if certificate is not None and verdict:
        notes.append(write_refutation(certificate, refute_exceptions(claim, one, other, effort)))
    elif certificate is not None:
        notes += without_certificate(verdict.status, *refutation_paths(certificate))
    return replace(verdict, notes=tuple(notes))


def decide_programs(sides: Sequence[Any], options: Options) -> Verdict:
    """Hold two Datalog programs against each other."""
    from ..store.equivalence import compare_programs

    if set(map(sort_of, sides)) != {"program"}:
        raise OptionError("Datalog is verified against Datalog")
    names = [name_of(side, "") for side in sides]
    if not all(names) or names[0] == names[1]:
        names = ["the first program", "the second program"]
    loaded = (load_without_inputs(_unwrapped(side), options["encoding"]) for side in sides)
    programs = dict(zip(names, loaded, strict=True))
    return compare_programs(programs, settings(Effort, options), implies=options["implies"])


def _claim(subjects: Sequence[Subject], options: Options) -> Claim:
    box, assume = options["box"], options["assume"]
    where = "" if box is None else " in the box"
    claim = claim_between(*subjects, implies=options["implies"], where=where)
    if box is not None:
        from ..files.boxes import Ranges

        names = [feature.name for feature in claim.features if isinstance(feature, Number)]
        numbers = Ranges(box, settings(Reading, options)).features(names)
        claim = within(claim, dict(zip(names, numbers, strict=True)))
    if assume is None:
        return claim
    with errors_in("--assume"):
        assumption = as_rules(assume, options["encoding"], features=claim.features)
        return claim.assuming(assumption, f", if {name_of(assume, 'the assumption')} holds")


def _unwrapped(side: Any) -> Any:
    """Return the rules of a result such as an `Extraction`, and any other side as it is."""
    return side.rules if isinstance(getattr(side, "rules", None), Rules) else side


def _on_extracted(sides: Sequence[Any], encoding: str | None) -> Iterator[str]:
    """Yield a note for each side that was extracted, since the verdict is not about its model."""
    for side in sides:
        is_saved = is_path(side, word_is_text=True) and suffix_of(side) != ".pla"
        if not is_saved and _unwrapped(side) is side:
            continue
        origin = as_rules_with_provenance(side, encoding, None)[1]
        if origin is not None and (origin.model or origin.fidelity is not None):
            name, model = name_of(side, "the extracted rules"), origin.model or "their model"
            note = f"This is about {name}, and not about {model}"
            if origin.fidelity is not None:
                rows = origin.fidelity_on or "the rows that were measured"
                note += f": the two agree on {percent(origin.fidelity)} of {rows}"
            yield f"{note}."
