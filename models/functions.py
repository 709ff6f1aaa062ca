"""Runs a plain function, or an object with a `predict` method, as a model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..logic.features import Feature
from ..logic.frames import as_frame
from .graph import NoWeights
from .restoring import Restorer
from .runner import Ending, Outputs, Runner, Signature, running_users_code
from .symbolic.checking import Reading


class FunctionRunner(Runner):
    """Calls the function with a frame like `like`, or with an array if there is none."""

    def __init__(
        self, function: Callable[[Any], Any], like: pd.DataFrame | None, categorical: Sequence[str]
    ) -> None:
        self.signature = Signature()
        self._function, self._takes_frames = function, like is not None
        self._restorer = Restorer(like, {}, categorical)
        self._labels = {} if like is None else dict(zip(as_frame(like), like, strict=True))

    def ending(self, frame: pd.DataFrame) -> Ending:
        return Ending(plain_function=True)

    def run(self, frame: pd.DataFrame) -> Outputs:
        restored = self._restorer.restore(frame)
        rows = (
            restored.rename(columns=self._labels)
            if self._takes_frames
            else restored.to_numpy(copy=True)
        )
        with running_users_code():
            values = np.asarray(self._function(rows))
        if values.dtype == object and pd.api.types.infer_dtype(values.ravel()) == "floating":
            values = values.astype(np.float64)
        return Outputs.of_array(values)

    def read(self, features: Sequence[Feature]) -> Reading:
        raise NoWeights("a function shows no weights")
