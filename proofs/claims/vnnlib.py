"""The claim of a VNN-LIB file: that no input gives the outputs which the file describes."""

from collections.abc import Iterator

import pandas as pd

from ...core.arrays import Mask
from ...core.errors import ModelError
from ...logic.conditions import TRUE, And, Compare, Condition, Or, walk, with_items
from ...logic.evaluate import Evaluator
from ...logic.features import Label
from ...logic.vnnlib import Property
from ...models.model import Model
from ..certificates.entries import Entry, condition_entry
from ..conditions import Translator
from ..domain import Domain
from ..formula import Formula, Literal, Score
from ..query import Query


class OutputProperty(Query):
    """Fails where the file's asserts all hold of the input and of the model's own outputs."""

    def __init__(self, model: Model, text: str, stated: Property) -> None:
        super().__init__(Domain(model.features), text, [model])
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

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        return Evaluator(copies[0]).holds(self._of_inputs(self._violation))

    def scope(self) -> tuple[Formula, Literal]:
        formula, columns = Formula(self.joined()), {n: at for at, n in enumerate(self.domain.names)}
        return formula, Translator(formula, columns, {}).literal(self._of_inputs(self._violation))

    def claim_entry(self) -> Entry:
        return {"kind": "never", "condition": condition_entry(self._violation, self._outputs)}

    def _of_inputs(self, condition: Condition) -> Condition:
        """Return what a condition asks of the input, whatever the outputs are."""
        if isinstance(condition, And | Or):
            return with_items(condition, list(map(self._of_inputs, condition.items)))
        sums = (part for part in walk(condition) if isinstance(part, Compare))
        has_outputs = any(term.source in self._outputs for each in sums for term in each.terms)
        return TRUE if has_outputs else condition

    def _run(self, frame: pd.DataFrame) -> pd.DataFrame:
        scores = self._model.outputs(frame).numbers
        if scores.shape[1] != len(self._outputs):
            raise ModelError(
                f"the model has {scores.shape[1]} outputs, and the property {len(self._outputs)}"
            )
        return pd.DataFrame(scores.astype(float), columns=list(self._outputs))
