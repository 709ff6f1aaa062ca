"""The result of `extract`, which can save itself."""

from dataclasses import dataclass
from typing import Any

from ..core import limits
from ..extraction.exports import as_json_instead, form_of, loadable, save_rules
from ..extraction.result import MeasuredRules
from ..files.output import write
from ..files.paths import FilePath
from ..logic.exports.provenance import Provenance, origin_line


@dataclass(frozen=True, kw_only=True, repr=False)
class Extraction(MeasuredRules):
    """Holds extracted rules and how far they can be trusted.

    Every figure is computed on the rules as printed.

    Attributes
    ----------
    rules : Rules
        The rules.
    conditions : int
        Their size.
    method : str
        The method that found them.
    fidelity, fidelity_interval
        The share of rows on which rules and model agree, and its 95% interval. For a regressor
        it is R².
    rmse, r2 : float or None
        For a regressor, the root mean squared error against the model, and the share of the
        model's variance that the rules explain.
    residuals : optional
        For a regressor, the `rmse_interval`, and the `constant_rmse` of always giving the mean.
    model_rmse, rules_rmse : float or None
        The RMSE of each against the true numbers, if there are any.
    fidelity_on, fidelity_rows
        Which rows fidelity, Jaccard and the accuracies were measured on, and how many.
    jaccard : dict
        For each class, the rows to which both sides give it as a share of those to which either
        does.
    precision, recall : dict
        For each class, the rows to which both sides give it, as a share of those to which the rules
        do, and of those to which the model does. A share of no rows is None.
    constant_fidelity : float
        The fidelity of the rule that always gives the commonest class.
    model_accuracy, rules_accuracy : float or None
        The agreement of each with the true labels, if there are any.
    per_rule : tuple
        Each rule's `rows`, `share` and `agreement`, over all rows of the data. For a regressor its
        `residuals` and `bias` stand in the place of the agreement.
    curve : tuple
        If asked for, the `rules` that each `budget` gives, with their `fidelity` or `rmse`.
    stability : optional
        If asked for, the `difference` from the rules of other seeds, and each rule's `recurrences`.
    stop_reason : {"finished", "time limit", "interrupted"}
        Why the search ended.
    verdict : Verdict or None
        Whether the rules equal the model, where a proof was tried.
    details : dict
        What only this method reports.
    notes : tuple of str
        Remarks that are printed below the rules.
    model_name : str or None
        The name of the model's file.
    model_hash : str or None
        The SHA-256 of the model's file, in hexadecimal.
    data_hash : str or None
        A hash of the rows of the data, by which an audit knows them again.
    """

    model_name: str | None = None
    model_hash: str | None = None
    data_hash: str | None = None

    @property
    def origin(self) -> dict[str, Any]:
        """Return what a store keeps with the rules: their model, method and fidelity."""
        fidelity = self.fidelity if self.rmse is None else None
        return {"model": self.model_name, "method": self.method, "fidelity": fidelity}

    @property
    def provenance(self) -> Provenance:
        """Return the model and the fidelity as a saved file records them and exports state them."""
        return Provenance(
            **self.origin,
            fidelity_interval=self.fidelity_interval if self.rmse is None else None,
            rmse=self.rmse,
            fidelity_on=self.fidelity_on,
            fidelity_rows=self.fidelity_rows,
            model_hash=self.model_hash,
            data_hash=self.data_hash,
        )

    def save(self, path: FilePath) -> None:
        """Write the rules with their figures as comments, or the export that the suffix names.

        Parameters
        ----------
        path : path
            The file to write, such as `loans.rules`, `loans.sql` or `loans.py`.

        Raises
        ------
        FileError
            If the file cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> result = rs.extract(lambda x: x[:, 0] > x[:, 1], boolean=True, inputs=2, method="dnf")
        >>> result.save("first.rules")
        >>> rs.load_rules("first.rules") == result.rules
        True
        """
        if form_of(path) != "text":
            save_rules(path, self.rules, self.provenance)
        elif self.conditions > limits.RULES_CHARACTERS // 10:
            write(path, as_json_instead(self.rules, self.provenance))
        else:
            text = self._as_file() + origin_line(self.provenance, self.rules)
            write(path, loadable(text, self.rules, self.provenance))
