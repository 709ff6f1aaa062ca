"""Runs the chosen method of extraction on the right rows, and measures its result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.choices import BY_SEARCH, DEFAULT_BUDGET, Method
from ..core.effort import Effort
from ..core.errors import DataError, LimitError, listing, warn
from ..core.figures import counted, exact, explained, percent
from ..core.streams import Stream
from ..evaluation.fidelity import measure_rules
from ..evaluation.holdout import UNSEEN, SeenRows, hold_out
from ..evaluation.measure import lost_classes
from ..evaluation.rows import AnsweredRows, notes_on
from ..evaluation.stability import Stability
from ..logic.box import Box
from ..logic.conditions import Concepts
from ..logic.evaluate import classify
from ..logic.features import Feature, Number
from ..logic.privacy import without_identifiers
from ..logic.rules import Rules
from ..models.model import Model
from ..models.points import random_points, to_frame, to_matrix
from ..proofs.domain import Domain
from .abstaining import abstaining, rows_needed
from .atoms import Style
from .boolean.methods import attempt_proof, extract_dnf, extract_id3
from .curve import CurvePoint, smaller_budgets
from .fitting import Fitters, fewest_conditions
from .result import Extraction
from .sample import Sample, default_rule, sample_size

_MOST_TO_REACH_A_FIDELITY = 127
_TIME_FOR_THE_PROOF = 0.2
_ROWS_PER_NEEDED = 20  # for the test of `agree`, which gains little from more
_MOST_LISTED = 1 << 16
_SPLIT_SEED = 0  # every seed holds out the same rows, so that their figures can be compared


@dataclass(frozen=True, kw_only=True)
class Extractor:
    """Holds a model and the options of one extraction.

    `features` are the model's, with the ranges of any box. `has_table` says that the rows are the
    user's, and not a sample of a box. `stability` is the number of other seeds to compare with.
    """

    model: Model
    features: Sequence[Feature]
    method: Method
    max_conditions: int | None
    style: Style
    curve: bool
    stability: int
    min_fidelity: float | None
    agree: float | None
    concepts: Concepts
    max_regions: int
    boolean: bool
    has_table: bool
    effort: Effort

    def run(self, whole: AnsweredRows | None, test: AnsweredRows | None) -> Extraction:
        """Extract rules from the rows `whole`, or from Boolean inputs if there are none."""
        found = self._with_notes(whole, test)
        if whole is None or not self.has_table:
            return found
        curve = [replace(p, rules=without_identifiers(p.rules, len(whole))) for p in found.curve]
        rules = without_identifiers(found.rules, len(whole))
        return replace(found, rules=rules, curve=tuple(curve))

    def _with_notes(self, whole: AnsweredRows | None, test: AnsweredRows | None) -> Extraction:
        if self.model.target.is_number:
            if self.method not in BY_SEARCH:
                self.model.require_classes(f"--method {self.method}")
            if self.style.balanced or self.agree:
                self.model.require_classes("--agree" if self.agree else "--balanced")
            found = self._extract(whole, test)
            answers = (whole or AnsweredRows.of_boolean_inputs(self.model, self.effort)).answers
            notes = (*found.notes, *notes_on(self.model, answers))
            return replace(
                found,
                method="scorecard" if found.method == "scorecard" else "regression tree",
                notes=notes,
            )
        found = self._extract(whole, test)
        # Without rows, a class has a Jaccard index just if some Boolean input gets it.
        given = np.flatnonzero([index is not None for index in found.jaccard.values()])
        notes = notes_on(self.model, given if whole is None else whole.answers)
        if whole is not None and self.method in (*BY_SEARCH, "trepan") and not self.agree:
            notes = (*notes, *self._on_lost_classes(found.rules, whole))
        return replace(found, notes=(*found.notes, *notes))

    def _on_lost_classes(self, rules: Rules, rows: AnsweredRows) -> Iterator[str]:
        """Warn of the classes that the rules mostly miss, and yield a note on them."""
        if lost := lost_classes(classify(rules, rows.frame), rows.answers):
            names = listing(self.model.target.classes[at] for at in lost)
            finding = f"rules miss most rows to which the model gives {names}"
            can_balance = self.method in BY_SEARCH and not self.style.balanced
            warn(f"the {finding}; try {'--balanced, or ' if can_balance else ''}more conditions")
            yield f"The {finding}."

    def _extract(self, whole: AnsweredRows | None, test: AnsweredRows | None) -> Extraction:
        match self.method:
            case "id3":
                return extract_id3(self.model, test or whole, self.effort)
            case "dnf":
                return extract_dnf(self.model, test or whole, self.effort)
            case "exact":
                return self._exact_tree(whole, test)
        return self._by_search(whole, test)

    def _by_search(self, table: AnsweredRows | None, test: AnsweredRows | None) -> Extraction:
        """Search on some rows, and measure on the others."""
        searched, whole, unseen = self._split(table, test)
        (seen := SeenRows()).add(to_frame(searched.rows, self.model.features))
        watched = replace(self, model=self.model.reporting_to(seen.add))
        is_provable = self.boolean and self.method != "cnet" and not self.model.target.is_number
        with self.effort.reserving(_TIME_FOR_THE_PROOF if is_provable else 0):
            by_budget, notes = watched._search(searched, whole)
            rules = by_budget[max(by_budget)]
            if (whole.answers != whole.answers[0]).any():
                self._require_searched(rules)
            stability = self._stability(rules, table, test, whole)
        if unseen is not whole and (described := seen.described(unseen)) is not unseen:
            unseen, notes = described, (*notes, *self._on_every_input(rules))
        return Extraction(
            rules=rules,
            method=self._form_of(rules),
            **measure_rules(rules, whole, unseen, unseen),
            curve=tuple(_point(*each, unseen) for each in sorted(by_budget.items()) if self.curve),
            stability=stability,
            stop_reason=self.effort.stop_reason,
            verdict=attempt_proof(rules, self.model, self.effort) if is_provable else None,
            notes=notes,
        )

    def _form_of(self, rules: Rules) -> Method:
        if self.method != "auto":
            return self.method
        return "scorecard" if rules.scores else "list"

    def _abstaining(
        self, fitters: Fitters, real: Sample, whole: AnsweredRows, agreement: float
    ) -> tuple[Rules, tuple[str, ...]]:
        """Fit rules to some rows, and keep the answers that the other rows show to agree."""
        needed = rows_needed(agreement)
        if len(real) < 2 * needed:
            least = 2 * needed if len(real) == len(whole) else math.ceil(2.5 * needed)
            raise DataError(
                f"--agree {exact(agreement)} needs {needed:,} set-aside rows that are answered "
                f"without an error, and so a table of at least {least:,}; this has {len(whole):,}",
                source=whole.description,
            )
        count = min(len(real) // 2, _ROWS_PER_NEEDED * needed)
        aside, real = real[:count], real[count:][: sample_size(self.model)]
        rules = fitters.on(real).within(self._budget)
        self._require_searched(rules)
        shown = abstaining(rules, fitters.samples[0], aside, agreement)
        return shown.rules, (str(shown), *fitters.remarks_on(rules))

    @property
    def _budget(self) -> int:
        return DEFAULT_BUDGET if self.max_conditions is None else self.max_conditions

    def _require_searched(self, rules: Rules) -> None:
        """Raise LimitError if the search was stopped at its start, whose figures say nothing."""
        if not rules.conditions and self.max_conditions != 0 and self.effort.must_stop():
            raise LimitError(f"{self.effort.why_stopped} before any rule was found")

    def _stability(
        self,
        rules: Rules,
        table: AnsweredRows | None,
        test: AnsweredRows | None,
        whole: AnsweredRows,
    ) -> Stability | None:
        """Run the search with each of the next seeds, and keep those that end in time."""
        others, effort, plain = [], self.effort, replace(self, curve=False)
        for seed in range(effort.seed + 1, effort.seed + 1 + self.stability):
            if effort.must_stop():
                break
            with effort.with_seed(seed):
                (other,) = plain._search(self._split(table, test)[0], whole)[0].values()
            others += [] if effort.must_stop() else [other]
        return Stability.of(rules, others, whole.frame) if others else None

    def _on_every_input(self, rules: Rules) -> Iterator[str]:
        """Yield the fidelity on all combinations of categories and Booleans, if those are few."""
        features = tuple(self.model.features)
        if self.model.target.is_number or rules.abstains:
            return
        if any(isinstance(f, Number) for f in features) or Domain(features).size > _MOST_LISTED:
            return
        frame = to_frame(np.vstack(list(Domain(features).every_point())), features)
        share = percent(float((classify(rules, frame) == self.model.predict(frame)).mean()))
        yield f"On all {len(frame):,} possible inputs, the rules agree with the model on {share}."

    def _exact_tree(self, whole: AnsweredRows | None, test: AnsweredRows | None) -> Extraction:
        from .weights.exact_tree import extract_exact

        if test:
            rows = test.inside(Box.of(self.features))
        elif whole:
            rows = replace(
                whole, description=f"{counted(len(whole), 'row')} of {whole.description}"
            )
        else:
            rows = AnsweredRows.of_boolean_inputs(self.model, self.effort)
        return extract_exact(
            self.model,
            self.features,
            rows,
            self.max_regions,
            self.effort,
            lists_leaves=self.has_table,
        )

    def _split(
        self, whole: AnsweredRows | None, unseen: AnsweredRows | None
    ) -> tuple[Sample, AnsweredRows, AnsweredRows]:
        """Return the rows to search on, all rows, and the rows to measure on."""
        model, effort = self.model, self.effort
        if whole is None:
            unseen = whole = AnsweredRows.of_boolean_inputs(model, effort)
            if not whole.is_everything:
                rng = Stream.BOOLEAN_SEARCH.rng(effort.seed)
                points = random_points(sample_size(model), len(model.features), rng)
                sample = Sample(points.astype(float), model.predict_points(points, effort))
                return sample, whole, unseen
        searched, held_out = hold_out(len(whole), _SPLIT_SEED, spare=unseen is None)
        if not len(searched):
            cause = "one row is too few to both find and measure rules"
            raise DataError(cause, source=whole.description)
        if unseen is None:
            unseen = whole.part(
                held_out, f"{counted(len(held_out), 'row')} of {whole.description} {UNSEEN}"
            )
        for_the_guarantee = _ROWS_PER_NEEDED * rows_needed(self.agree) if self.agree else 0
        searched = searched[: sample_size(model) + for_the_guarantee]
        matrix = to_matrix(whole.frame.iloc[searched], model.features)
        return Sample(matrix, whole.answers[searched]), whole, unseen

    def _search(
        self, real: Sample, whole: AnsweredRows
    ) -> tuple[dict[int, Rules], tuple[str, ...]]:
        """Fit rules to the real rows. Return them by their budget, with any notes on them.

        Only a curve has more than one budget.
        """
        if self.method == "cnet":
            from .weights.cnet import cnet_rules

            return {
                0: cnet_rules(self.model, self.features, real, self.max_regions, self.effort)
            }, ()
        fitters = Fitters(
            self.model, self.method, self.concepts, self.style, self.effort, self.agree
        )
        if self.agree:
            rules, notes = self._abstaining(fitters, real, whole, self.agree)
            return {0: rules}, notes
        if (whole.answers == whole.answers[0]).all():
            return {0: default_rule(self.model, real[:1])}, ()
        if self.min_fidelity is not None:
            rules, note = self._fewest(fitters, real, self.min_fidelity)
            return {rules.conditions: rules}, (note, *fitters.remarks_on(rules))
        fitter, budget = fitters.on(real), self._budget
        found = {budget: fitter.within(budget)}
        for smaller in smaller_budgets(found[budget].conditions) if self.curve else ():
            rules = fitter.within(smaller)
            if self.effort.must_stop():
                break
            found[smaller] = rules
        return found, fitters.remarks_on(found[budget])

    def _fewest(self, fitters: Fitters, real: Sample, fidelity: float) -> tuple[Rules, str]:
        """Search for the fewest conditions that reach a fidelity, and return them with a note."""
        most = _MOST_TO_REACH_A_FIDELITY if self.max_conditions is None else self.max_conditions
        found = fewest_conditions(fitters.on, real, fidelity, most, self.effort)
        is_number = self.model.target.is_number
        figure = f"an R² of {explained(found.fidelity)}" if is_number else percent(found.fidelity)
        figure += f" on {counted(found.rows, 'row')} set aside to choose on"
        self._require_searched(found.rules)
        if self.effort.must_stop():
            outcome = "reach" if found.reaches(fidelity) else "fall short of"
            return (
                found.rules,
                f"Not every size was tried. These {outcome} --min-fidelity: {figure}.",
            )
        if found.reaches(fidelity):
            return (
                found.rules,
                f"These are the fewest conditions found to reach --min-fidelity: {figure}.",
            )
        warn(f"no rules of up to {counted(most, 'condition')} were shown to reach --min-fidelity")
        return found.rules, f"These come nearest to --min-fidelity, with {figure}."


def _point(budget: int, rules: Rules, rows: AnsweredRows) -> CurvePoint:
    found = measure_rules(rules, rows, rows, None)
    rmse = found["residuals"].rmse if rules.target.is_number else None
    return CurvePoint(budget, rules, found["fidelity"], found["fidelity_interval"], rmse)
