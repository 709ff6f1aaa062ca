"""The `diff` command."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core import limits
from ..core.choices import DIFF_BUDGET
from ..core.effort import Effort
from ..core.errors import LimitError
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, file, settings

if TYPE_CHECKING:
    from ..extraction.changes.result import Diff
    from ..files.tables import Data


class DiffOptions(shared.Models, shared.Efforts, shared.Tables, total=False):
    pass


@command
def diff(
    old: Annotated[Any, file("The earlier model.", "OLD")],
    new: Annotated[Any, file("The later model.", "NEW")],
    data: Annotated["Data", file("The rows to compare the two on.", flag="--data")],
    *,
    max_conditions: Annotated[
        int, Option("The most conditions in all.", "N", between=(1, limits.CONDITION_BUDGET))
    ] = DIFF_BUDGET,
    output: shared.RulesOutput = None,
    **options: Unpack[DiffOptions],
) -> "Diff":
    """Find how often a new model answers otherwise than an old one, and short rules for where.

    The models may be of different kinds, and take different columns. A fifth of the rows is set
    aside to measure the rules.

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
    from ..extraction.changes.diffing import Differ
    from ..extraction.exports import save_rules
    from ..models.options import ModelOptions
    from ..proofs.domain import Domain
    from .inputs.domains import open_on_domain

    effort, reading = settings(Effort, options), settings(Reading, options)
    opened = open_on_domain(
        [old, new], settings(ModelOptions, options), reading, data=data, target=options["target"]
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
        save_rules(output, result.rules)
    return result
