"""`minimize`: rewrites rules as an equivalent DNF with the fewest terms."""

from dataclasses import dataclass
from typing import Any

from ..core.effort import Effort
from ..core.errors import errors_in
from ..core.figures import counted
from ..files.output import plan_outputs, writes
from ..files.paths import FilePath
from ..files.proof_files import refutation_paths, write_refutation
from ..files.rule_files import RulesSource, as_partial_rules, as_rules
from ..logic.claims import Side, claim_about
from ..logic.covers.minimize import equivalence, minimize_rules
from ..logic.features import Boolean
from ..logic.pla import require_pla_form
from ..logic.printer import print_body
from ..logic.rules import Rules
from ..logic.sat.compare import refute_exceptions
from .export import export, form_of


@dataclass(frozen=True, kw_only=True)
class Minimization:
    """Holds minimised rules, which a SAT solver has proved equal to the input.

    Attributes
    ----------
    rules : Rules
        One rule for each term, and a default.
    terms : int
        The number of conjunctions.
    literals : int
        The number of tests in all the terms.
    optimal : bool
        Whether it is proved that no DNF over the input's tests has fewer terms.
    limit : str or None
        Why the result is not known to be optimal, or None if it is.

    Examples
    --------
    >>> import rulescope as rs
    >>> result = rs.minimize("a & b | a & ~b | c")
    >>> result.terms, result.literals, result.optimal
    (2, 2, True)
    """

    rules: Rules
    terms: int
    literals: int
    limit: str | None

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no DNF over the input's tests has fewer terms."""
        return self.limit is None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            The keys are `terms`, `literals`, `optimal`, `limit` and `text` (the rules).

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.minimize("a & b | a & ~b").to_dict()["terms"]
        1
        """
        sizes = {"terms": self.terms, "literals": self.literals, "optimal": self.optimal}
        return {**sizes, "limit": self.limit, "text": str(self.rules)}

    def __str__(self) -> str:
        size = f"{counted(self.terms, 'term')}, {counted(self.literals, 'literal')}"
        least = self._what_is_least() if self.optimal else f"Fewer may do: {self.limit}"
        # `not x > 3` may have become `x <= 3`, which differs on a gap.
        is_complete = all(f.or_missing or isinstance(f, Boolean) for f in self.rules.features)
        gaps = "" if is_complete else "\n# No value is missing, unless its feature is declared so."
        return f"{print_body(self.rules)}\n# {size}, proved equal to the input. {least}.{gaps}"

    def _what_is_least(self) -> str:
        """Return no more than was proved. New tests, or the order of classes, may save terms."""
        are_flags = all(feature == Boolean(feature.name) for feature in self.rules.features)
        subject = "DNF" if len(self.rules.target.classes) <= 2 else "DNF of any one class"
        return f"No {subject}{'' if are_flags else ' over the same tests'} has fewer terms"


@writes()
def minimize(
    source: RulesSource,
    *,
    output_index: int | None = None,
    dont_care: RulesSource | None = None,
    output: FilePath | None = None,
    certificate: FilePath | None = None,
    time_limit: float | None = None,
    encoding: str | None = None,
) -> Minimization:
    """Rewrite a formula, rules or one output of a PLA as a DNF with the fewest terms.

    Parameters
    ----------
    source : Rules, sympy expression, str or path-like
        The rules, or the text or the path of rules, a formula or a PLA.
    output_index : int, optional
        Which output of a PLA to minimise, counted from 0.
    dont_care : Rules, sympy expression, str or path-like, optional
        A formula over the same features. Where it holds, the result may give any class.
    output : str or path-like, optional
        A file to write the result to. Its suffix picks the format, as in `export`.
    certificate : str or path-like, optional
        A file for the clauses which say that the result differs from the input, as DIMACS. One
        beside it with the suffix `.drup` gets their refutation, for any standard checker.
    time_limit : float, optional
        Seconds after which the best cover so far is returned.
    encoding : str, optional
        The text encoding of the files. By default it is detected.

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
    effort = Effort(time_limit=time_limit)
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
        export(minimum.rules, output=output)
    return Minimization(
        rules=minimum.rules, terms=minimum.terms, literals=minimum.literals, limit=minimum.limit
    )
