"""Runs a `lightgbm.Booster`. Its objective says what its output is."""

import re
from math import isnan
from typing import Any

from ...core.choices import Scores
from ..runner import Ending, Shown, code_of
from ..symbolic.builder import Builder
from ..symbolic.elements import Element
from ..symbolic.tensor import Tensor
from .lightgbm_trees import lightgbm_margins
from .runner import BoosterRunner

_OF_PROBABILITIES = ("binary", "cross_entropy", "multiclass", "multiclassova")


class LightgbmRunner(BoosterRunner):
    def __init__(self, booster: Any) -> None:
        named = re.search(r"^objective=(\S*)", booster.model_to_string(1), re.MULTILINE)
        objective = named[1] if named else "custom"
        evidence = f"its objective is {objective}"
        meaning: Scores = "probability" if objective in _OF_PROBABILITIES else "value"
        ending = Ending(meaning, evidence, one_winner=True)
        if objective == "custom":
            ending = Ending(opaque=True)
        super().__init__(booster, booster.feature_name(), booster.num_feature(), ending)

    def takes_pandas_codes(self, at: int, shown: Shown) -> bool:
        is_text = any(isnan(code_of(value)) for value in shown.values(at) or ())
        return self.booster.pandas_categorical is None and is_text

    def predict(self, rows: Any) -> Any:
        return self.booster.predict(rows)

    def margins(self, builder: Builder, inputs: list[Element]) -> tuple[Tensor, str]:
        return lightgbm_margins(self.booster, builder, inputs, self.categories or {})[:2]

    def serialised(self) -> bytes:
        return str(self.booster.model_to_string()).encode()
