"""`report` on rules about rows: opens the inputs, and runs the other commands on the model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.effort import Effort
from ..core.errors import ModelError, OptionError, errors_in
from ..evaluation.comparison import Comparison
from ..evaluation.holdout import flagged_if_searched
from ..files.reading import Reading
from ..files.rule_files import as_rules, as_rules_with_provenance, name_of
from ..logic.exports.provenance import Provenance
from ..logic.rules import Rules
from ..logic.ruleset import require_amounts
from ..models.options import ModelOptions
from ..reports.commands import Command, Commands
from ..reports.findings import Findings, against_model, without_a_model
from ..reports.review import Review
from ..reports.rules import rules_page
from . import verify_claims
from .declaring import Options, declared, settings
from .diff import diff
from .inputs.models import name_of_model
from .inputs.subject import labelled_rows, model_with_rows
from .verify import verify
from .why import why

_MOST_REASONS = 100
_OF_CHANGES = "to", "only_up", "only_down", "margin", "alternatives"
_NEEDS = (  # if one of the first options is given, the second must be too
    (("claims", "row", "old"), "model", "--claims, --row and --old are about a --model"),
    (("row", "old"), "data", "--row and --old need --data"),
    (("fixed", "near"), "row", "--fixed and --near are for the reasons of --row"),
    (_OF_CHANGES, "row", "what a change must keep to is for the changes of --row"),
    (("realistic",), "data", "--realistic works on the rows of --data"),
    (("target",), "data", "--target names a column of --data"),
    (("truth", "boolean", "box"), "model", "--truth, --boolean and --box judge a --model"),
)


def report_rules(report: Command, given: Options, effort: Effort) -> str:
    """Return the page for the values that the command `report` was given."""
    source, model, claims = given["rules"], given["model"], given["claims"]
    given = {**given, "row": np.ravel(given["row"]).tolist()}
    if isinstance(getattr(source, "rules", None), Rules) and not hasattr(source, "provenance"):
        source = source.rules
    rules, origin = as_rules_with_provenance(source, given["encoding"], None)
    _require_fit(given)
    (commands := Commands(declared, effort)).note("This page", report, given)
    shared = {name: given[name] for name in given if name not in ("output", "near")}
    of_claims, parts = {name: shared[name] for name in shared if name in declared(verify)}, {}
    if claims is not None and given["threshold"] is None and given["scores"] != "value":
        shared["positive"] = None  # it is meant for the claims
    effort.report(0, "measuring the rules")
    found, fingerprint = _findings(rules, origin, shared, effort)
    if claims:
        parts["claims"] = verify_claims.decide([model], of_claims, partial(commands.run, verify))
        for claim in verify_claims.claims_in(of_claims):
            sides = dict(zip(("first", "second"), claim.sides(model), strict=False))
            values = sides | verify_claims.options_of(claim, of_claims)
            commands.note(f"The claim {claim.name!r}", verify, values)
    if given["row"]:
        parts["reasons"] = commands.attempt("The reasons", why, shared | {"near": given["near"]})
    if given["old"] is not None:
        parts["diff"] = commands.attempt("The changes", diff, shared | {"new": model})
    files = [name for each in (given["rules"], model) if (name := name_of(each, ""))]
    return rules_page(rules, found, Review.of(given, found, fingerprint, commands, **parts), files)


def _require_fit(given: Options) -> None:
    def has(name: str) -> bool:
        value = given[name]
        if name in ("boolean", "realistic", "alternatives") or isinstance(value, list | tuple):
            return bool(value)
        return value is not None

    for names, needed, cause in _NEEDS:
        if any(map(has, names)) and not has(needed):
            raise OptionError(f"{cause}, so give that too")
    if len(given["row"]) > _MOST_REASONS:
        raise OptionError(f"a report has a limit of {_MOST_REASONS} reasons; why takes more")


def _findings(
    rules: Rules, origin: Provenance | None, given: Options, effort: Effort
) -> tuple[Findings, str | None]:
    """Measure the rules, and try a proof on a domain. Also hash a model that is no file."""
    source, data, target, truth = (given[name] for name in ("model", "data", "target", "truth"))
    reading, options = settings(Reading, given), settings(ModelOptions, given)
    if source is None:
        require_amounts(rules)
        if data is None:
            return Findings(), None
        rows = labelled_rows(rules, data, target, reading)
        return without_a_model(rules, rows, has_labels=target is not None), None
    with errors_in(name_of_model(source), ModelError):
        tables = [] if data is None else [data]
        more: dict[str, Any] = {"like": rules, "reading": reading, "effort": effort}
        model, (rows,) = settings(model_with_rows, given, source, options, tables, **more)
        fingerprint = None if name_of_model(source) else model.fingerprint()
        if truth is not None:
            truth = as_rules(truth, reading.encoding, features=model.features)
        found = against_model(rules, model, flagged_if_searched(rows, origin), truth)
    if isinstance(run := found.comparison, Comparison) and (
        given["boolean"] or given["box"] is not None
    ):
        more = dict.fromkeys(["claims", "progress"])
        more |= {"implies": run.is_policy, "time_limit": effort.limit_left}
        found = replace(found, verdict=settings(verify, given, rules, source, **more))
    return found, fingerprint
