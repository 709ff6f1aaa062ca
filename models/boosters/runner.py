"""What running the boosters of XGBoost and of LightGBM has in common."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...logic.features import Category, Feature
from ..graph import UnreadableModel
from ..restoring import Restorer, are_codes, by_spelling
from ..runner import Ending, Outputs, Runner, Signature, as_numbers, running_users_code
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.elements import Element
from ..symbolic.inputs import restored_inputs
from ..symbolic.tensor import Tensor
from .categories import categories_of, given_names
from .margins import LINKS


class BoosterRunner(Runner):
    """Gives a booster its columns, with categories as pandas holds them or else as codes."""

    def __init__(
        self,
        booster: Any,
        like: pd.DataFrame | None,
        names: Iterable[str],
        width: int,
        ending: Ending,
    ) -> None:
        self.booster, self._ending = booster, ending
        categories = categories_of(booster)
        known = {at: values for at, values in categories.items() if values}
        has_types = like is not None and like.select_dtypes("category").shape[1] > 0
        self._restorer = Restorer(like, known, as_pandas=known)
        self._takes_frames = bool(known) or (has_types and self.takes_pandas_categories(categories))
        self.signature = Signature(
            names=given_names(names),
            width=width,
            kinds=dict.fromkeys(categories, Category),
            categories={at: tuple(by_spelling(values)) for at, values in known.items()},
            codes=frozenset(
                at
                for at, values in categories.items()
                if are_codes(values) or not (values or has_types)
            ),
            numbers_only=not self._takes_frames,
        )

    def ending(self, frame: pd.DataFrame) -> Ending:
        return self._ending

    def run(self, frame: pd.DataFrame) -> Outputs:
        rows = self.rows(frame)
        with running_users_code():
            return Outputs(None, np.asarray(self.predict(rows)))

    def read(self, features: Sequence[Feature]) -> Reading:
        builder = Builder(features)
        builder.step_name = "Booster"
        try:
            margins, link = self.margins(builder, restored_inputs(builder, self._with_codes))
        except UnreadableModel as error:
            raise UnreadableModel(f"the step Booster cannot be read: {error.cause}") from None
        return self.reading(margins, link)

    def reading(self, margins: Tensor, link: str) -> Reading:
        """Return the reading whose scores are the link's function of the margins."""
        scores = LINKS[link](margins).flat

        def witness(frame: pd.DataFrame) -> list[Witnessed]:
            return [("the booster's output", scores, self.run(frame).numbers)]

        return Reading(margins.builder, scores, scores[0], witness)

    def rows(self, frame: pd.DataFrame) -> Any:
        """Return a typed frame as the booster takes it."""
        if not self._takes_frames:
            return as_numbers(frame)
        restored = self._restorer.restore(frame)
        return restored.set_axis(list(self.signature.names or restored.columns), axis=1)

    def _with_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows, with pandas' codes for the categories that the booster did not keep."""
        rows, known = pd.DataFrame(self.rows(frame)), self.signature.categories
        for at, (name, column) in enumerate(rows.items()):
            if isinstance(column.dtype, pd.CategoricalDtype) and at not in known:
                rows[name] = column.cat.codes.where(column.notna())
        return rows

    @abstractmethod
    def margins(self, builder: Builder, inputs: list[Element]) -> tuple[Tensor, str]:
        """Return the symbols of the margins, and the name of the link that makes the output."""

    @abstractmethod
    def takes_pandas_categories(self, categories: dict[int, list[Any]]) -> bool:
        """Tell whether a column of pandas categories stands for its codes, not for its values."""

    @abstractmethod
    def predict(self, rows: Any) -> Any:
        """Return the booster's output for a frame or a matrix."""
