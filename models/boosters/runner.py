"""What running the boosters of XGBoost and of LightGBM has in common."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...logic.features import Category, Feature
from ..graph import UnreadableModel
from ..restoring import Restorer, RestoringRunner, are_codes, by_spelling
from ..runner import Ending, Outputs, Shown, Signature, as_numbers, running_users_code
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.elements import Element
from ..symbolic.inputs import restored_inputs
from ..symbolic.tensor import Tensor
from .categories import categories_of, given_names
from .margins import LINKS


class BoosterRunner(RestoringRunner):
    """Gives a booster its columns, with categories as pandas holds them or else as codes."""

    is_row_by_row = True

    def __init__(self, booster: Any, names: Iterable[str], width: int, ending: Ending) -> None:
        self.booster, self._ending = booster, ending
        self.signature = Signature(names=given_names(names), width=width)
        self.categories: dict[int, list[Any]] | None = None
        with suppress(UnreadableModel):  # a table may settle it
            self.signature_for(Shown())

    def signature_for(self, shown: Shown) -> Signature:
        self.categories = categories = categories_of(self.booster, shown)
        known = {at: values for at, values in categories.items() if values}
        self.restorer = Restorer(known, as_pandas=known)
        self._unnamed = {at for at in shown.typed if self.takes_pandas_codes(at, shown)}
        self._takes_frames = bool(known or self._unnamed)
        self.signature = replace(
            self.signature,
            kinds=dict.fromkeys([*categories, *self._unnamed], Category),
            categories={at: tuple(by_spelling(values)) for at, values in known.items()},
            codes=frozenset(
                at
                for at, values in categories.items()
                if are_codes(values) or not (values or at in self._unnamed)
            ),
            numbers_only=not self._takes_frames,
        )
        return self.signature

    def ending(self, frame: pd.DataFrame) -> Ending:
        return self._ending

    def run(self, frame: pd.DataFrame) -> Outputs:
        rows = self.rows(frame)
        with running_users_code():
            return Outputs(None, np.asarray(self.predict(rows)))

    def gets(self, frame: pd.DataFrame, untouched: pd.DataFrame) -> bool:
        return self._takes_frames and super().gets(frame, untouched)

    def run_untouched(self, rows: pd.DataFrame) -> Outputs:
        with running_users_code():
            given = self._named(rows) if self._takes_frames else rows.astype(float).to_numpy()
            return Outputs(None, np.asarray(self.predict(given)))

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        return super().gaps_for(at, column, met) if self._takes_frames else ()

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
        if self.categories is None:
            self.signature_for(Shown())
        if not self._takes_frames:
            return as_numbers(frame)
        restored = self.restorer.restore(frame, self.gaps)
        for at, (name, column) in enumerate(restored.items()):
            if at not in self.restorer.encoded and at not in self._unnamed:
                is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
                restored[name] = column if is_plain else as_numbers(frame.iloc[:, [at]])[:, 0]
        return self._named(restored)

    def _named(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.set_axis(list(self.signature.names or rows.columns), axis=1)

    def _with_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows, with pandas' codes for the categories that the booster did not keep."""
        rows = pd.DataFrame(self.rows(frame))
        for at, (name, column) in enumerate(rows.items()):
            if at in self._unnamed:
                rows[name] = column.cat.codes.where(column.notna())
        return rows

    @abstractmethod
    def takes_pandas_codes(self, at: int, shown: Shown) -> bool:
        """Tell whether it kept no names for a column of pandas categories, and takes its codes."""

    @abstractmethod
    def margins(self, builder: Builder, inputs: list[Element]) -> tuple[Tensor, str]:
        """Return the symbols of the margins, and the name of the link that makes the output."""

    @abstractmethod
    def predict(self, rows: Any) -> Any:
        """Return the booster's output for a frame or a matrix."""
