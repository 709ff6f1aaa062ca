"""The `predict` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, output_file, settings

if TYPE_CHECKING:
    import pandas as pd

    from ..files.predictions import Predictions


class PredictOptions(shared.Tables, total=False):
    keep: Annotated[
        Sequence[str], Option("A column to copy into the result, as text.", "COL", default=())
    ]
    show_rule: Annotated[
        bool, Option("Add the number of the rule that decided, counted from 1.", default=False)
    ]
    show_points: Annotated[
        bool, Option("Add each row's points, with a column for each score.", default=False)
    ]


@command
def predict(
    rules: shared.Rules, data: shared.Table, **options: Unpack[PredictOptions]
) -> "pd.DataFrame":
    """Run rules on a table, and return a prediction for each row.

    A category is its exact text and a float32 its exact value, as in `verify` and in the exports.
    A warning counts the categories that the rules do not know. Columns match features by name, and
    an array's by position.

    Returns
    -------
    pandas.DataFrame
        The columns in `keep`, then `prediction`, with the index of `data` if that is a frame. The
        prediction is missing where the rules give no answer, or are `only within ranges`.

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
    return predictions(rules, data, **options).to_frame()


@command
def predictions(
    rules: shared.Rules,
    data: shared.Table,
    *,
    output: Annotated[FilePath | None, output_file("Write the CSV to this file.")] = None,
    **options: Unpack[PredictOptions],
) -> "Predictions":
    """Run rules on a table, and print a prediction for each row as CSV."""
    from ..files.predictions import Predictions
    from ..files.rule_files import as_rules

    reading = settings(Reading, options)
    return settings(Predictions, options, as_rules(rules), data, reading, output=output)
