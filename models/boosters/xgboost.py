"""Runs an `xgboost.Booster`. Its objective says what its output is."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from ...core.choices import Scores
from ...core.errors import ModelError
from ..runner import Ending, Shown, running_users_code
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.elements import Element, Lookup, compared, largest
from ..symbolic.tensor import Tensor
from .runner import BoosterRunner
from .xgboost_trees import xgboost_margins

_MEANINGS: dict[str, Scores] = {
    "binary:hinge": "label",
    "binary:logistic": "probability",
    "binary:logitraw": "logit",
    "multi:softmax": "label",
    "multi:softprob": "probability",
    "reg:logistic": "probability",
}


class XgboostRunner(BoosterRunner):
    def __init__(self, booster: Any) -> None:
        try:
            learner = json.loads(booster.save_config())["learner"]
            width = booster.num_features()
        except xgboost.core.XGBoostError:
            raise ModelError("the booster is not trained") from None
        objective, sizes = learner["objective"]["name"], learner["learner_model_param"]
        if int(sizes.get("num_target", 1)) > 1:
            raise ModelError("the booster has several targets; rulescope reads one at a time")
        ending = Ending(_MEANINGS.get(objective, "value"), f"its objective is {objective}")
        if '"regressor"' in (booster.attr("scikit_learn") or ""):
            ending = Ending("value", f"it declares itself one, with the objective {objective}")
        super().__init__(booster, booster.feature_names or (), width, ending)
        if ending.meaning == "label":
            classes = tuple(range(max(2, int(sizes["num_class"]))))
            self.signature = replace(self.signature, classes=classes)
        # An estimator that stopped early predicts with its best round, and a booster with all.
        best = booster.attr("best_iteration") if booster.attr("scikit_learn") else None
        self.rounds = 0 if best is None else int(best) + 1

    def takes_pandas_codes(self, at: int, shown: Shown) -> bool:
        return (self.categories or {}).get(at) == []  # as before version 3.1

    def predict(self, rows: Any, *, margins: bool = False) -> Any:
        names, types = self.booster.feature_names, self.booster.feature_types
        matrix = xgboost.DMatrix(
            rows, feature_names=names, feature_types=types, enable_categorical=True
        )
        return self.booster.predict(
            matrix,
            output_margin=margins,
            iteration_range=(0, self.rounds),
            validate_features=bool(names),
        )

    def margins(self, builder: Builder, inputs: list[Element]) -> tuple[Tensor, str]:
        return xgboost_margins(self.booster, builder, inputs, self.categories or {}, self.rounds)

    def reading(self, margins: Tensor, link: str) -> Reading:
        def of_margins(frame: pd.DataFrame) -> list[Witnessed]:
            with running_users_code():
                run = self.predict(self.rows(frame), margins=True)
            return [("the booster's margin", margins.flat, run)]

        if self._ending.meaning != "label":
            usual = super().reading(margins, link)
            return replace(usual, witness=lambda rows: of_margins(rows) + usual.witness(rows))
        first, *others = margins.flat
        choice = largest(margins.flat) if others else compared(first, 0.0, or_equal=False)
        label = Lookup(choice.key, choice.values.astype(np.intp))
        return Reading(margins.builder, [label], label, of_margins)

    def serialised(self) -> bytes:
        return bytes(self.booster.save_raw())
