"""The `audit` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core.effort import Effort
from ..core.errors import ModelError, OptionError, errors_in
from ..files.output import replacing
from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, file, output_file, settings

if TYPE_CHECKING:
    from ..evaluation.audit_report import Audit, NumberAudit
    from ..files.rule_files import RulesSource
    from ..files.tables import Data


class AuditOptions(shared.Models, shared.Booleans, shared.Seeded, shared.Tables, total=False):
    pass


@command
def audit(
    rules: shared.Rules,
    model: Annotated[Any, file(shared.MODEL_HELP, flag="--model")],
    data: Annotated[
        "Data | Sequence[Data] | None",
        file("Rows to measure on. Later tables show a shift from the first.", flag="--data"),
    ] = (),
    *,
    truth: Annotated[
        "RulesSource | None", Option("The right answer, as rules or a formula.", "RULES")
    ] = None,
    suspect: Annotated[
        str | None, Option("Change only this column, and count the answers that flip.", "COL")
    ] = None,
    output: Annotated[FilePath | None, output_file("Write the rows that flip as CSV.")] = None,
    **options: Unpack[AuditOptions],
) -> "Audit | NumberAudit":
    """Measure rules against a model, and both against the truth, to tell which is at fault.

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
    from ..evaluation.audit import audit_rules
    from ..evaluation.audit_report import Suspect
    from ..evaluation.holdout import flagged_if_searched
    from ..files.csv_output import write_csv
    from ..files.rule_files import as_rules, as_rules_with_provenance
    from ..models.options import ModelOptions
    from .inputs.models import name_of_model
    from .inputs.subject import model_with_rows

    target, boolean, seed = options["target"], options["boolean"], options["seed"]
    reading = settings(Reading, options)
    tables: list[Any] = (
        [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    )
    if not tables and (not boolean or target):
        raise OptionError("give --data, or --boolean if every input is 0 or 1")
    if output is not None and suspect is None:
        raise OptionError("--output takes the rows that --suspect finds, so give that too")
    audited, origin = as_rules_with_provenance(rules, reading.encoding, None)
    with errors_in(name_of_model(model), ModelError):
        opened, rows = model_with_rows(
            model,
            settings(ModelOptions, options),
            tables,
            target=target,
            boolean=boolean,
            box=None,
            like=audited,
            reading=reading,
            effort=Effort(seed=seed),
        )
        rows = [flagged_if_searched(each, origin) for each in rows]
        if truth is not None:
            truth = as_rules(truth, reading.encoding, features=opened.features)
        if output is not None and audited.target.is_number:
            raise OptionError("--output takes rows whose class flips, and these rules give numbers")
        result = audit_rules(audited, opened, rows, truth=truth, suspect=suspect, seed=seed)
    if output is not None and isinstance(result.suspect, Suspect):
        with replacing(output) as file:
            write_csv([result.suspect.rows], file)
    return result
