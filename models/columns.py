"""Decides which column of a table feeds which input of a model, and as what kind."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Protocol

import pandas as pd

from ..core.errors import DataError, listing
from ..core.figures import counted
from ..logic.features import Boolean, Category, Feature, Number, default_names
from ..logic.frames import match_columns, spell_value
from ..logic.rules import Rules
from .options import ModelOptions
from .runner import Shown, Signature


class Table(Protocol):
    """Gives the columns of a user's table, as `files.tables` reads it."""

    columns: list[str]
    is_file: bool

    def kind_of(
        self, column: str, *, takes_text: bool = True, ask: bool = True
    ) -> type[Feature]: ...

    def read_whole(
        self, kinds: Mapping[str, type[Feature]], *, untrimmed: Collection[str] = ()
    ) -> pd.DataFrame: ...


def shown_by(table: Table, columns: list[str], own: pd.DataFrame | None) -> Shown:
    """Return what these columns show, which are read only if the model asks for their values."""
    types = [] if own is None else [own[column].dtype for column in columns]
    typed = {at: t.categories for at, t in enumerate(types) if isinstance(t, pd.CategoricalDtype)}

    @cache
    def values(at: int) -> list[str]:
        if at in typed:
            return [each if isinstance(each, str) else spell_value(each) for each in typed[at]]
        cells = table.read_whole({columns[at]: Category}, untrimmed=columns)[columns[at]]
        return list(cells.cat.categories)

    return Shown(len(columns), values, typed)


def input_kinds(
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
        elif (shown := table.kind_of(column, ask=False)) is not Number:
            kinds[name] = Boolean if is_code and shown is Boolean else Category
        elif signature.numbers_only and column not in declared and _has_fractions(table, column):
            kinds[name] = Number  # the model cuts it to a whole number first
        else:
            kinds[name] = Category
            codes.add(name)
    return kinds, codes


def _has_fractions(table: Table, column: str) -> bool:
    return bool((table.read_whole({column: Number})[column] % 1 > 0).any())


def declared_categories(
    own: pd.DataFrame | None, columns: list[str], options: ModelOptions
) -> set[str]:
    """Return the columns that `--categorical` names, or that a frame holds as unordered ones."""
    needed_by = "--categorical among the model's inputs"
    declared = set(
        match_columns(dict.fromkeys(options.categorical_columns), columns, needed_by=needed_by)
    )
    if own is not None:
        typed = own[columns].select_dtypes("category")
        declared |= {str(name) for name, column in typed.items() if not column.cat.ordered}
    return declared


def with_codes_in_place(
    columns: dict[str, str], declared: set[str], signature: Signature
) -> dict[str, str]:
    """Give the declared categories to the inputs that take codes, if they are just as many."""
    if len(declared) != len(signature.codes):
        return columns
    codes = (column for column in columns if column in declared)
    numbers = (column for column in columns if column not in declared)
    ordered = [next(codes if at in signature.codes else numbers) for at in range(len(columns))]
    return {column: column for column in ordered}


def target_column(table: Table, target: str | None, signature: Signature) -> str | None:
    if target is None:
        return optional_column(table, signature.target)
    return match_columns([target], table.columns, needed_by="the target")[0]


def optional_column(table: Table, name: str | None) -> str | None:
    try:
        return match_columns([name], table.columns, needed_by="")[0] if name else None
    except DataError:
        return None


def input_columns(
    table: Table, target: str | None, signature: Signature, like: Rules | None
) -> dict[str, str]:
    """Return the column for each input, under the name that the rules will use.

    Inputs without names take the order that the rules `like` declare, or else the table's.
    """
    columns = [column for column in table.columns if column != target]
    if signature.names is None:
        if not signature.any_names:
            columns = _in_declared_order(columns, signature.width, like)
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
    return dict(zip(names if table.is_file else matches, matches, strict=True))


def _in_declared_order(columns: list[str], width: int | None, rules: Rules | None) -> list[str]:
    """Return the columns that the rules declare, if they declare one for each input."""
    names = list(rules.feature_by_name) if rules and rules.declares_features else []
    if len(names) != (width or len(columns)):
        return columns
    if set(names) == set(default_names(len(names))):  # these say their own places
        names = list(default_names(len(names)))
    try:
        return match_columns(names, columns, needed_by="the rules")
    except DataError:  # the caller knows whether the rules need the absent ones
        return columns
