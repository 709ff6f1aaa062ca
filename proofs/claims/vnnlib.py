"""The claim of a VNN-LIB file: that no input gives the outputs which the file describes."""

from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...core.errors import ModelError
from ...logic.conditions import TRUE, And, Compare, Condition, Or, walk, with_items
from ...logic.evaluate import Evaluator
from ...logic.features import Label, Number
from ...logic.properties import Property
from ...models.model import Model
from ..certificates.entries import Entry, condition_entry
from ..conditions import Translator
from ..domain import Domain
from ..formula import Formula, Literal, Score
from ..query import Query


class OutputProperty(Query):
    """Fails where the file's asserts all hold of the inputs and of the models' own outputs.

    There is a model for each of the file's networks, whose features are that network's inputs.
    """

    failure = "all asserts of the file are met"

    def __init__(self, models: Sequence[Model], text: str, stated: Property) -> None:
        super().__init__(Domain(tuple(starmap(Number, stated.box.items()))), text, models)
        self._networks, self._violation = stated.networks, stated.violation
        self._outputs = {
            name: Score(model, at)
            for model, network in enumerate(stated.networks)
            for at, name in enumerate(network.outputs)
        }

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        return Evaluator(copies[0].join(self._run(copies[0]))).holds(self._violation)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        return {str(name): f"{value:.9g}" for name, value in self._run(copies[0]).iloc[0].items()}

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self.joined(*(self.part(model, "raw") for model in self.models)))
        columns = {name: at for at, name in enumerate(self.domain.names)}
        yield formula, Translator(formula, columns, {}, self._outputs).literal(self._violation)

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        return Evaluator(copies[0]).holds(self._of_inputs(self._violation))

    def scope(self) -> tuple[Formula, Literal]:
        formula, columns = Formula(self.joined()), {n: at for at, n in enumerate(self.domain.names)}
        return formula, Translator(formula, columns, {}).literal(self._of_inputs(self._violation))

    def claim_entry(self) -> Entry:
        numbers = {name: at for at, name in enumerate(self._outputs)}
        return {"kind": "never", "condition": condition_entry(self._violation, {}, numbers)}

    def _of_inputs(self, condition: Condition) -> Condition:
        """Return what a condition asks of the input, whatever the outputs are."""
        if isinstance(condition, And | Or):
            return with_items(condition, list(map(self._of_inputs, condition.items)))
        sums = (part for part in walk(condition) if isinstance(part, Compare))
        has_outputs = any(term.source in self._outputs for each in sums for term in each.terms)
        return TRUE if has_outputs else condition

    def _run(self, frame: pd.DataFrame) -> pd.DataFrame:
        scores = []
        for model, (inputs, outputs, *_) in zip(self.models, self._networks, strict=True):
            scores.append(model.outputs(frame[list(inputs)]).numbers)
            if (count := scores[-1].shape[1]) != len(outputs):
                raise ModelError(f"the model has {count} outputs, and the property {len(outputs)}")
        return pd.DataFrame(np.hstack(scores).astype(float), columns=list(self._outputs))
