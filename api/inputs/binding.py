"""Fits a model and a table to each other: which column feeds which input, and as what."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.errors import DataError, ModelError, OptionError, errors_in, listing
from ...evaluation.rows import Rows
from ...files.categories import CategoryCheck
from ...files.tables import Data, FileTable, Reading, Table, open_table, read_whole
from ...logic.features import Boolean, Category, Label
from ...logic.frames import describe, match_columns
from ...models.model import BlackBox, Runner, Signature, as_label
from ...models.options import ModelOptions
from ...models.python_runners import python_runner

ModelSource = Any
"""An ONNX file or model, a fitted scikit-learn estimator, a PyTorch module or a function."""


class Binding:
    """A model, with the features that `data` gives its inputs."""

    def __init__(
        self,
        model: ModelSource,
        data: Data,
        options: ModelOptions,
        reading: Reading,
        *,
        target: str | None = None,
        boolean: bool = False,
    ) -> None:
        self._reading = reading
        is_file = isinstance(data, str | os.PathLike)
        like = data if isinstance(data, pd.DataFrame) else pd.DataFrame() if is_file else None
        runner = open_runner(model, like)
        self._signature = signature = runner.signature
        table = open_table(data, reading, signature.names or ())
        with errors_in(table.name):
            self._target = _target_column(table, target, signature)
            columns = _input_columns(table, self._target, signature)
            self._kinds = {
                name: signature.kinds.get(at)
                or (Boolean if boolean else None)
                or table.kind_of(column, takes_text=not signature.numbers_only)
                for at, (name, column) in enumerate(columns.items())
            }
            self.rows = self._read(table, list(columns.values()), self._target)
            features = [
                describe(name, self.rows.frame[name], kind) for name, kind in self._kinds.items()
            ]
            if boolean and (odd := [f.name for f in features if f != Boolean(f.name)]):
                raise DataError(f"{listing(odd)} must be 0 or 1 in every row for --boolean")
        with errors_in(name_of_model(model), ModelError):
            self.model = BlackBox(
                runner,
                features,
                self.rows.frame,
                target=self._target,
                class_names=as_labels(options.classes),
                argmin=options.argmin,
            )
        self.by_position = (
            signature.names is None
            and (is_file or like is not None)
            and (signature.width is not None or signature.numbers_only)
        )

    def read(self, data: Data) -> Rows:
        """Another table with the same columns. It may lack the labels."""
        table = open_table(data, self._reading, list(self._kinds))
        with errors_in(table.name):
            columns = match_columns(self._kinds, table.columns, needed_by="the model")
            return self._read(table, columns, _optional_column(table, self._target))

    def _read(self, table: Table, columns: list[str], target: str | None) -> Rows:
        kinds = dict(zip(columns, self._kinds.values(), strict=True))
        frame = read_whole(table, {**kinds, target: Category} if target else kinds)
        labels = frame.pop(target) if target else None
        frame = frame.set_axis(list(self._kinds), axis=1)
        check = CategoryCheck("the model", forgiving=isinstance(table, FileTable))
        for at, name in enumerate(self._kinds):
            if known := self._signature.categories.get(at):
                frame[name] = check.check(frame[name], known, may_be_missing=True)
        check.warn()
        return Rows(Path(table.name).name, frame, labels)


def open_runner(model: ModelSource, like: pd.DataFrame | None) -> Runner:
    is_path = isinstance(model, str | os.PathLike)
    if not is_path and type(model).__name__ != "ModelProto":
        return python_runner(model, like)
    from ...files.onnx_files import read_onnx
    from ...models.onnx_runner import OnnxRunner

    with errors_in(name_of_model(model)):
        return OnnxRunner(read_onnx(model) if is_path else model)


def name_of_model(model: ModelSource) -> str | None:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None


def as_labels(names: Sequence[Any] | None) -> list[Label] | None:
    if names is None:
        return None
    labels = [as_label(name) for name in names]
    if isinstance(names, str) or len(set(map(str, labels))) < max(2, len(labels)) or "" in labels:
        raise OptionError(
            f"the classes must be a list of two or more distinct names, not {names!r}"
        )
    return labels


def _target_column(table: Table, target: str | None, signature: Signature) -> str | None:
    if target is None:
        return _optional_column(table, signature.target)
    return match_columns([target], table.columns, needed_by="the target")[0]


def _optional_column(table: Table, name: str | None) -> str | None:
    try:
        return match_columns([name], table.columns, needed_by="")[0] if name else None
    except DataError:
        return None


def _input_columns(table: Table, target: str | None, signature: Signature) -> dict[str, str]:
    """The column for each input, keyed by the name that the rules will use."""
    columns = [column for column in table.columns if column != target]
    if signature.names is None:
        if not columns or signature.width not in (None, len(columns)):
            has_one_more = target is None and len(columns) - 1 == signature.width
            raise DataError(
                f"the model takes {signature.width or 'some'} columns in file order, but the table "
                f"has {len(columns)}{' beside the target' if target else ''}: {listing(columns)}"
                + ("; name the column of labels with --target" if has_one_more else "")
            )
        return {column: column for column in columns}
    if target in signature.names:
        raise DataError(f"the target {target!r} is one of the model's inputs")
    # Exporters rewrite names into identifiers. The user's own spelling is the better one.
    own = {} if signature.target else {re.sub(r"^(?=\d)|[^\w+]", "_", c): c for c in columns}
    names = [name if name in columns else own.get(name, name) for name in signature.names]
    matches = match_columns(names, columns, needed_by="the model")
    return dict(zip(names if isinstance(table, FileTable) else matches, matches, strict=True))
