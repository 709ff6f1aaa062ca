"""Fits a model and a table to each other, and checks that the model gets the user's values."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...core.errors import DataError, ModelError, errors_in, listing
from ...evaluation.rows import Rows
from ...files.categories import CategoryCheck
from ...files.reading import Reading
from ...files.tables import Data, Table, open_table
from ...files.untouched import untouched_rows, written_dates, written_types
from ...logic.features import Boolean, Category, Number
from ...logic.frames import describe, typed_column
from ...logic.privacy import may_be_names
from ...logic.rules import Rules
from ...models.columns import (
    declared_categories,
    input_columns,
    input_kinds,
    optional_column,
    shown_by,
    target_column,
    with_codes_in_place,
)
from ...models.meaning import require_classes_in, require_no_estimate_of
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.restoring import RestoringRunner
from ...models.runner import Signature
from .models import ModelSource, name_of_model, open_runner


class Binding:
    """Opens a model, and gives it the features that a table's columns show.

    `columns` are all of the table's. Inputs without names take the order that the rules `like`
    declare. An encoder's false and true make a Boolean, unless they declare them as categories.
    """

    def __init__(
        self,
        model: ModelSource,
        data: Data,
        options: ModelOptions,
        reading: Reading,
        *,
        target: str | None = None,
        boolean: bool = False,
        like: Rules | None = None,
    ) -> None:
        self._reading, self._source = reading, name_of_model(model)
        is_file = isinstance(data, str | os.PathLike)
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame() if is_file else None
        self._runner = runner = open_runner(model, frame, options)
        table = open_table(data, reading, runner.signature.names or ())
        self.columns = tuple(table.columns)
        with errors_in(table.name):
            self._target = target_column(table, target, runner.signature)
            columns = input_columns(table, self._target, runner.signature, like)
            own = untouched_rows(data, table, list(columns.values()))
            signature = runner.signature_for(shown_by(table, list(columns.values()), own))
            declared = declared_categories(own, list(columns.values()), options)
            if signature.names is None and signature.codes_apart:
                columns = with_codes_in_place(columns, declared, signature)
                own = None if own is None else own[list(columns)]
            self._signature = signature
            self._kinds, self._codes = input_kinds(
                table, columns, declared, signature, boolean=boolean
            )
            for at, name in enumerate(columns):
                stated = like.feature_by_name.get(name) if like else None
                is_encoded_flag = at in signature.categories and signature.kinds[at] is Boolean
                if is_encoded_flag and isinstance(stated, Category):
                    self._kinds[name] = Category
            own = None if own is None else own.set_axis(list(columns), axis=1)
            self.rows = self._read(table, list(columns.values()), self._target, own)
            if not table.has_types:
                _require_known_spelling(self.rows.frame, signature)
            features = [describe(name, self.rows.frame[name], k) for name, k in self._kinds.items()]
            if boolean and (odd := [f.name for f in features if f != Boolean(f.name)]):
                raise DataError(f"{listing(odd)} must be 0 or 1 in every row for --boolean")
        with errors_in(self._source, ModelError):
            self.model = Model(
                runner, features, self.rows.frame, options, target=self._target, untouched=own
            )
            if self.model.target.is_number:
                self.rows = self._with_true_numbers(self.rows, table, self._target)
            elif not (options.scores or signature.classes):
                self._require_no_regressor(table, list(columns.values()))

    def read(self, data: Data) -> Rows:
        """Read another table with the same columns. It may lack the labels."""
        table = open_table(data, self._reading, list(self._kinds))
        with errors_in(table.name):
            columns = table.matching(self._kinds, "the model")
            own = untouched_rows(data, table, columns)
            own = None if own is None else own.set_axis(list(self._kinds), axis=1)
            rows = self._read(table, columns, target := optional_column(table, self._target), own)
        with errors_in(self._source, ModelError):
            self.model.require_own_answers(rows.frame, own)
        return self._with_true_numbers(rows, table, target) if self.model.target.is_number else rows

    def _require_no_regressor(self, table: Table, inputs: list[str]) -> None:
        """Ask what the output is if the target, or a column beside the inputs, holds amounts."""
        model = self.model
        if self.rows.labels is not None:
            classes = len(model.target.classes)
            require_classes_in(self.rows.labels, classes, is_default=model.is_by_default)
        elif model.is_by_default and (others := [c for c in table.columns if c not in inputs]):
            scores = model.outputs(self.rows.frame).numbers
            for column in others:
                with suppress(DataError):  # it holds no numbers
                    require_no_estimate_of(table.read_whole({column: Number})[column], scores)

    def _with_true_numbers(self, rows: Rows, table: Table, target: str | None) -> Rows:
        """Read a regressor's target again, as numbers. Classes are no truth for a probability."""
        if target is None or self.model.width > 1:
            return replace(rows, labels=None)
        with errors_in(table.name):
            if table.kind_of(target) is Category:
                return replace(rows, labels=None)
            # The inputs are read too, so that the same rows count as empty.
            columns = table.matching(self._kinds, "the model")
            kinds = dict.fromkeys(columns, Category) | {target: Number}
            return replace(rows, labels=table.read_whole(kinds)[target])

    def _read(
        self, table: Table, columns: list[str], target: str | None, own: pd.DataFrame | None
    ) -> Rows:
        """Read the rows, and show the runner the user's `own` value behind each cell."""
        # Codes are read as numbers first, so that 3 and 3.0 are one category.
        kinds = {
            column: Number if name in self._codes else kind
            for column, (name, kind) in zip(columns, self._kinds.items(), strict=True)
        }
        wanted = {**kinds, target: Category} if target else kinds
        frame = table.read_whole(wanted, untrimmed=columns)
        labels = frame.pop(target) if target else None
        frame = frame.set_axis(list(self._kinds), axis=1)
        check = CategoryCheck("the model", forgiving=not table.has_types)
        for at, (name, kind) in enumerate(self._kinds.items()):
            if name in self._codes:
                frame[name] = typed_column(frame[name], Category)
            if kind is Category and (known := self._signature.categories.get(at)):
                frame[name] = check.check(frame[name], known, may_be_missing=True)
        check.warn()
        self._runner.learn(frame, own)
        if own is None and isinstance(self._runner, RestoringRunner):
            types, dates = (
                written_types(table, columns, frame),
                written_dates(table, columns, frame),
            )
            self._runner.restorer.assume(types, dates)
        return Rows(Path(table.name).name, frame, labels)


def _require_known_spelling(frame: pd.DataFrame, signature: Signature) -> None:
    """Raise DataError if a file's column has several categories, and the model knows none of them.

    The model would seem to ignore that column. Only names and keys are all new by nature.
    """
    for at, known in signature.categories.items():
        column = frame.iloc[:, at]
        if known and column.dtype == "category" and not may_be_names(len(known), None):
            found = column.dropna().unique().tolist()
            if len(found) > 1 and set(found).isdisjoint(known):
                raise DataError(
                    f"{column.name!r} holds {listing(found, 3)}, and the model knows only "
                    f"{listing(known, 3)}; write the categories as the model spells them"
                )
