"""Runs a `lightgbm.Booster`. Its objective says what its output is."""

from typing import Any

import pandas as pd

from ...core.choices import Scores
from ...core.errors import ModelError
from ..runner import Ending
from ..symbolic.builder import Builder
from ..symbolic.elements import Element
from ..symbolic.tensor import Tensor
from .categories import categories_of
from .lightgbm_trees import lightgbm_margins
from .runner import BoosterRunner

_OF_PROBABILITIES = ("binary", "cross_entropy", "multiclass", "multiclassova")


class LightgbmRunner(BoosterRunner):
    def __init__(self, booster: Any, like: pd.DataFrame | None) -> None:
        objective = booster.dump_model(num_iteration=1).get("objective", "").partition(" ")[0]
        evidence = f"its objective is {objective}"
        meaning: Scores = "probability" if objective in _OF_PROBABILITIES else "value"
        ending = Ending(meaning, evidence, one_winner=True)
        if objective in ("", "custom"):
            ending = Ending()
        super().__init__(booster, like, booster.feature_name(), booster.num_feature(), ending)
        is_unmatched = booster.pandas_categorical and not any(categories_of(booster).values())
        if is_unmatched and not self._takes_frames:
            raise ModelError(
                "the booster does not say which columns its lists of categories belong to; give it "
                "a pandas frame with the types that it was trained on"
            )

    def takes_pandas_categories(self, categories: dict[int, list[Any]]) -> bool:
        return bool(self.booster.pandas_categorical)

    def predict(self, rows: Any) -> Any:
        return self.booster.predict(rows)

    def margins(self, builder: Builder, inputs: list[Element]) -> tuple[Tensor, str]:
        return lightgbm_margins(self.booster, builder, inputs)

    def serialised(self) -> bytes:
        return str(self.booster.model_to_string()).encode()
