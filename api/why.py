"""The `why` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from ..files.paths import FilePath
from . import options as shared
from .declaring import Option, command, file, output_file, settings

if TYPE_CHECKING:
    from ..files.rule_files import RulesSource
    from ..files.tables import Data
    from ..proofs.reasons.result import Reasons


class ReasonOptions(shared.Tables, total=False):
    """Which rows get a reason, and what kind."""

    row: Annotated[
        int | Sequence[int], Option("Give this row's reason. Rows count from 1.", "N", default=())
    ]
    fixed: Annotated[
        str | Sequence[str], Option("Columns that a change must not touch.", "COL...", default=())
    ]
    near: Annotated[
        shared.Distances, shared.distances("Give a shorter reason, which holds only near the row.")
    ]
    to: Annotated[str | int | None, Option("The answer that is wanted.", "CLASS")]
    only_up: Annotated[
        str | Sequence[str], Option("A column that a change may only raise.", "COL", default=())
    ]
    only_down: Annotated[
        str | Sequence[str], Option("A column that a change may only lower.", "COL", default=())
    ]
    margin: Annotated[
        float | None,
        Option("A change must pass the threshold by this much probability.", "P", between=(0, 1)),
    ]
    alternatives: Annotated[
        int,
        Option("Give this many more changes, of other columns.", "N", default=0, between=(0, 100)),
    ]
    realistic: shared.Realistic


class WhyOptions(shared.Models, shared.Efforts, ReasonOptions, total=False):
    assume: Annotated["RulesSource | None", Option("This must hold after a change.", "FORMULA")]
    principal_only: Annotated[
        bool, Option("Give only the principal reasons, which is far quicker.", default=False)
    ]


@command
def why(
    model: shared.Model,
    data: Annotated["Data", file("A table that says what the inputs can be.", flag="--data")],
    *,
    rows: Annotated["Data | None", file("Take the rows from this table instead.")] = None,
    certificate: shared.Certificate = None,
    output: Annotated[FilePath | None, output_file("Write the results as CSV.")] = None,
    **options: Unpack[WhyOptions],
) -> "Reasons":
    """Say why a model gives a row its answer, and what would change it.

    The principal reasons are measured on the model. The reason and the least change are proved
    where the model's weights can be read, and else sampled and searched. Without `row`, all rows
    are explained. The domain grows to hold `rows`.

    Returns
    -------
    Reasons
        For each row its `principal` reasons, its `reason` and its `change`.

    Raises
    ------
    RulescopeError
        If the model or a table cannot be read, or a row or a column does not exist.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> model = rs.train_formula("a & b").model
    >>> table = pd.DataFrame({"a": [False, False, True], "b": [False, True, True]})
    >>> (second,) = rs.why(model, table, row=2).rows
    >>> second.reason, second.verdict, second.change
    ('not a', 'proved', {'a': True})
    """
    from ..core.effort import Effort
    from ..core.errors import ModelError, errors_in
    from ..files.csv_output import write_csv
    from ..files.output import replacing
    from ..files.reading import Reading
    from ..files.rule_files import as_rules
    from ..models.options import ModelOptions
    from ..proofs.reasons.rows import explain_rows
    from .inputs.binding import Binding
    from .inputs.models import name_of_model

    effort, reading = settings(Effort, options), settings(Reading, options)
    with errors_in(name_of_model(model), ModelError):
        bound = Binding(
            model, data, settings(ModelOptions, options), reading, target=options["target"]
        )
        others = None if rows is None else bound.read(rows).frame
        assume = options["assume"]
        read = None if assume is None else lambda f: as_rules(assume, reading.encoding, features=f)
        result, domain = explain_rows(bound.model, bound.rows.frame, others, read, options, effort)
    if output is not None:
        with replacing(output) as stream:
            write_csv([result.to_frame()], stream)
    if certificate is None:
        return result
    from .certificates import with_certificate

    return with_certificate(result, bound.model, model, domain, certificate, effort)
