"""The `diff` command."""

from collections.abc import Sequence

from ..core import limits
from ..core.choices import DIFF_BUDGET, DecimalMark, Scores, require_range
from ..core.effort import Effort, Progress
from ..core.errors import LimitError
from ..extraction.changes.diffing import Differ
from ..extraction.changes.result import Diff
from ..files.output import writes
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.features import Label
from ..models.options import ModelOptions
from ..proofs.domain import Domain
from .export import export
from .inputs.domains import open_on_domain
from .inputs.models import ModelSource


@writes("output")
def diff(
    old: ModelSource,
    new: ModelSource,
    data: Data,
    *,
    max_conditions: int = DIFF_BUDGET,
    output: FilePath | None = None,
    target: str | None = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Diff:
    """Find how often a new model answers otherwise than an old one, and short rules for where.

    Parameters
    ----------
    old, new : path, ONNX model, estimator, booster, PyTorch module or function
        The two models. They may be of different kinds, and take different columns.
    data : path, DataFrame or array
        The rows to compare them on. A fifth is set aside to measure the rules.
    max_conditions : int
        The most conditions that the rules may have.
    output : path, optional
        A file for the rules. Its suffix picks the format.
    target : str, optional
        The column of true labels, which gives each model's accuracy.
    classes : sequence, optional
        Names for both models' classes, in the order of their outputs.
    argmin : bool
        Whether the least output wins, rather than the largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the models' output is, where their structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    seed : int
        One seed gives one result.
    jobs : int, optional
        How many cores the proofs use. The default is all.
    time_limit : float, optional
        Seconds after which the best rules so far are kept, and proofs end as unknown.
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Diff
        The share that `changed`, the `rules`, their `precision` and `recall`, and their verdicts.

    Raises
    ------
    RulescopeError
        If a model or the table cannot be read, or the classes of the two do not fit.
    LimitError
        If there is an `output`, and the time was up before any rule was found.

    Examples
    --------
    >>> import rulescope as rs
    >>> old, new = (lambda x: x[:, 0] > 30), (lambda x: x[:, 0] > 40)
    >>> result = rs.diff(old, new, [[n % 100] for n in range(500)])
    >>> result.changed, result.precision, result.conditions
    (0.1, 1.0, 2)
    """
    effort = Effort(seed=seed, jobs=jobs, time_limit=time_limit, progress=progress)
    require_range("--max-conditions", max_conditions, 1, limits.CONDITION_BUDGET)
    options = ModelOptions(
        classes=classes,
        argmin=argmin,
        scores=scores,
        threshold=threshold,
        positive=positive,
        categorical=categorical,
    )
    reading = Reading(encoding, decimal, totals=totals, sheet=sheet)
    opened = open_on_domain(
        [old, new], options, reading, data=data, target=target, boolean=False, box=None, like=None
    )
    for model in opened.models:
        model.require_classes("a diff")
    table = opened.table(domain := Domain(opened.features))
    assert table is not None
    differ = Differ(opened.models[0], opened.models[1], domain, table, effort)
    result = differ.diff(max_conditions, opened.labels)
    if output is not None and not result.has_rules:
        raise LimitError(f"{result.cut_short} before any rule was found, so nothing is written")
    if output is not None:
        export(result.rules, output=output)
    return result
