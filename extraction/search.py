"""The methods of `extract` that fit rules to rows, and the options that steer them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.choices import Method
from ..core.effort import Effort
from ..core.errors import errors_in, warn
from ..core.figures import counted, percent
from ..evaluation.trial import Trial
from ..files.paths import FilePath, is_path
from ..files.text import read_text
from ..logic.conditions import Concepts
from ..logic.features import Feature
from ..logic.parser import parse_concepts
from ..logic.rules import Rules
from ..models.model import Model
from .fewest import fewest_conditions
from .sample import Sample, default_rule


@dataclass(frozen=True)
class Search:
    """`features` are the model's, with the ranges of any box."""

    model: Model
    features: Sequence[Feature]
    method: Method
    budget: int
    linear: bool
    min_fidelity: float | None
    concepts: Concepts
    max_regions: int

    def run(self, real: Sample, whole: Trial, effort: Effort) -> tuple[Rules, tuple[str, ...]]:
        """The rules, and any notes on them."""
        if self.method == "cnet":
            from .exact_tree import cnet_rules

            return cnet_rules(self.model, self.features, real, self.max_regions, effort), ()
        if (whole.answers == whole.answers[0]).all():
            label = self.model.target.classes[whole.answers[0]]
            warn(f"the model gives {label!r} for every row, so the rules are one default rule")
            return default_rule(self.model, real), ()
        if self.min_fidelity is None:
            return self._within(real, self.budget, effort), ()
        found = fewest_conditions(self._within, real, self.min_fidelity, self.budget, effort)
        figure = f"{percent(found.fidelity)} on {counted(found.rows, 'row')} set aside to choose on"
        if not found.reaches(self.min_fidelity):
            warn(f"no rules of up to {self.budget} conditions were shown to reach --min-fidelity")
            return found.rules, (f"These come nearest to --min-fidelity, with {figure}.",)
        return found.rules, (
            f"These are the fewest conditions found to reach --min-fidelity: {figure}.",
        )

    def _within(self, real: Sample, budget: int, effort: Effort) -> Rules:
        if self.method == "trepan":
            from .trepan import extract_trepan

            return extract_trepan(self.model, real, self.concepts, budget=budget, effort=effort)
        from .rule_list import extract_list

        return extract_list(
            self.model, real, self.concepts, budget=budget, linear=self.linear, effort=effort
        )


def read_concepts(
    source: FilePath | None, features: Sequence[Feature], encoding: str | None
) -> Concepts:
    if source is None:
        return ()
    is_text = not is_path(source)
    with errors_in("the concepts given as text" if is_text else os.fspath(source)):
        return parse_concepts(str(source) if is_text else read_text(source, encoding), features)
