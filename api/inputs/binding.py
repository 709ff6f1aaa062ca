"""Fits a model and a table to each other: which column feeds which input, and as what."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...core.errors import DataError, ModelError, errors_in, listing
from ...core.figures import counted
from ...evaluation.rows import Rows
from ...files.categories import CategoryCheck
from ...files.tables import Data, FileTable, MemoryTable, Reading, Table, open_table, read_whole
from ...logic.features import Boolean, Category, Feature, Number
from ...logic.frames import describe, match_columns, typed_column
from ...logic.rules import Rules
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.runner import Signature
from .models import ModelSource, name_of_model, open_runner


class Binding:
    """Opens a model, and gives it the features that a table's columns show.

    `by_position` says that its inputs have no names, so that it takes the columns in file order.
    An encoder's false and true make a Boolean, unless the rules `like` declare them as categories.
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
        self._reading = reading
        is_file = isinstance(data, str | os.PathLike)
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame() if is_file else None
        runner = open_runner(model, frame, options)
        table = open_table(data, reading, runner.signature.names or ())
        self.columns = tuple(table.columns)
        with errors_in(table.name):
            self._target = _target_column(table, target, runner.signature)
            columns = _input_columns(table, self._target, runner.signature)
            self._signature = signature = runner.signature_for(len(columns))
            declared = _declared_categories(table, list(columns.values()), options)
            if signature.names is None and signature.codes_apart:
                columns = _with_codes_in_place(columns, declared, signature)
            self._kinds, self._codes = _kinds(table, columns, declared, signature, boolean=boolean)
            for at, name in enumerate(columns):
                stated = like.feature_by_name.get(name) if like else None
                is_encoded_flag = at in signature.categories and signature.kinds[at] is Boolean
                if is_encoded_flag and isinstance(stated, Category):
                    self._kinds[name] = Category
            self.rows = self._read(table, list(columns.values()), self._target)
            features = [describe(name, self.rows.frame[name], k) for name, k in self._kinds.items()]
            if boolean and (odd := [f.name for f in features if f != Boolean(f.name)]):
                raise DataError(f"{listing(odd)} must be 0 or 1 in every row for --boolean")
        with errors_in(name_of_model(model), ModelError):
            self.model = Model(runner, features, self.rows.frame, options, target=self._target)
        if self.model.target.is_number:
            self.rows = self._with_true_numbers(self.rows, table, self._target)
        says_how_wide = signature.width is not None or signature.numbers_only
        self.by_position = signature.names is None and frame is not None and says_how_wide

    def read(self, data: Data) -> Rows:
        """Read another table with the same columns. It may lack the labels."""
        table = open_table(data, self._reading, list(self._kinds))
        with errors_in(table.name):
            columns = match_columns(self._kinds, table.columns, needed_by="the model")
            rows = self._read(table, columns, target := _optional_column(table, self._target))
        return self._with_true_numbers(rows, table, target) if self.model.target.is_number else rows

    def _with_true_numbers(self, rows: Rows, table: Table, target: str | None) -> Rows:
        """Read a regressor's target again, as numbers. Classes are no truth for a probability."""
        if target is None or self.model.width > 1:
            return replace(rows, labels=None)
        with errors_in(table.name):
            if table.kind_of(target) is Category:
                return replace(rows, labels=None)
            # The inputs are read too, so that the same rows count as empty.
            columns = match_columns(self._kinds, table.columns, needed_by="the model")
            kinds = dict.fromkeys(columns, Category) | {target: Number}
            return replace(rows, labels=read_whole(table, kinds)[target])

    def _read(self, table: Table, columns: list[str], target: str | None) -> Rows:
        # Codes are read as numbers first, so that 3 and 3.0 are one category.
        kinds = {
            column: Number if name in self._codes else kind
            for column, (name, kind) in zip(columns, self._kinds.items(), strict=True)
        }
        frame = read_whole(table, {**kinds, target: Category} if target else kinds)
        labels = frame.pop(target) if target else None
        frame = frame.set_axis(list(self._kinds), axis=1)
        check = CategoryCheck("the model", forgiving=isinstance(table, FileTable))
        for at, (name, kind) in enumerate(self._kinds.items()):
            if name in self._codes:
                frame[name] = typed_column(frame[name], Category)
            if kind is Category and (known := self._signature.categories.get(at)):
                frame[name] = check.check(frame[name], known, may_be_missing=True)
        check.warn()
        return Rows(Path(table.name).name, frame, labels)


def _kinds(
    table: Table,
    columns: dict[str, str],
    declared: set[str],
    signature: Signature,
    *,
    boolean: bool,
) -> tuple[dict[str, type[Feature]], set[str]]:
    """Return the kind of each input, and the names of those whose categories are numbers."""
    kinds, codes = dict[str, type[Feature]](), set()
    for at, (name, column) in enumerate(columns.items()):
        own, is_code = signature.kinds.get(at), at in signature.codes
        if own is not None and not is_code:
            kinds[name] = own
        elif boolean:
            kinds[name] = Boolean
        elif not is_code and column not in declared:
            kinds[name] = table.kind_of(column, takes_text=not signature.numbers_only)
        elif (shown := table.kind_of(column)) is not Number:
            kinds[name] = Boolean if is_code and shown is Boolean else Category
        elif signature.numbers_only and column not in declared and _has_fractions(table, column):
            kinds[name] = Number  # the model cuts it to a whole number first
        else:
            kinds[name] = Category
            codes.add(name)
    return kinds, codes


def _has_fractions(table: Table, column: str) -> bool:
    return bool((read_whole(table, {column: Number})[column] % 1 > 0).any())


def _declared_categories(table: Table, columns: list[str], options: ModelOptions) -> set[str]:
    """Return the columns that `--categorical` names, or that a frame holds as unordered ones."""
    needed_by = "--categorical among the model's inputs"
    declared = set(
        match_columns(dict.fromkeys(options.categorical_columns), columns, needed_by=needed_by)
    )
    if isinstance(table, MemoryTable):
        typed = table.frame[columns].select_dtypes("category")
        declared |= {str(name) for name, column in typed.items() if not column.cat.ordered}
    return declared


def _with_codes_in_place(
    columns: dict[str, str], declared: set[str], signature: Signature
) -> dict[str, str]:
    """Give the declared categories to the inputs that take codes, if they are just as many."""
    if len(declared) != len(signature.codes):
        return columns
    codes = (column for column in columns if column in declared)
    numbers = (column for column in columns if column not in declared)
    ordered = [next(codes if at in signature.codes else numbers) for at in range(len(columns))]
    return {column: column for column in ordered}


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
    """Return the column for each input, under the name that the rules will use."""
    columns = [column for column in table.columns if column != target]
    if signature.names is None:
        if not columns or signature.width not in (None, len(columns)):
            has_one_more = target is None and len(columns) - 1 == signature.width
            wanted = counted(signature.width, "column") if signature.width else "some columns"
            raise DataError(
                f"the model takes {wanted} in file order, but the table "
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
