"""The `train` command, and `train_formula`, which makes a network to try the Boolean methods on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from ..core.choices import DEFAULT_HIDDEN
from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.output import write
from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, output_file, settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..extraction.training import Training


def _sizes(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        cause = f"--hidden takes whole numbers with commas between, not {text!r}"
        raise OptionError(cause) from None


Hidden = Annotated[
    Sequence[int], Option("The number of units in each hidden layer.", "SIZES", parse=_sizes)
]
Output = Annotated[FilePath | None, output_file("An ONNX file for the network.", is_required=True)]


class TrainOptions(shared.Codes, shared.Seeded, shared.Timed, shared.Tables, total=False):
    pass


@command
def train(
    data: shared.Table,
    *,
    target: Annotated[str, Option("The column of labels.", "COL")],
    output: Output = None,
    hidden: Hidden = DEFAULT_HIDDEN,
    **options: Unpack[TrainOptions],
) -> "Training":
    """Fit a ReLU network that predicts one column of a table from all the others.

    A fifth of the rows is held out to measure the accuracy.

    Returns
    -------
    Training
        The network and its accuracy.

    Raises
    ------
    DataError
        If the table cannot be read, or the target has one class or too many.
    OptionError
        If the sizes of the layers pass their limits.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> data = pd.DataFrame({"debt": [0, 1, 8, 9] * 10, "grant": ["yes", "yes", "no", "no"] * 10})
    >>> print(rs.train(data, target="grant", hidden=[4]))
    Accuracy 100% (95% interval 67.6% to 100%) on 8 unseen rows of the data.
    """
    from ..extraction.training import train_on_table
    from ..files.tables import open_table
    from ..models.options import ModelOptions

    effort, table = settings(Effort, options), open_table(data, settings(Reading, options))
    result = train_on_table(table, target, hidden, settings(ModelOptions, options), effort)
    return _saved(result, output)


class FormulaOptions(shared.Seeded, total=False):
    inputs: Annotated[
        int | Sequence[str] | None,
        Option("How many inputs there are, or their names. The formula may ignore some."),
    ]
    rows: Annotated[
        "ArrayLike | None",
        Option("Rows of 0 and 1 to train on. The default is every input, or 4,096 random ones."),
    ]
    activation: Annotated[
        Literal["sigmoid", "relu", "tanh"],
        Option("The activation of the hidden units.", default="sigmoid"),
    ]
    epochs: Annotated[int, Option("The number of steps.", default=3_000)]
    rate: Annotated[float, Option("The size of a step.", default=1.0)]
    l1: Annotated[float, Option("The strength of an L1 penalty on the weights.", default=0.0)]


@command
def train_formula(
    formula: shared.Rules,
    *,
    hidden: Hidden = (6,),
    output: Output = None,
    **options: Unpack[FormulaOptions],
) -> "Training":
    """Fit a network to a Boolean formula by full-batch gradient descent.

    Returns
    -------
    Training
        The network, and its accuracy against the formula on all inputs or a uniform sample.

    Raises
    ------
    RulesError
        If the formula cannot be read.
    DataError, OptionError
        If the rows or the options do not fit.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.train_formula("a & ~b", epochs=300))
    Accuracy 100% on all 4 inputs.
    """
    from ..extraction.training import train_on_formula
    from ..files.rule_files import as_rules

    effort, truth = settings(Effort, options), as_rules(formula)
    return _saved(settings(train_on_formula, options, truth, effort, hidden=hidden), output)


def _saved(result: "Training", output: FilePath | None) -> "Training":
    if output is not None:
        write(output, result.model.SerializeToString())
    return result
