"""`extract`: a model and a table in, measured rules out."""

from collections.abc import Sequence

import numpy as np

from ..extraction.measure import jaccard_by_class, rule_figures, wilson_interval
from ..extraction.sample import Sample, default_rule, sample_size, to_matrix
from ..files.output import require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic import limits
from ..logic.effort import Effort, Progress
from ..logic.errors import DataError, OptionError, listing, warn
from ..logic.evaluate import Indices, classes_at, classify, leaves_reached
from ..logic.features import Label
from ..logic.rules import Rules
from ..neural.model import Model
from .binding import NO_LABEL, Binding, ModelSource, Rows, label_positions
from .choices import DEFAULT_BUDGET, DecimalMark, Method, require_choice
from .extraction import Extraction
from .holdout import hold_out


def extract(
    model: ModelSource,
    data: Data | None = None,
    *,
    target: str | None = None,
    test: Data | None = None,
    classes: Sequence[Label] | None = None,
    method: Method = "list",
    max_conditions: int = DEFAULT_BUDGET,
    linear: bool = False,
    output: FilePath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Extraction:
    """Find short rules that agree with `model` on rows like those in `data`.

    `model` is an ONNX file, a fitted scikit-learn estimator, a PyTorch module or a function of a
    table. `target` names the column of true labels, which the search never sees. Fidelity is
    measured on `test` or, without one, on a fifth of `data` that is kept from the search.
    """
    effort = Effort(seed=seed, jobs=jobs, time_limit=time_limit, progress=progress)
    _check_options(method, max_conditions, linear)
    if data is None:
        raise OptionError("give --data: the rules are fitted to rows like those that it holds")
    if output is not None:
        require_writable(output, inputs=[model, data, test])
    effort.report(0, "reading")
    binding = Binding(
        model, data, target=target, classes=classes, reading=Reading(encoding, decimal)
    )
    rows = binding.rows
    test_rows = rows if test is None else binding.read(test)
    if test is None and len(rows.frame) < 2:
        raise DataError("one row is too few to both find and measure rules", source=rows.name)
    searched, held_out = hold_out(len(rows.frame), seed, spare=test is None)
    with binding.asking():
        answers = binding.model.predict(rows.frame)
        test_answers = answers if test is None else binding.model.predict(test_rows.frame)
        searched = searched[: sample_size(binding.model)]
        real = Sample(
            to_matrix(rows.frame.iloc[searched], binding.model.features), answers[searched]
        )
        if (answers == answers[0]).all():
            label = binding.model.target.classes[answers[0]]
            warn(f"the model gives {label!r} for every row, so the rules are one default rule")
            rules = default_rule(binding.model, real)
        else:
            rules = _search(binding.model, real, method, max_conditions, linear, effort)

    leaves = leaves_reached(rules, rows.frame)
    measured = held_out if test is None else np.arange(len(test_answers))
    by_model = test_answers[measured]
    by_rules = (classes_at(rules, leaves) if test is None else classify(rules, test_rows.frame))[
        measured
    ]
    agreeing = int((by_rules == by_model).sum())
    result = Extraction(
        rules=rules,
        method=method,
        fidelity=agreeing / len(measured),
        fidelity_interval=wilson_interval(agreeing, len(measured)),
        fidelity_on=f"{len(measured):,} rows of {test_rows.name} that the search did not see",
        fidelity_rows=len(measured),
        jaccard=jaccard_by_class(rules.target.classes, by_rules, by_model),
        **_accuracies(test_rows, rules, measured, by_model, by_rules),
        per_rule=rule_figures(rules, leaves, answers),
        stop_reason=effort.stop_reason,
        notes=_notes(binding),
    )
    if output is not None:
        result.save(output)
    return result


def _check_options(method: Method, budget: int, linear: bool) -> None:
    require_choice(method, Method, "a method")
    if not 0 <= budget <= limits.CONDITION_BUDGET:
        most = f"{limits.CONDITION_BUDGET:,}"
        raise OptionError(f"--max-conditions is from 0 to the limit of {most}, not {budget}")
    if linear and method != "list":
        raise OptionError("--linear goes with --method list")


def _search(
    model: Model, real: Sample, method: Method, budget: int, linear: bool, effort: Effort
) -> Rules:
    if method == "trepan":
        from ..extraction.trepan import extract_trepan

        return extract_trepan(model, real, budget=budget, effort=effort)
    from ..extraction.rule_list import extract_list

    return extract_list(model, real, budget=budget, linear=linear, effort=effort)


def _accuracies(
    rows: Rows, rules: Rules, measured: Indices, by_model: Indices, by_rules: Indices
) -> dict[str, float]:
    if rows.labels is None:
        return {}
    truth = label_positions(rows.labels, rules.target.classes)[measured]
    if not (truth >= 0).any():
        warn(
            f"no accuracy is given, since the labels ({listing(rows.labels.cat.categories)}) are "
            f"not the model's classes ({listing(rules.target.classes)}); name those with --classes"
        )
        return {}
    labelled = truth != NO_LABEL
    return {
        "model_accuracy": float((by_model == truth)[labelled].mean()),
        "rules_accuracy": float((by_rules == truth)[labelled].mean()),
    }


def _notes(binding: Binding) -> tuple[str, ...]:
    if not binding.by_position:
        return ()
    names = listing((feature.name for feature in binding.model.features), 3)
    return (f"The model's inputs have no names, so it takes the columns in file order: {names}.",)
