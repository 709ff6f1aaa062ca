"""The `audit` command."""

from collections.abc import Sequence
from typing import Any

from ..core.choices import DecimalMark, Scores
from ..core.effort import Effort
from ..core.errors import ModelError, OptionError, errors_in
from ..evaluation.audit import audit_rules
from ..evaluation.audit_report import Audit
from ..evaluation.number_audit import (
    NumberAudit,
    NumberComparison,
    audit_numbers,
)
from ..evaluation.seen import flagged_if_searched
from ..files.csv_output import write_csv
from ..files.output import replacing, writes
from ..files.paths import FilePath
from ..files.rule_files import RulesSource, as_rules, as_rules_with_provenance
from ..files.tables import Data, Reading
from ..logic.features import Label
from ..models.model import require_same_kind
from ..models.options import Inputs, ModelOptions
from .inputs.models import ModelSource, name_of_model
from .inputs.subject import model_with_rows


@writes("output")
def audit(
    rules: RulesSource,
    model: ModelSource,
    data: Data | Sequence[Data] | None = None,
    *,
    truth: RulesSource | None = None,
    target: str | None = None,
    suspect: str | None = None,
    output: FilePath | None = None,
    boolean: bool = False,
    inputs: Inputs = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    seed: int = 0,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Audit | NumberAudit:
    """Measure rules against a model, and both against the truth, to tell which is at fault.

    Parameters
    ----------
    rules : Rules, path or str
        The rules to audit.
    model : path, ONNX model, scikit-learn estimator, PyTorch module or function
        The model. A function takes rows like `data`, and returns a class or scores for each.
    data : path, DataFrame, array or a list of them, optional
        The rows to measure on. Further tables are compared with the first, to show a shift.
    truth : Rules, path or str, optional
        Rules or a formula that give the right class.
    target : str, optional
        The column of true labels, which serves if there is no `truth`.
    suspect : str, optional
        A column to change in every row, to count how often the model's answer flips.
    output : path, optional
        A CSV file for the rows that flip.
    boolean : bool
        Whether every input is 0 or 1.
    inputs : int or sequence of str, optional
        How many inputs a Boolean model has, or their names, if it does not say.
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
    seed : int
        One seed gives one result.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Audit
        The fidelity, a diagnosis and the worst rules. For rules that give numbers, the result has
        `rmse` and `r2` against the model, and `model_rmse` and `rules_rmse` against the truth.

    Raises
    ------
    RulescopeError
        If the rules, the model or a table cannot be read, or they do not fit each other.

    Examples
    --------
    >>> import rulescope as rs
    >>> model = lambda x: (x[:, 0] == 1) & (x[:, 1] == 1)
    >>> result = rs.audit("f1", model, boolean=True, inputs=2)
    >>> result.fidelity, result.diagnosis
    (0.75, 'unfaithful: the rules do not capture the model')
    """
    tables: list[Any] = (
        [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    )
    if not tables and (not boolean or target):
        raise OptionError("give --data, or --boolean if every input is 0 or 1")
    if output is not None and suspect is None:
        raise OptionError("--output takes the rows that --suspect finds, so give that too")
    audited, origin = as_rules_with_provenance(rules, encoding, None)
    with errors_in(name_of_model(model), ModelError):
        opened, rows = model_with_rows(
            model,
            ModelOptions(
                scores=scores,
                threshold=threshold,
                positive=positive,
                categorical=categorical,
                classes=classes,
                argmin=argmin,
                inputs=inputs,
            ),
            tables,
            target=target,
            boolean=boolean,
            box=None,
            like=audited,
            reading=Reading(encoding, decimal, totals=totals, sheet=sheet),
            effort=Effort(seed=seed),
        )
        rows = [flagged_if_searched(each, origin) for each in rows]
        if truth is not None:
            truth = as_rules(truth, encoding, features=opened.features)
        require_same_kind(audited, opened)
        if audited.target.is_number:
            if output is not None:
                raise OptionError(
                    "--output takes rows whose class flips, and these rules give numbers"
                )
            comparisons = [NumberComparison(audited, each) for each in rows]
            return audit_numbers(comparisons, opened, truth=truth, suspect=suspect, seed=seed)
        result = audit_rules(audited, opened, rows, truth=truth, suspect=suspect, seed=seed)
    if output is not None and result.suspect:
        with replacing(output) as file:
            write_csv([result.suspect.rows], file)
    return result
