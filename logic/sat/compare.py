"""Proves or refutes a claim about two rule sets.

A proof covers the declared inputs. `predict` also answers for undeclared text and gaps, so notes
say where the rules can still differ on a user's table.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from ...core.effort import Effort
from ...core.errors import LimitError, listing
from ..categories import BOOLEAN_SPELLINGS, categories_of, reads_gap_words
from ..claims import Claim, covers_no_input, with_features
from ..features import Category, Feature, Number, is_whole
from ..rules import Rules
from ..spelling import MISSING_WORDS
from ..verdict import Value, Verdict, input_in_words
from .cnf import Refutation, refute
from .encoder import RuleEncoder
from .inputs import inputs_where

_MOST_REPLAYS = 100
_UNTYPED_WORDS = (*map(str.upper, MISSING_WORDS[1:]), *BOOLEAN_SPELLINGS["True"])


def compare_rules(
    claim: Claim, first: Rules, second: Rules, effort: Effort, *, may_be_vacuous: bool = False
) -> Verdict:
    """Return the verdict on a claim, which is unknown if time runs out or Ctrl-C is pressed.

    Unless `may_be_vacuous`, raise RulesError if the claim speaks of no input.
    """
    on_files = tuple(_notes_on_files(first, second))
    first, second = with_features(first, claim.features), with_features(second, claim.features)
    try:
        with effort.interruptible():
            if not may_be_vacuous:
                _require_an_input(claim, first, second, effort)
            if not (verdict := _decide(claim, first, second, effort)):
                return verdict
            beyond = _beyond_declarations(claim, first, second, effort)
            return replace(verdict, notes=(*verdict.notes, *beyond, *on_files))
    except LimitError as limit:
        return claim.verdict("unknown", limit.cause)
    return claim.verdict("unknown", effort.why_stopped)


def _require_an_input(claim: Claim, first: Rules, second: Rules, effort: Effort) -> None:
    """Raise RulesError if the claim speaks of no input."""
    if not (claim.assumptions or claim.unclaimed or first.abstains or second.abstains):
        return
    encoder = RuleEncoder(claim.features, effort)
    assumed = [encoder.holds(assumption) for assumption in claim.assumptions]
    classes = encoder.classes(first)
    claimed = encoder.circuit.any_of([classes[at] for at in claim.claimed])
    answered = [encoder.circuit.any_of(encoder.classes(second))] if second.abstains else []
    if next(inputs_where(encoder, [*assumed, claimed, *answered]), None) is None:
        is_assumed = next(inputs_where(encoder, assumed), None) is None
        sets = claim.assumptions if is_assumed else (first, *claim.assumptions)
        used = dict.fromkeys(feature for rules in sets for feature in rules.used_features)
        raise covers_no_input(claim.text, list(used), is_assumed=is_assumed)


def refute_exceptions(claim: Claim, first: Rules, second: Rules, effort: Effort) -> Refutation:
    """Return the clauses for an exception to a proved claim, and their refutation."""
    first, second = with_features(first, claim.features), with_features(second, claim.features)
    heading = f"These clauses have no solution just if {claim.text}."
    return refute(*_exceptions(claim, first, second, effort), heading)


def _exceptions(
    claim: Claim, first: Rules, second: Rules, effort: Effort
) -> tuple[RuleEncoder, list[int]]:
    """Return an encoder of both sides, and the literals that are all true on an exception."""
    encoder = RuleEncoder(claim.features, effort)
    circuit, ours, theirs = encoder.circuit, encoder.classes(first), encoder.classes(second)
    forbidden = defaultdict(list)
    for one, other in sorted(claim.violations):
        forbidden[one].append(theirs[other])
    violated = circuit.any_of(
        [circuit.all_of([ours[one], circuit.any_of(others)]) for one, others in forbidden.items()]
    )
    return encoder, [violated, *map(encoder.holds, claim.assumptions)]


def _decide(claim: Claim, first: Rules, second: Rules, effort: Effort) -> Verdict:
    """Search for an input that violates the claim, and replay each one found in float64."""
    differ_in_reals = False
    for values in islice(inputs_where(*_exceptions(claim, first, second, effort)), _MOST_REPLAYS):
        pair = _replay(first, values), _replay(second, values)
        is_assumed = all(_replay(a, values) == a.target.classes.index(1) for a in claim.assumptions)
        if is_assumed and pair in claim.violations:
            return claim.refuted(values, *pair)
        differ_in_reals = True
    if differ_in_reals:
        reason = "they differ over the real numbers, but only where float64 rounding hides it"
        return claim.verdict("unknown", reason)
    return claim.verdict(
        "proved", "a SAT solver ruled out every exception", *_caveats(claim, first, second)
    )


def _beyond_declarations(claim: Claim, first: Rules, second: Rules, effort: Effort) -> list[str]:
    """Return a note with undeclared text or a gap on which a proved claim fails, if there is any.

    Numbers in sums are left as they are, since that search can take far longer than the proof.
    """
    used = {f.name for rules in (first, second) for f in rules.used_features}
    numbers_too = not (first.has_sums or second.has_sums)
    features = [
        _widened(f, numbers_too=numbers_too) if f.name in used else f for f in claim.features
    ]
    unasked = [f.name for f in features if isinstance(f, Number) and not f.or_missing]
    unasked = [name for name in unasked if name in used]
    no_gaps = [f"No value is missing in {listing(unasked)}."] if unasked else []
    if tuple(features) == claim.features:
        return no_gaps
    assumptions = tuple(with_features(each, features) for each in claim.assumptions)
    first, second = with_features(first, features), with_features(second, features)
    wider = replace(claim, features=tuple(features), assumptions=assumptions)
    try:
        found = _decide(wider, first, second, effort)
    except LimitError:
        return ["No value is missing, unless its feature is declared so."]
    if not isinstance(found.counterexample, Mapping):
        return no_gaps
    values = {name: value for name, value in found.counterexample.items() if name in used}
    return [f"It fails on an input that is not declared: {input_in_words(values)}."]


def _replay(rules: Rules, values: Mapping[str, Value]) -> int:
    """Return the position of the class that the rules give on one input."""
    from ..evaluate import classify_one

    return classify_one(rules, values)


def _caveats(claim: Claim, *sides: Rules) -> list[str]:
    """Return notes on what a proof leaves out."""
    used = {feature for rules in sides for feature in rules.used_features}
    notes = []
    if any(getattr(f, "range" if isinstance(f, Number) else "values", None) for f in used):
        has_categories = any(isinstance(feature, Category) for feature in used)
        declared = "ranges and categories" if has_categories else "ranges"
        notes.append(f"Inputs lie within the declared {declared}.")
    assumed = [feature for rules in claim.assumptions for feature in rules.used_features]
    if whole := sorted({feature.name for feature in (*used, *assumed) if is_whole(feature)}):
        notes.append(f"Only whole numbers count for {listing(whole)}.")
    if any(rules.has_sums for rules in (*sides, *claim.assumptions)):
        notes.append(
            "Sums and ratios are taken over the real numbers; float64 may differ on a boundary."
        )
    return notes


def _widened(feature: Feature, *, numbers_too: bool) -> Feature:
    """Return the feature with any text and with gaps."""
    if isinstance(feature, Category):
        return Category(feature.name, None, or_missing=True)
    is_widened = numbers_too and isinstance(feature, Number)
    return replace(feature, or_missing=True) if is_widened else feature


def _notes_on_files(first: Rules, second: Rules) -> Iterator[str]:
    """Yield a note if the two sides take different words of a file for a gap or a Boolean."""
    ours, theirs = categories_of(first), categories_of(second)
    apart = [
        name
        for name in sorted(ours.keys() & theirs.keys())
        if any(
            ours[name].in_file(word, may_be_missing=reads_gap_words(first, name))
            != theirs[name].in_file(word, may_be_missing=reads_gap_words(second, name))
            for word in (*_UNTYPED_WORDS, *ours[name].names, *theirs[name].names)
        )
    ]
    if apart:
        yield f"In a file, only one side reads a word such as NA in {listing(apart)} as text."
