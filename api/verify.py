"""The `verify` command."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from ..core.choices import DecimalMark, Scores, require_range
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, errors_in
from ..core.figures import percent
from ..files.model_files import is_model_file
from ..files.output import plan_outputs, writes
from ..files.paths import FilePath, is_path, suffix_of
from ..files.proof_files import refutation_paths, without_certificate, write_refutation
from ..logic.claims import Claim
from ..logic.features import Label, Number
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.sat.compare import compare_rules, refute_exceptions
from ..logic.verdict import Verdict
from ..models.options import ModelOptions
from ..proofs.sides import Subject, as_boolean, claim_between, within
from .inputs.programs import is_program, load_without_inputs
from .inputs.rule_files import (
    RulesSource,
    as_partial_rules,
    as_rules,
    as_rules_with_provenance,
    is_sympy,
    name_of,
)

if TYPE_CHECKING:
    from ..files.tables import Data
    from ..proofs.copies import Kind
    from .inputs.boxes import BoxSource


@writes()
def verify(
    first: Any,
    second: Any = None,
    *,
    implies: bool = False,
    assume: RulesSource | None = None,
    ignores: str | Sequence[str] = (),
    increasing: str | None = None,
    decreasing: str | None = None,
    tolerance: float | None = None,
    near: float | None = None,
    claims: FilePath | None = None,
    certificate: FilePath | None = None,
    data: "Data | None" = None,
    target: str | None = None,
    categorical: str | Sequence[str] = (),
    boolean: bool = False,
    box: "BoxSource | None" = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    every_input: bool = False,
    inputs: int | Sequence[str] | None = None,
    classes: Sequence[Label] | None = None,
    output_index: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Verdict:
    """Prove a claim for every input, or find an input that breaks it.

    The claim is that two sides give the same class, that a model ignores columns or is monotone in
    one, that it keeps its answer near each row, or that of a VNN-LIB file.

    Parameters
    ----------
    first, second : Rules, path, str, sympy formula or model
        Each is rules, a formula, a PLA or a model. Datalog can be held against Datalog. After a
        model, `second` may be a `.vnnlib` file, or is left out for the claims below.
    ignores : str or sequence of str
        Claims that changing only these columns never changes the model's answer.
    increasing, decreasing : str, optional
        Claims that raising only this column never turns the `positive` class into the other, or
        never the other into it.
    tolerance : float, optional
        Makes those claims about the positive class's probability, which may move by this much.
        A regressor's value may move by this much, or lie this far from the number that rules give.
    near : float, optional
        Decides the claim around each row of `data`, with each number within this share of its
        range. Without another claim, the model must keep the row's answer.
    claims : path, optional
        A TOML file of named claims about the model `first`. The verdict has each one's in `claims`,
        and is proved only if all are. `time_limit` is then for each, and `certificate` is a folder.
    certificate : path, optional
        Where to save a proof for `check`, as JSON that is packed if the name ends in `.gz`. A model
        that is no ONNX file is saved as one beside it. For rules against rules, this file gets the
        clauses as DIMACS, and one beside it with the suffix `.drup` their refutation.
    data : path, DataFrame or array, optional
        A table whose ranges, categories and gaps are the model's inputs. Its rows are tried first.
    target : str, optional
        A column of `data` to leave out.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    implies : bool
        Whether the second need agree only where the first is true, or does not give its default.
    assume : Rules, path or str, optional
        A formula. Only the inputs on which it holds count.
    boolean : bool
        Whether every input is 0 or 1.
    inputs : int or sequence of str, optional
        How many inputs a Boolean model has, or their names, if it does not say.
    box : path, DataFrame or dict, optional
        Each input's range, as the columns feature, low and high or as name to (low, high).
        A column kind, or a third value, may say "integer".
        A model needs this, `data` or `boolean`. The default is the ranges that the rules declare.
    every_input : bool
        Whether to run the model on all inputs of a small domain, rather than to bound its weights.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on. Alone,
        `positive` names the class that `increasing` and `decreasing` are about.
    output_index : int, optional
        Which output of a PLA is meant, counted from 0.
    seed : int
        One seed gives one result.
    jobs, scheduler : optional
        How many cores to use (all by default), or the address of a Dask cluster.
    time_limit : float, optional
        Seconds after which the verdict is "unknown".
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
    Verdict
        "proved", "refuted" with a counterexample that was replayed on both sides, or "unknown".
        For a model it also has `domain` and, where they apply, `counterexample_other`, `row`,
        `holds_as_run`, `rows_in_scope`, `failing_rows`, `proved_rows`, `refuted_rows`,
        `unknown_rows`, `row_verdicts`, `certificate` and `certificate_models`.

    Raises
    ------
    RulescopeError
        If a side cannot be read, the two do not fit, or the claim covers no input. It is a
        LimitError if a proof was found, but cannot be saved as a certificate.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.verify("age > 40 and owner", "age > 30", implies=True).status
    'proved'
    >>> rs.verify("a | b", "a").counterexample
    {'a': False, 'b': True}
    """
    if claims is not None:
        from .verify_claims import verify_claims

        stated = [second, assume, increasing, decreasing, tolerance, near, ignores or None]
        if implies or any(each is not None for each in stated) or not is_model(first):
            raise OptionError("--claims takes just a model, since the file states the claims")
        shared: dict[str, Any] = {
            "data": data,
            "target": target,
            "categorical": categorical,
            "boolean": boolean,
        }
        shared |= {"box": box, "argmin": argmin, "scores": scores, "threshold": threshold}
        shared |= {"positive": positive, "every_input": every_input, "inputs": inputs}
        shared |= {"classes": classes, "seed": seed, "jobs": jobs, "scheduler": scheduler}
        shared |= {"time_limit": time_limit, "progress": progress}
        shared |= {"encoding": encoding, "decimal": decimal, "totals": totals, "sheet": sheet}
        return verify_claims(verify, first, claims, certificate, shared)
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    changes = {"ignores": ignores, "increasing": increasing, "decreasing": decreasing}
    varied = {kind: [c] if isinstance(c, str) else list(c) for kind, c in changes.items() if c}
    is_property = suffix_of(second) == ".vnnlib"
    _check_options(second, varied, tolerance, near, data, boolean and box is not None)
    if certificate is not None:
        plan_outputs([certificate])
        if every_input:
            raise OptionError(
                "a certificate is about a model's weights, so leave out --every-input"
            )
    sources = [
        getattr(side, "rules", side) if _is_result(side) else side for side in (first, second)
    ]
    if (
        tolerance is not None
        and not varied
        and (second is None or is_property or not any(map(is_model, sources)))
    ):
        raise OptionError(
            "--tolerance goes with --ignores, --increasing or --decreasing, "
            "or with a regressor and its rules"
        )
    if second is not None and not is_property and any(map(is_program, sources)):
        if assume is not None or not all(map(is_program, sources)):
            raise OptionError("Datalog is verified against Datalog, and without --assume")
        if certificate is not None:
            raise OptionError("there is no certificate for Datalog")
        return _between_programs(sources, implies, encoding, effort)
    if second is None or is_property:
        if not is_model(sources[0]):
            raise OptionError("this kind of claim is about a model, and the first side is not one")
        loaded: list[PartialRules | None] = []
    else:
        loaded = _load_rules(sources, encoding, output_index, boolean)
    if loaded and all(loaded):
        if data is not None:
            raise OptionError("--data gives the inputs of a model, and both sides are rules")
        claim = _claim_about_rules(sources, loaded, implies, assume, box, encoding, decimal)
        one, other = (each.rules for each in loaded if each)
        verdict = compare_rules(claim, one, other, effort)
        notes = [*verdict.notes, *_on_extracted([first, second], encoding)]
        if certificate is not None and verdict:
            plan_outputs(refutation_paths(certificate))
            notes.append(
                write_refutation(certificate, refute_exceptions(claim, one, other, effort))
            )
        elif certificate is not None:
            notes += without_certificate(verdict.status, *refutation_paths(certificate))
        return replace(verdict, notes=tuple(notes))

    from ..files.tables import Reading
    from ..proofs.certificates.recorder import Recorder
    from .verify_model import ModelClaims

    about = ModelClaims(
        options=ModelOptions(
            classes=classes,
            argmin=argmin,
            inputs=inputs,
            scores=scores,
            threshold=threshold,
            positive=None if varied and threshold is None and scores != "value" else positive,
            categorical=categorical,
        ),
        reading=Reading(encoding, decimal, totals=totals, sheet=sheet),
        effort=effort,
        data=data,
        target=target,
        boolean=boolean,
        box=box,
        assume=assume,
        near=near,
        every_input=every_input,
        recorder=None if certificate is None else Recorder(near),
    )
    if is_property:
        if data is not None or box is not None or assume is not None or boolean or implies:
            raise OptionError("a VNN-LIB file states its own inputs and its own claim")
        found = about.vnnlib(first, second)
    elif second is not None:
        found = about.agreement(sources, loaded, implies=implies, tolerance=tolerance)
    elif varied:
        ((kind, columns),) = varied.items()
        found = about.two_copies(first, cast("Kind", kind), columns, tolerance, positive)
    else:
        found = about.robustness(first)
    if certificate is None or about.recorder is None:
        return found

    from .certificates import save_certificate

    models = [s for s, rules in zip(sources, loaded or [None], strict=False) if not rules]
    return save_certificate(found, about.recorder, certificate, models, effort)


def _check_options(
    second: Any,
    varied: dict[str, list[str]],
    tolerance: float | None,
    near: float | None,
    data: Any,
    has_two_domains: bool,
) -> None:
    """Refuse the options that do not state exactly one claim."""
    require_range("--near", near, 0, 1)
    require_range("--tolerance", tolerance, 0, math.inf)
    if has_two_domains:
        raise OptionError("give --boolean or --box, not both")
    if len(varied) + (second is not None) > 1:
        raise OptionError("give one claim: a second side, --ignores, --increasing or --decreasing")
    if second is None and not varied and near is None:
        raise OptionError(
            "give a claim: a second side, --ignores, --increasing, --decreasing, --near or --claims"
        )
    if any(len(columns) > 1 for kind, columns in varied.items() if kind != "ignores"):
        raise OptionError("--increasing and --decreasing take one column")
    if near is not None and data is None:
        raise OptionError("--near proves a claim around each row of --data, so give that too")


def _claim_about_rules(
    sources: list[Any],
    loaded: list[PartialRules | None],
    implies: bool,
    assume: RulesSource | None,
    box: "BoxSource | None",
    encoding: str | None,
    decimal: DecimalMark | None,
) -> Claim:
    subjects = [
        Subject(name_of(source, f"the {place} side"), each.rules, each.care)
        for source, each, place in zip(sources, loaded, ("first", "second"), strict=True)
        if each
    ]
    claim = claim_between(*subjects, implies=implies, where="" if box is None else " in the box")
    if box is not None:
        from ..files.tables import Reading
        from .inputs.boxes import Ranges

        names = [feature.name for feature in claim.features if isinstance(feature, Number)]
        numbers = Ranges(box, Reading(encoding, decimal)).features(names)
        claim = within(claim, dict(zip(names, numbers, strict=True)))
    if assume is None:
        return claim
    with errors_in("--assume"):
        assumption = as_rules(assume, encoding, features=claim.features)
        return claim.assuming(assumption, f"where {name_of(assume, 'the assumption')} holds")


def _is_result(side: Any) -> bool:
    return isinstance(getattr(side, "rules", None), Rules)


def _on_extracted(sides: list[Any], encoding: str | None) -> Iterator[str]:
    """Yield a note for each side that was extracted, since the verdict is not about its model."""
    for side in sides:
        is_saved = is_path(side, word_is_text=True) and suffix_of(side) != ".pla"
        origin = (
            as_rules_with_provenance(side, encoding, None)[1]
            if is_saved or _is_result(side)
            else None
        )
        if origin is not None and (origin.model or origin.fidelity is not None):
            name, model = name_of(side, "the extracted rules"), origin.model or "their model"
            note = f"This is about {name}, and not about {model}"
            if origin.fidelity is not None:
                rows = origin.fidelity_on or "the rows that were measured"
                note += f": the two agree on {percent(origin.fidelity)} of {rows}"
            yield f"{note}."


def _between_programs(
    sources: list[Any], implies: bool, encoding: str | None, effort: Effort
) -> Verdict:
    from ..store.equivalence import compare_programs

    names = [name_of(source, "") for source in sources]
    if not all(names) or names[0] == names[1]:
        names = ["the first side", "the second side"]
    programs = {n: load_without_inputs(s, encoding) for n, s in zip(names, sources, strict=True)}
    return compare_programs(programs, effort, implies=implies)


def is_model(source: object) -> bool:
    """Tell a model from rules, by its file's suffix or by its type."""
    if isinstance(source, str | os.PathLike):
        return is_path(source, word_is_text=True) and is_model_file(source)
    return not isinstance(source, Rules) and not is_sympy(source)


def _load_rules(
    sources: list[Any], encoding: str | None, output_index: int | None, boolean: bool
) -> list[PartialRules | None]:
    """Load each side that is rules, and give None for a model.

    A formula is read again once the other side has declared the kinds of its names.
    """

    def load(source: Any, other: PartialRules | None) -> PartialRules:
        features = other.rules.features if other and other.rules.declares_features else ()
        # A written PLA has one output, and is often held against one of the many that it came from.
        return as_partial_rules(
            source, encoding, features=features, output_index=output_index, lenient=True
        )

    loaded = [None if is_model(source) else load(source, None) for source in sources]
    for at, each in enumerate(loaded):
        if each and not each.rules.declares_features and loaded[1 - at]:
            loaded[at] = load(sources[at], loaded[1 - at])
    return (
        [each and replace(each, rules=as_boolean(each.rules)) for each in loaded]
        if boolean
        else loaded
    )
