"""`extract --method id3` and `--method dnf`: rules that equal a model on every Boolean input."""

from typing import Any

import numpy as np

from ...api.extraction import Extraction
from ...core import limits
from ...core.effort import Effort
from ...evaluation.trial import Trial, figures
from ...logic.covers.minimize import Minimum
from ...logic.printer import print_formula
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.model import Model
from ...models.points import all_points
from ...proofs.boolean.verify import Checker, claim_of_fidelity
from ..entropy import entropy
from .dnf import least_dnf, leaves_of_dnf
from .id3 import gains_of, id3
from .learner import learn_dnf

_MOST_TERMS_SHOWN = 50


def extract_id3(model: Model, labelled: Trial | None, effort: Effort) -> Extraction:
    all_points(len(model.features))  # refuses a model that is too wide
    trial = Trial.of_boolean_inputs(model, effort)
    rules = id3(model, trial.answers, effort)
    gains = dict(zip(rules.feature_by_name, gains_of(trial.answers).tolist(), strict=True))
    paths = [
        print_formula(test) for test, label in rules.paths() if label != model.target.classes[0]
    ]
    root_entropy = float(entropy(np.bincount(trial.answers)))
    measured = figures(rules, trial, trial, labelled)
    return Extraction(
        rules=rules,
        method="id3",
        **measured,
        stop_reason=effort.stop_reason,
        verdict=_by_enumeration(rules, model, measured["fidelity"], effort),
        details={"entropy": root_entropy, "gains": gains, "paths": paths[::-1]},
        notes=(
            f"The tree has {len(rules.nodes):,} nodes. Root entropy: {root_entropy:.6f} bits.",
            *_formula_note("Its paths", rules, paths[::-1]),
        ),
    )


def extract_dnf(model: Model, labelled: Trial | None, effort: Effort) -> Extraction:
    if len(model.features) <= limits.ENUMERATED_INPUTS:
        trial = Trial.of_boolean_inputs(model, effort)
        minimum = least_dnf(model, trial.answers, effort)
        measured = figures(minimum.rules, trial, trial, labelled, leaves_of_dnf(minimum.rules))
        verdict = _by_enumeration(minimum.rules, model, measured["fidelity"], effort)
    else:
        trial = Trial.of_boolean_inputs(model, Effort(seed=effort.seed))
        minimum, verdict = learn_dnf(model, effort)
        measured = figures(minimum.rules, trial, trial, labelled)
    terms = [print_formula(test) for test, _ in minimum.rules.as_list()][:-1]
    details: dict[str, Any] = {"terms": minimum.terms, "literals": minimum.literals}
    return Extraction(
        rules=minimum.rules,
        method="dnf",
        **measured,
        stop_reason=effort.stop_reason,
        verdict=verdict,
        details=details | {"optimal": bool(verdict) and minimum.limit is None},
        notes=(
            *_formula_note("As a formula", minimum.rules, terms),
            *_least_note(minimum, verdict),
        ),
    )


def attempt_proof(rules: Rules, model: Model, effort: Effort) -> Verdict:
    """For rules that a search found, where a proof is a bonus and should not take long."""
    checker = Checker(claim_of_fidelity(rules, model), rules, model, effort)
    is_narrow = len(model.features) <= limits.ENUMERATED_INPUTS
    return checker.verdict(every_input=is_narrow, most_branches=limits.PROVER_BRANCHES // 10)


def _by_enumeration(rules: Rules, model: Model, fidelity: float, effort: Effort) -> Verdict:
    """`fidelity` is over every input, so it settles the matter. Only a flaky model can miss."""
    if fidelity < 1:
        return attempt_proof(rules, model, effort)
    reason = f"all {1 << len(model.features):,} inputs were run"
    return claim_of_fidelity(rules, model).verdict("proved", reason)


def _formula_note(opening: str, rules: Rules, terms: list[str]) -> list[str]:
    if len(rules.target.classes) != 2 or not 0 < len(terms) <= _MOST_TERMS_SHOWN:
        return []
    bracketed = [f"({term})" if "&" in term and len(terms) > 1 else term for term in terms]
    return [f"{opening}: {' | '.join(bracketed)}"]


def _least_note(minimum: Minimum, verdict: Verdict) -> list[str]:
    if not verdict:
        return []
    if minimum.limit is None:
        return ["No DNF of the model has fewer terms."]
    return [f"A DNF with fewer terms may exist: {minimum.limit}."]
