"""The `explain` command."""

from typing import TYPE_CHECKING, Annotated, Unpack

from ..core.errors import ModelError, OptionError, errors_in
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, file, settings

if TYPE_CHECKING:
    from ..extraction.weights.explanation import Explanation
    from ..files.tables import Data


class ExplainOptions(shared.Models, shared.Ranges, shared.Tables, total=False):
    pass


@command
def explain(
    model: shared.Model,
    data: Annotated["Data", file("The table that holds the row.", flag="--data")],
    *,
    row: Annotated[int, Option("Its number, counted from 1 below the header.", "N")],
    output: shared.RulesOutput = None,
    **options: Unpack[ExplainOptions],
) -> "Explanation":
    """Give the region around one row in which a ReLU network is linear and keeps its class.

    Without a box, the ranges are the data's. Tests that they and the other tests imply are dropped.

    Returns
    -------
    Explanation
        The rule, and how many of the data's rows it covers.

    Raises
    ------
    ModelError
        If the model is not a ReLU network of numbers.
    DataError, OptionError
        If the row does not exist, has a gap or lies outside the box.
    LimitError
        If the row is so near a boundary that the model's rounding decides its class.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> network = rs.train_formula("a & b", hidden=[2], activation="relu", epochs=300).model
    >>> data = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    >>> result = rs.explain(network, data, row=4)
    >>> result.label, result.rows_covered
    (1, 1)
    """
    from ..extraction.exports import save_rules
    from ..extraction.weights.explanation import explain_row
    from ..files.boxes import Ranges
    from ..models.options import ModelOptions
    from ..models.unlisted_inputs import narrowed
    from .inputs.binding import Binding
    from .inputs.models import name_of_model

    reading, box = settings(Reading, options), options["box"]
    with errors_in(name_of_model(model), ModelError):
        meaning = settings(ModelOptions, options)
        binding = Binding(model, data, meaning, reading, target=options["target"])
        binding.model.require_classes("explain")
        features = narrowed(binding.model.features, None if box is None else Ranges(box, reading))
        if not 1 <= row <= (rows := len(binding.rows.frame)):
            raise OptionError(f"--row counts from 1 to {rows:,}, so there is no row {row}")
        result = explain_row(binding.model, features, binding.rows, row)
    if output is not None:
        save_rules(output, result.rules)
    return result
