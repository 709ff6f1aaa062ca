"""The `verify` command."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..core.choices import DecimalMark, Scores
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, errors_in
from ..files.model_files import is_model_file
from ..files.paths import is_path
from ..logic.features import Boolean, Label, Number
from ..logic.pla import PartialRules
from ..logic.rules import Rules
from ..logic.sat.compare import compare_rules
from ..logic.verdict import Verdict
from ..models.options import ModelOptions
from ..proofs.sides import Subject, as_boolean, claim_between, within, without_gaps
from .inputs.programs import is_program, load_program
from .inputs.rule_files import RulesSource, as_partial_rules, as_rules, is_sympy, name_of

if TYPE_CHECKING:
    from ..models.model import Model
    from .inputs.boxes import BoxSource, Ranges


def verify(
    first: Any,
    second: Any,
    *,
    implies: bool = False,
    assume: RulesSource | None = None,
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
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Verdict:
    """Prove that two sides give the same class on every input, or find an input where they differ.

    Parameters
    ----------
    first, second : Rules, path, str, sympy formula or model
        Each is rules, a formula, a PLA or a model. Datalog can be held against Datalog.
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
        A model needs this or `boolean`. The default is the ranges that the rules declare.
    every_input : bool
        Whether to run a Boolean model on all inputs, rather than to bound its weights.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    output_index : int, optional
        Which output of a PLA is meant, counted from 0.
    seed : int
        One seed gives one result.
    time_limit : float, optional
        Seconds after which the verdict is "unknown".
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.

    Returns
    -------
    Verdict
        "proved", "refuted" with a counterexample that was replayed on both sides, or "unknown".

    Raises
    ------
    RulescopeError
        If a side cannot be read, or the features or classes of the two do not fit.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.verify("age > 40 and owner", "age > 30", implies=True).status
    'proved'
    >>> rs.verify("a | b", "a").counterexample
    {'a': False, 'b': True}
    """
    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    sources = [first, second]
    if is_program(first) or is_program(second):
        if assume is not None or not all(map(is_program, sources)):
            raise OptionError("Datalog is verified against Datalog, and without --assume")
        return _between_programs(sources, implies, encoding, effort)
    loaded = _load_rules(sources, encoding, output_index, boolean)
    if boolean and box is not None:
        raise OptionError("give --boolean or --box, not both")
    like = next((each.rules for each in loaded if each), None)
    ranges = (
        None if boolean or (box is None and all(loaded)) else _ranges(box, like, encoding, decimal)
    )
    options, subjects = (
        ModelOptions(
            scores=scores,
            threshold=threshold,
            positive=positive,
            classes=classes,
            argmin=argmin,
            inputs=inputs,
        ),
        [],
    )
    for source, each, place in zip(sources, loaded, ("first", "second"), strict=True):
        if each:
            subjects.append(Subject(name_of(source, f"the {place} side"), each.rules, each.care))
        else:
            model = _model(source, ranges, options, like)
            subjects.append(Subject(name_of(source, "the model"), model))
    claim = claim_between(*subjects, implies=implies, in_box=ranges is not None)
    if ranges is not None and all(loaded):
        numbers = ranges.features([f.name for f in claim.features if isinstance(f, Number)])
        claim = within(claim, numbers)
    elif ranges is not None:  # the model's side has brought the ranges already
        claim = without_gaps(claim)
    for subject in subjects:
        if subject.care:
            claim = claim.assuming(subject.care, f"that {subject.name} does not leave open")
    if assume is not None:
        with errors_in("--assume"):
            assumption = as_rules(assume, encoding, features=claim.features)
            claim = claim.assuming(assumption, f"where {name_of(assume, 'the assumption')} holds")
    one, other = (subject.value for subject in subjects)
    if isinstance(one, Rules) and isinstance(other, Rules):
        return compare_rules(claim, one, other, effort)
    if boolean:
        from ..proofs.boolean.verify import Checker

        return Checker(claim, one, other, effort).verdict(every_input=every_input)
    from ..proofs.regions.verify import BoxChecker

    return BoxChecker(claim, one, other, effort).verdict()


def _ranges(
    box: "BoxSource | None", rules: Rules | None, encoding: str | None, decimal: DecimalMark | None
) -> "Ranges":
    """Read the box, which defaults to the ranges that the rules declare."""
    from ..files.tables import Reading
    from .inputs.boxes import Ranges

    if box is None:
        features = rules.features if rules and rules.declares_features else ()
        ends = {
            f.name: (0, 1) if isinstance(f, Boolean) else getattr(f, "range", None)
            for f in features
        }
        box = {name: pair for name, pair in ends.items() if pair}
        if not ends or len(box) < len(ends) or all(isinstance(f, Boolean) for f in features):
            raise OptionError(
                "a model is verified with --boolean, which says each input is 0 or 1, "
                "or with --box, which gives each a range"
            )
    return Ranges(box, Reading(encoding, decimal))


def _model(
    source: Any, ranges: "Ranges | None", options: ModelOptions, like: Rules | None
) -> "Model":
    from .inputs.boolean_models import boolean_model
    from .inputs.boxes import boxed_model

    if ranges is None:
        return boolean_model(source, options, like=like)
    return boxed_model(source, ranges, options, like=like)


def _between_programs(
    sources: list[Any], implies: bool, encoding: str | None, effort: Effort
) -> Verdict:
    from ..store.equivalence import compare_programs

    names = [name_of(source, "") for source in sources]
    if not all(names) or names[0] == names[1]:
        names = ["the first side", "the second side"]
    programs = {n: load_program(s, encoding=encoding) for n, s in zip(names, sources, strict=True)}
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
