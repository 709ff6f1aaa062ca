"""Runs an ONNX model through onnxruntime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import pandas as pd

from ...core.errors import DataError, ModelError
from ...core.onnx_metadata import external_locations, stored_metadata
from ...logic.features import Boolean, Category, Feature
from ...logic.frames import spell_value
from ..gaps import Gaps
from ..graph import UnreadableModel
from ..runner import Ending, Outputs, Runner, Signature, as_numbers, running_users_code
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.elements import Affine, Element
from ..symbolic.tensor import Tensor, elements_of
from .categories import known_categories
from .outputs import classes_of, ending_of, output_names
from .ports import Port, columns_of, ports_of
from .reader import Symbolic, read_values
from .session import open_session, reason_of, with_outputs
from .structure import Structure

_GAP_WORDS = ("", "nan")


class OnnxRunner(Runner):
    """Feeds a typed frame to a model's input tensors, and reads its labels and scores."""

    def __init__(self, model: onnx.ModelProto) -> None:
        if external_locations(model):
            raise ModelError("the model was loaded without its weights files; give its path")
        self.model, self._ports = model, ports_of(model.graph)
        structure = Structure(model)
        self._labels, self.score_output = output_names(structure)
        self._session = open_session(with_outputs(model, self._outputs))
        self._ending = (
            Ending() if self.score_output is None else ending_of(structure, self.score_output)
        )
        self._words = known_categories(structure, self._ports)
        self.signature = _signature(structure, self._ports, self.answer_output, self._words)

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        """Return words, since a tensor of text has no gaps. Exporters spell NaN and None out."""
        if at not in self.signature.texts:
            return ()
        words = self._words.get(at, ())
        if not met:
            may_be_none = "None" in words and "None" not in column.cat.categories
            return [word for word in _GAP_WORDS if word in words] or ["None" if may_be_none else ""]
        spelled = [str(gap) if isinstance(gap, str) or str(gap) in words else "" for gap in met]
        return spelled if words else [*spelled, *map(str, met)]

    def run_untouched(self, rows: pd.DataFrame) -> Outputs | None:
        if self.signature.target:  # our training read its table as we read this one
            return None

        def cells(at: int) -> Any:
            column = rows.iloc[:, at]
            if at not in self.signature.texts:
                return column.to_numpy(np.float64, na_value=np.nan)
            gap = self.gaps.get(str(column.name), "")
            return [
                v if isinstance(v, str) else gap if pd.isna(v) else spell_value(v)
                for v in column.array
            ]

        with running_users_code():
            return self.run(pd.DataFrame({name: cells(at) for at, name in enumerate(rows)}))

    def ending(self, frame: pd.DataFrame) -> Ending:
        return self._ending

    def run(self, frame: pd.DataFrame) -> Outputs:
        values = self._values(self._session, self._outputs, frame)
        if self.answer_output not in values:
            raise ModelError(f"the model must answer each row, and {self.answer_output!r} does not")
        return Outputs(values.get(self._labels), values.get(self.score_output))

    def read(self, features: Sequence[Feature]) -> Reading:
        builder, values = read_values(self.model, self._ports, features, self.gaps)
        computed = {
            name: value.flat
            for name, value in values.items()
            if isinstance(value, Tensor) and any(isinstance(each, Affine) for each in value.flat)
        }

        def witness(frame: pd.DataFrame) -> list[Witnessed]:
            if not computed:
                return []
            session = open_session(with_outputs(self.model, computed), threads=1)
            run = self._values(session, list(computed), frame)
            return [(f"the value {name!r}", computed[name], run.get(name, ())) for name in computed]

        answer = _elements(values[self.answer_output])
        label = answer if isinstance(answer, UnreadableModel) else answer[0]
        scores = [] if self.score_output is None else _elements(values[self.score_output])
        return Reading(builder, scores, label, witness)

    def serialised(self) -> bytes:
        return bytes(self.model.SerializeToString())

    @property
    def answer_output(self) -> str:
        """Return the name of the output with the labels, or else of that with the scores."""
        return self._outputs[0]

    @property
    def _outputs(self) -> list[str]:
        return [name for name in (self._labels, self.score_output) if name is not None]

    def _values(
        self, session: Any, names: list[str], frame: pd.DataFrame
    ) -> dict[Any, npt.NDArray[Any]]:
        """Return the outputs of these names that have a row for each row."""
        tables = [
            _table(frame.iloc[:, columns.start : columns.stop], port, self.gaps)
            for port, columns in zip(
                self._ports, columns_of(self._ports, frame.shape[1]), strict=True
            )
        ]
        size = max(port.batch for port in self._ports) or len(frame)
        # A fixed batch is filled up with rows from the start.
        rows = np.arange(-(-len(frame) // size) * size) % len(frame)
        inputs, batches = (
            [port.name for port in self._ports],
            [
                table[rows].reshape(len(rows) // size, *port.shape_for(size))
                for port, table in zip(self._ports, tables, strict=True)
            ],
        )
        try:
            results = [
                session.run(names, dict(zip(inputs, batch, strict=True)))
                for batch in zip(*batches, strict=True)
            ]
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"the model fails on these columns: {reason_of(error)}") from error
        by_output = (_by_row(each, size) for each in zip(*results, strict=True))
        outputs = zip(names, by_output, strict=True)
        return {
            name: values.reshape(len(rows), -1)[: len(frame)]
            for name, values in outputs
            if values.size and values.size % len(rows) == 0
        }


def _signature(
    structure: Structure, ports: list[Port], answer: str, words: dict[int, tuple[str, ...]]
) -> Signature:
    metadata = stored_metadata(structure.model)
    named = all(port.width == 1 for port in ports) and (len(ports) > 1 or bool(metadata))
    names = tuple(metadata.get("names") or (port.name for port in ports if named))
    types = [port.dtype.kind for port in ports for _ in range(port.width or 1)]
    # A single word is an imputer's test for missing, whose encoder we could not follow.
    categories = {
        at: tuple(word for word in known if word not in _GAP_WORDS)
        for at, known in words.items()
        if len(known) != 1
    }
    booleans = [at for at, name in enumerate(names) if name in metadata.get("booleans", ())]
    kinds: dict[int, type[Feature]] = dict.fromkeys(categories, Category)
    kinds |= {at: Category for at, kind in enumerate(types) if kind == "O"}
    kinds |= {at: Boolean for at, kind in enumerate(types) if kind == "b" or at in booleans}
    codes = frozenset(at for at in categories if types[at] not in "Ob")
    by_port = columns_of(ports, 0)
    return Signature(
        names=names or None,
        width=len(types) if ports[0].width else None,
        shape=ports[0].shape if len(ports) == 1 else None,
        kinds=kinds,
        categories={
            at: known for at, known in categories.items() if known and kinds[at] is Category
        },
        codes=codes,
        whole_numbers=frozenset(at for at, kind in enumerate(types) if kind in "iu"),
        codes_apart=len(ports) > 1 and all(codes.isdisjoint(c) or codes >= set(c) for c in by_port),
        numbers_only=True,
        classes=classes_of(structure, answer),
        target=metadata.get("target"),
    )


def _by_row(batches: Sequence[Any], rows: int) -> npt.NDArray[Any]:
    """Return the values flat, by row. A stack of an ensemble's members has the rows second."""
    first = batches[0]
    is_stack = np.ndim(first) == 3 and first.shape[1] == rows and len(first) % rows
    return np.concatenate([each.swapaxes(0, 1) for each in batches] if is_stack else batches, None)


def _elements(value: Symbolic) -> list[Element] | UnreadableModel:
    return value if isinstance(value, UnreadableModel) else list(elements_of(value).flat)


def _table(columns: pd.DataFrame, port: Port, gaps: Gaps) -> npt.NDArray[Any]:
    if port.dtype.kind == "O":
        return (
            columns.astype(object)
            .fillna({n: gaps.get(str(n), "") for n in columns})
            .to_numpy(object)
        )
    values = as_numbers(columns)
    if port.dtype.kind != "f" and (wrong := (values != values.round()).any(axis=0)).any():
        name = columns.columns[wrong][0]
        raise DataError(f"the model takes {name!r} as whole numbers, none of them missing")
    with np.errstate(over="ignore"):
        return values.astype(port.dtype)
