"""What the rules of a report are held against: a model, labels, or only rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.effort import Effort
from ...core.errors import DataError, ModelError, OptionError, errors_in, listing
from ...evaluation.comparison import Comparison, against_truth
from ...evaluation.trial import Trial
from ...files.categories import CategoryCheck
from ...files.tables import Data, FileTable, Reading, open_table, read_whole
from ...logic.features import Category, Feature, Label
from ...logic.frames import match_columns
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.model import Model
from ..predict import as_inputs
from ..verify import verify
from .binding import NO_LABEL, Binding, ModelSource, label_positions, name_of_model
from .boolean_models import Inputs, boolean_model
from .boxes import BoxSource, Ranges, boxed_model, even_trial
from .rule_files import RulesSource, as_rules


@dataclass(frozen=True)
class Findings:
    """`against` is whose answers the rows of `run` have, if anyone's."""

    run: Comparison | None = None
    against: str | None = None
    audit: dict[str, Any] = field(default_factory=dict)
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Subject:
    model: ModelSource | None
    data: Data | None
    target: str | None
    truth: RulesSource | None
    boolean: bool
    inputs: Inputs
    box: BoxSource | None
    classes: Sequence[Label] | None
    argmin: bool
    reading: Reading

    def findings(self, rules: Rules, effort: Effort) -> Findings:
        if self.data is None and self.target is not None:
            raise OptionError("--target names a column of --data, so give that too")
        if self.model is None:
            if self.truth is not None or self.boolean or self.box is not None:
                raise OptionError("--truth, --boolean and --box judge a --model, so give that too")
            return Findings() if self.data is None else self._without_model(rules, self.data)
        with errors_in(name_of_model(self.model), ModelError):
            model, trial = self._trial(rules, effort)
            run, truth = Comparison(rules, "the rules", model, trial), self.truth
            if truth is not None:
                truth = as_rules(truth, self.reading.encoding, features=model.features)
            return Findings(
                run, "the model", against_truth(run, truth, model), self._proof(rules, effort)
            )

    def _trial(self, rules: Rules, effort: Effort) -> tuple[Model, Trial]:
        naming: dict[str, Any] = {"classes": self.classes, "argmin": self.argmin}
        if self.data is not None:
            binding = Binding(
                self.model,
                self.data,
                target=self.target,
                reading=self.reading,
                boolean=self.boolean,
                **naming,
            )
            return binding.model, Trial.of(binding.rows, binding.model)
        if self.boolean:
            model = boolean_model(self.model, inputs=self.inputs, like=rules, **naming)
            return model, Trial.of_boolean_inputs(model, effort)
        if self.box is None:
            raise OptionError("give --data, --box, or --boolean if every input is 0 or 1")
        model = boxed_model(self.model, Ranges(self.box, self.reading), like=rules, **naming)
        return model, even_trial(model, effort.seed)

    def _proof(self, rules: Rules, effort: Effort) -> Verdict | None:
        if not self.boolean and self.box is None:
            return None
        return verify(
            rules,
            self.model,
            boolean=self.boolean,
            inputs=self.inputs,
            box=self.box,
            classes=self.classes,
            argmin=self.argmin,
            seed=effort.seed,
            time_limit=effort.limit_left,
            encoding=self.reading.encoding,
            decimal=self.reading.decimal,
        )

    def _without_model(self, rules: Rules, data: Data) -> Findings:
        table, features = (
            open_table(data, self.reading, [*rules.feature_by_name]),
            rules.used_features,
        )
        with errors_in(table.name):
            columns = match_columns(
                [f.name for f in features], table.columns, needed_by="the rules"
            )
            targets = [self.target] if self.target else []
            targets = match_columns(targets, table.columns, needed_by="the target")
            kinds: dict[str, type[Feature]] = dict(zip(columns, map(type, features), strict=True))
            whole = read_whole(table, kinds | dict.fromkeys(targets, Category))
            categories = CategoryCheck("the rules", forgiving=isinstance(table, FileTable))
            frame = as_inputs(whole[columns], features, categories)
            categories.warn()
            answers = np.zeros(len(frame), np.intp)
            for target in targets:
                answers = label_positions(whole[target], rules.target.classes)
                if not (answers >= 0).any():
                    labels, classes = (
                        listing(whole[target].cat.categories),
                        listing(rules.target.classes),
                    )
                    raise DataError(f"the labels ({labels}) are not the classes ({classes})")
        kept = np.flatnonzero(answers != NO_LABEL)
        description = f"{len(kept):,} rows of {Path(table.name).name}"
        trial = Trial(description, frame.iloc[kept], answers[kept])
        return Findings(
            Comparison(rules, "the rules", rules, trial), "the labels" if targets else None
        )
