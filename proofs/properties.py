"""The claim of a VNN-LIB file: that no input gives the outputs which the file describes."""

from collections.abc import Iterator

import pandas as pd

from ..core.arrays import Mask
from ..core.errors import ModelError
from ..logic.evaluate import Evaluator
from ..logic.features import Label
from ..logic.vnnlib import Property
from ..models.model import Model
from .certificates.entries import Entry, condition_entry
from .conditions import Translator
from .domain import Domain
from .formula import Formula, Literal, Score
from .query import Query


class OutputProperty(Query):
    """Fails where the file's asserts all hold of the input and of the model's own outputs."""

    def __init__(self, model: Model, text: str, stated: Property) -> None:
        super().__init__(Domain(model.features), text)
        self._model, self._violation = model, stated.violation
        self._outputs = {f"Y_{at}": at for at in range(stated.outputs)}

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        return Evaluator(copies[0].join(self._run(copies[0]))).holds(self._violation)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        return {str(name): f"{value:.9g}" for name, value in self._run(copies[0]).iloc[0].items()}

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self.joined(self.part(self._model, "raw")))
        outputs = {name: Score(0, at) for name, at in self._outputs.items()}
        columns = {name: at for at, name in enumerate(self.domain.names)}
        yield formula, Translator(formula, columns, {}, outputs).literal(self._violation)

    def claim_entry(self) -> Entry:
        return {"kind": "never", "condition": condition_entry(self._violation, self._outputs)}

    def _run(self, frame: pd.DataFrame) -> pd.DataFrame:
        scores = self._model.outputs(frame).numbers
        if scores.shape[1] != len(self._outputs):
            raise ModelError(
                f"the model has {scores.shape[1]} outputs, and the property {len(self._outputs)}"
            )
        return pd.DataFrame(scores.astype(float), columns=list(self._outputs))
