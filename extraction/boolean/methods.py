"""Extracts rules that equal a model on every Boolean input, as an ID3 tree or as a DNF."""

from typing import Any

import numpy as np

from ...core import limits
from ...core.effort import Effort
from ...core.figures import counted
from ...evaluation.fidelity import measure_rules
from ...evaluation.rows import AnsweredRows
from ...logic.covers.minimize import Minimization
from ...logic.printer import print_formula
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.model import Model
from ...models.points import all_points
from ...proofs.claims.agreement import Agreement
from ...proofs.prover import Prover
from ..result import Extraction
from ..thresholds import entropy
from .learner import learn_dnf
from .truth_tables import gains_of, id3, least_dnf, leaves_of_dnf

_MOST_TERMS_SHOWN = 50


def extract_id3(model: Model, labelled: AnsweredRows | None, effort: Effort) -> Extraction:
    """Grow an ID3 tree on the model's whole truth table. Accuracy is measured on `labelled`."""
    all_points(len(model.features))  # refuses a model that is too wide
    inputs = AnsweredRows.of_boolean_inputs(model, effort)
    rules = id3(model, inputs.answers, effort)
    gains = dict(zip(rules.feature_by_name, gains_of(inputs.answers).tolist(), strict=True))
    paths = [
        print_formula(test) for test, label in rules.paths() if label != model.target.classes[0]
    ]
    root_entropy = float(entropy(np.bincount(inputs.answers)))
    measured = measure_rules(rules, inputs, inputs, labelled)
    return Extraction(
        rules=rules,
        method="id3",
        **measured,
        stop_reason=effort.stop_reason,
        verdict=_by_enumeration(rules, model, measured["fidelity"], effort),
        details={"entropy": root_entropy, "gains": gains, "paths": paths[::-1]},
        notes=(
            f"The tree has {counted(len(rules.nodes), 'node')}. "
            f"Root entropy: {root_entropy:.6f} bits.",
            *_formula_note("Its paths", rules, paths[::-1]),
        ),
    )


def extract_dnf(model: Model, labelled: AnsweredRows | None, effort: Effort) -> Extraction:
    """Find a least DNF of the model: from its truth table if that is small, else from queries."""
    if len(model.features) <= limits.ENUMERATED_INPUTS:
        inputs = AnsweredRows.of_boolean_inputs(model, effort)
        minimum = least_dnf(model, inputs.answers, effort)
        measured = measure_rules(
            minimum.rules, inputs, inputs, labelled, leaves_of_dnf(minimum.rules)
        )
        verdict = _by_enumeration(minimum.rules, model, measured["fidelity"], effort)
    else:
        inputs = AnsweredRows.of_boolean_inputs(model, Effort(seed=effort.seed))
        minimum, verdict = learn_dnf(model, effort)
        measured = measure_rules(minimum.rules, inputs, inputs, labelled)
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
    """Try briefly to prove that rules from a search equal the model."""
    prover = Prover(Agreement.of_fidelity(rules, model), effort)
    is_narrow = len(model.features) <= limits.ENUMERATED_INPUTS
    return prover.verdict(every_input=is_narrow, most_branches=limits.PROVER_BRANCHES // 10)


def _by_enumeration(rules: Rules, model: Model, fidelity: float, effort: Effort) -> Verdict:
    """Return the verdict for a `fidelity` that was measured on every input.

    It is below 1 only if the model answers one input in two ways.
    """
    if fidelity < 1:
        return attempt_proof(rules, model, effort)
    reason = f"all {1 << len(model.features):,} inputs were run"
    return Prover(Agreement.of_fidelity(rules, model), effort).result("proved", reason)


def _formula_note(opening: str, rules: Rules, terms: list[str]) -> list[str]:
    """Return the terms as one formula, if there are two classes and few terms."""
    if len(rules.target.classes) != 2 or not 0 < len(terms) <= _MOST_TERMS_SHOWN:
        return []
    bracketed = [f"({term})" if "&" in term and len(terms) > 1 else term for term in terms]
    return [f"{opening}: {' | '.join(bracketed)}"]


def _least_note(minimum: Minimization, verdict: Verdict) -> list[str]:
    """Return a line on whether proved rules have the fewest terms."""
    if not verdict:
        return []
    if minimum.limit is None:
        subject = "the model" if len(minimum.rules.target.classes) <= 2 else "any one class"
        return [f"No DNF of {subject} has fewer terms."]
    return [f"A DNF with fewer terms may exist: {minimum.limit}."]
