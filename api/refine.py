"""The `refine` command."""

import os
from typing import TYPE_CHECKING, Annotated, Unpack

from ..core.choices import FOLDS
from ..core.effort import Effort
from ..core.errors import RulesError, errors_in
from ..files.paths import FilePath, is_path
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, settings

if TYPE_CHECKING:
    from ..extraction.theories.refinement import Refinement


class RefineOptions(shared.Efforts, shared.Tables, total=False):
    positive: Annotated[
        str | None,
        Option("The label that the theory concludes, if its name does not say.", "LABEL"),
    ]
    folds: Annotated[
        int,
        Option(
            "Count errors in this many folds. As many as rows leaves one out.", "K", default=FOLDS
        ),
    ]


@command
def refine(
    theory: Annotated[
        FilePath, Option("Clauses with one conclusion, such as: a :- b, not c, d=x.", "THEORY")
    ],
    data: shared.Table,
    *,
    target: Annotated[str, Option("The column of labels, which must have two values.", "COL")],
    output: shared.RulesOutput = None,
    **options: Unpack[RefineOptions],
) -> "Refinement":
    """Correct a theory with data, by training a network that starts as it.

    This is KBANN with the M-of-N algorithm (Towell and Shavlik 1993, 1994). The rules are learned
    from all rows, and their errors are measured by cross-validation.

    Returns
    -------
    Refinement
        The rules, what changed in each clause, and the errors of theory, network and rules.

    Raises
    ------
    RulesError
        If the theory cannot be parsed, has a cycle, or does not fit the table's columns.
    DataError
        If the table cannot be read, or the target does not have two values.
    OptionError
        If an option is out of range, or it is unclear which label is the positive one.
    FileError
        If a file cannot be read or written.
    LimitError
        If the time limit is reached.

    Examples
    --------
    >>> import pandas as pd
    >>> import rulescope as rs
    >>> rows = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1, 0, 1] * 5}) == 1
    >>> rs.refine("ok :- a.", rows.assign(y=rows.a & rows.b), target="y", folds=2)
    <Refinement: 5 errors became 0>
    """
    from ..extraction.exports import save_rules
    from ..extraction.theories.refining import refine_theory
    from ..files.tables import open_table
    from ..files.text import read_text
    from ..logic.theory import parse_theory

    effort, reading = settings(Effort, options), settings(Reading, options)
    is_text = not is_path(theory)
    with errors_in("the theory given as text" if is_text else os.fspath(theory), RulesError):
        parsed = parse_theory(str(theory) if is_text else read_text(theory, reading.encoding))
        table = open_table(data, reading)
        result = settings(refine_theory, options, parsed, table, effort, target=target)
    if output is not None:
        save_rules(output, result.rules)
    return result
