"""The `minimize` command."""

from typing import TYPE_CHECKING, Annotated, Unpack

from ..core.effort import Effort
from ..core.errors import errors_in
from ..files.output import plan_outputs
from ..files.paths import FilePath
from . import options as shared
from .declaring import Option, command, file, settings

if TYPE_CHECKING:
    from ..files.rule_files import RulesSource
    from ..logic.covers.minimize import Minimization


class MinimizeOptions(shared.Limited, shared.Text, total=False):
    pass


@command
def minimize(
    source: Annotated[
        "RulesSource", Option("Rules, a formula or a PLA, as a file or as text.", "INPUT")
    ],
    *,
    output_index: shared.OutputIndex = None,
    dont_care: Annotated[
        "RulesSource | None", Option("Where this holds, any class will do.", "FORMULA")
    ] = None,
    output: shared.RulesOutput = None,
    certificate: Annotated[
        FilePath | None,
        file("Save the proof of equality here as DIMACS, with a .drup file beside it.", "OUT"),
    ] = None,
    **options: Unpack[MinimizeOptions],
) -> "Minimization":
    """Rewrite a formula, rules or one output of a PLA as a DNF with the fewest terms.

    Returns
    -------
    Minimization
        The rules, their size, and whether that is proved to be the least.

    Raises
    ------
    RulesError
        If the input is not valid rules, or the output's format cannot hold them.
    LimitError
        If no cover could be found and checked within the limits.
    FileError
        If a file cannot be read or written.
    OptionError
        If `output_index` or `time_limit` is out of range.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.minimize("a & b | a & ~b | ~a & c"))
    if a then 1
    if c then 1
    else 0
    <BLANKLINE>
    # 2 terms, 2 literals, proved equal to the input. No DNF has fewer terms.
    """
    from ..extraction.exports import form_of, save_rules
    from ..files.proof_files import refutation_paths, write_refutation
    from ..files.rule_files import as_partial_rules, as_rules
    from ..logic.claims import Side, claim_about
    from ..logic.covers.minimize import equivalence, minimize_rules
    from ..logic.pla import require_pla_form
    from ..logic.sat.compare import refute_exceptions

    effort, encoding = settings(Effort, options), options["encoding"]
    proofs = () if certificate is None else refutation_paths(certificate)
    plan_outputs([path for path in (output, *proofs) if path is not None])
    loaded = as_partial_rules(source, encoding, output_index=output_index)
    rules, care = loaded.rules, [loaded.care] if loaded.care else []
    rules.require_classes("minimize")
    if form_of(output) == "pla":
        require_pla_form(rules)
    if dont_care is not None:
        with errors_in("--dont-care"):
            ignored = as_rules(dont_care, encoding, features=rules.features)
            side = Side.of("the input", rules)
            care += claim_about(side, side).assuming(ignored.complement(), "").assumptions
    minimum = minimize_rules(rules, care, effort)
    if certificate is not None:
        claim = equivalence(rules, minimum.rules, care)
        write_refutation(certificate, refute_exceptions(claim, rules, minimum.rules, Effort()))
    if output is not None:
        save_rules(output, minimum.rules)
    return minimum
