"""The `explain` command."""

from collections.abc import Sequence

from ..core.choices import DecimalMark, Scores
from ..core.errors import ModelError, OptionError, errors_in
from ..extraction.weights.explanation import Explanation, explain_row
from ..files.output import writes
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.features import Label
from ..models.options import ModelOptions
from .export import export
from .inputs.binding import Binding
from .inputs.boxes import BoxSource, Ranges, narrowed
from .inputs.models import ModelSource, name_of_model


@writes("output")
def explain(
    model: ModelSource,
    data: Data,
    *,
    row: int,
    target: str | None = None,
    box: BoxSource | None = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    output: FilePath | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Explanation:
    """Give the region around one row in which a ReLU network is linear and keeps its class.

    Parameters
    ----------
    model : path, ONNX model, scikit-learn estimator or PyTorch module
        A ReLU network of numbers.
    data : path, DataFrame or array
        The table that holds the row.
    row : int
        Its number, counted from 1.
    target : str, optional
        The column of true labels, which is left out.
    box : path, DataFrame or dict, optional
        Each input's range, as the columns feature, low and high or as name to (low, high).
        The default is the range of the data. Tests that the box and the others imply are dropped.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    output : path, optional
        A file for the rule. Its suffix picks the format.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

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
    reading = Reading(encoding, decimal, totals=totals, sheet=sheet)
    with errors_in(name_of_model(model), ModelError):
        options = ModelOptions(
            scores=scores,
            threshold=threshold,
            positive=positive,
            categorical=categorical,
            classes=classes,
            argmin=argmin,
        )
        binding = Binding(model, data, options, reading, target=target)
        binding.model.require_classes("explain")
        features = narrowed(binding.model.features, None if box is None else Ranges(box, reading))
        if not 1 <= row <= (rows := len(binding.rows.frame)):
            raise OptionError(f"--row counts from 1 to {rows:,}, so there is no row {row}")
        result = explain_row(binding.model, features, binding.rows, row)
    if output is not None:
        export(result.rules, output=output)
    return result
