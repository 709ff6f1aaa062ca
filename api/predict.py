"""`predict`: runs rules on a table."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pandas as pd

from ..core.choices import DecimalMark
from ..core.errors import DataError, OptionError, errors_in, warn
from ..core.figures import counted
from ..files.categories import CategoryCheck
from ..files.csv_output import write_csv
from ..files.output import replacing, writes
from ..files.paths import FilePath
from ..files.rule_files import RulesSource, as_rules
from ..files.tables import Data, Reading, open_table
from ..logic.categories import categories_of, reads_gap_words
from ..logic.evaluate import NO_PREDICTION, amounts_at, classes_at, leaves_reached
from ..logic.features import Category
from ..logic.frames import match_columns
from ..logic.nodes import Leaf
from ..logic.rules import Rules


def predict(
    rules: RulesSource,
    data: Data,
    *,
    keep: Sequence[str] = (),
    show_rule: bool = False,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Run rules on a table, and return a prediction for each row.

    A category is its exact text and a float32 its exact value, as in `verify` and in the exports.
    A warning counts the categories that the rules do not know.

    Parameters
    ----------
    rules : Rules, sympy expression, str or path-like
        The rules, or their text or path.
    data : pandas.DataFrame, array, str or path-like
        The rows, or a delimited, `.xlsx` or Parquet file. Columns match features by name, and an
        array's by position.
    keep : sequence of str, optional
        Columns of `data` to copy into the result, as text.
    show_rule : bool, default False
        Add the column `rule`, with the number of the rule that decided, counted from 1.
    encoding, decimal : str, optional
        The file's encoding and decimal mark, where they cannot be recognised.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    pandas.DataFrame
        The columns in `keep`, then `prediction`, with the index of `data` if that is a frame. Rules
        that are `only within ranges` leave the prediction missing outside them.

    Raises
    ------
    RulesError
        If the rules are not valid.
    DataError
        If the table has no rows, lacks a column, or holds a value that its feature cannot take.
    FileError
        If a file cannot be read.
    OptionError
        If `keep` names a column that the result has itself.

    Examples
    --------
    >>> import pandas as pd
    >>> import rulescope as rs
    >>> people = pd.DataFrame({"name": ["Ann", "Bo"], "age": [19, 40]})
    >>> rs.predict('if age < 21 then "deny" else "grant"', people, keep=["name"], show_rule=True)
      name prediction  rule
    0  Ann       deny     1
    1   Bo      grant     2
    """
    chunks = _predictions(
        as_rules(rules),
        data,
        keep,
        show_rule,
        Reading(encoding, decimal, totals=totals, sheet=sheet),
    )
    result = pd.concat(chunks, ignore_index=True)
    result = result.astype(dict.fromkeys(result.columns.drop("rule", errors="ignore"), object))
    return result.infer_objects().set_axis(
        data.index if isinstance(data, pd.DataFrame) else result.index
    )


@writes("output")
def write_predictions(
    rules: RulesSource,
    data: Data,
    output: FilePath | IO[bytes],
    *,
    keep: Sequence[str] = (),
    show_rule: bool = False,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> None:
    """Write `predict`'s result as CSV, a chunk at a time, and only if every row can be read."""
    chunks = _predictions(
        as_rules(rules),
        data,
        keep,
        show_rule,
        Reading(encoding, decimal, totals=totals, sheet=sheet),
    )
    if isinstance(output, str) or hasattr(output, "__fspath__"):
        with replacing(output) as file:
            write_csv(chunks, file)
        return
    with tempfile.SpooledTemporaryFile(1 << 24) as spool:
        write_csv(chunks, spool)
        spool.seek(0)
        shutil.copyfileobj(spool, output)


def _predictions(
    rules: Rules, data: Data, keep: Sequence[str], show_rule: bool, reading: Reading
) -> Iterator[pd.DataFrame]:
    """Yield the result for each chunk of the table, and warn once at the end."""
    own_columns = {"prediction", "rule"} if show_rule else {"prediction"}
    if clash := own_columns.intersection(keep):
        raise OptionError(f"cannot keep the column {clash.pop()!r}: the output has its own")
    table = open_table(data, reading, [feature.name for feature in rules.features])
    features = rules.used_features
    with errors_in(table.name):
        columns = match_columns([f.name for f in features], table.columns, needed_by="the rules")
        kept = match_columns(dict.fromkeys(keep), table.columns, needed_by="--keep")
    # A row of empty cells is an input only if the rules let every feature be missing.
    keep_empty = bool(features) and all(feature.or_missing for feature in rules.features)
    kinds = {column: type(feature) for column, feature in zip(columns, features, strict=True)}
    extras = table.chunks(dict.fromkeys(kept, Category), keep_empty=keep_empty) if kept else None
    categories = CategoryCheck("the rules", forgiving=not table.has_types)
    rule_numbers = np.cumsum([isinstance(node, Leaf) for node in rules.nodes])
    rows = outside = gaps = 0
    for chunk in table.chunks(kinds, keep_empty=keep_empty, untrimmed=columns):
        leaves = leaves_reached(rules, frame := as_inputs(chunk, rules, categories))
        result = next(extras) if extras else pd.DataFrame()
        if rules.target.is_number:
            result["prediction"] = amounts = amounts_at(rules, frame, leaves)
            gaps += int(np.isnan(amounts[leaves != NO_PREDICTION]).sum())
        else:
            labels = pd.Index(rules.target.classes, dtype=object)
            result["prediction"] = pd.Categorical.from_codes(classes_at(rules, leaves), labels)
        if show_rule:
            result["rule"] = pd.arrays.IntegerArray(rule_numbers[leaves], leaves == NO_PREDICTION)
        rows, outside = rows + len(leaves), outside + int((leaves == NO_PREDICTION).sum())
        yield result
    if not rows:
        raise DataError("the table has no rows", source=table.name)
    categories.warn()
    if outside:
        lie, get = ("lies", "gets") if outside == 1 else ("lie", "get")
        share = f"{outside:,} of {counted(rows, 'row')}"
        warn(f"{share} {lie} outside the rules' ranges, and {get} no prediction")
    if gaps:
        warn(
            f"no prediction for {gaps:,} of {counted(rows, 'row')}, as a sum meets a missing value"
        )


def as_inputs(columns: pd.DataFrame, rules: Rules, check: CategoryCheck) -> pd.DataFrame:
    """Return a column for each feature in use, under its name and with its categories read."""
    frame = columns.set_axis([feature.name for feature in rules.used_features], axis=1)
    for name, categories in categories_of(rules).items():
        or_missing = reads_gap_words(rules, name)
        frame[name] = check.check_for_rules(frame[name], categories, may_be_missing=or_missing)
    return frame
