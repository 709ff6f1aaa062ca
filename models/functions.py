"""Runs a plain function, or an object with a `predict` method, as a model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..logic.features import Feature
from ..logic.frames import as_frame
from .graph import NoWeights
from .restoring import Restorer, RestoringRunner
from .runner import Ending, Outputs, Signature, as_label, running_users_code
from .symbolic.checking import Reading


class FunctionRunner(RestoringRunner):
    """Calls the function with a frame like `like`, or with an array if there is none."""

    def __init__(
        self, function: Callable[[Any], Any], like: pd.DataFrame | None, categorical: Sequence[str]
    ) -> None:
        self._function, self._name = function, getattr(function, "__name__", "")
        classes = getattr(getattr(function, "__self__", None), "classes_", ())
        is_classifier = self._name == "predict" and np.ndim(classes) == 1 and np.size(classes)
        self.signature = Signature(
            classes=tuple(map(as_label, np.asarray(classes))) if is_classifier else None,
            any_names=like is not None,
        )
        self.restorer = Restorer({}, categorical)
        self._labels = {} if like is None else dict(zip(as_frame(like), like, strict=True))

    def ending(self, frame: pd.DataFrame) -> Ending:
        if self._name == "predict_proba":
            return Ending("probability", "they come from predict_proba")
        return Ending(opaque=True)

    def run_untouched(self, rows: pd.DataFrame) -> Outputs:
        takes_frames = self.signature.any_names
        given = rows.rename(columns=self._labels) if takes_frames else rows.to_numpy(copy=True)
        with running_users_code():
            values = np.asarray(self._function(given))
        return Outputs(values, None) if self.signature.classes else Outputs.of_array(values)

    def read(self, features: Sequence[Feature]) -> Reading:
        raise NoWeights("a function shows no weights")
