"""`extract`: a model in, measured rules out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..extraction.boolean.points import answers_at, random_points
from ..extraction.sample import Sample, default_rule, sample_size, to_matrix
from ..files.output import require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic import limits
from ..logic.effort import Effort, Progress
from ..logic.errors import DataError, ModelError, OptionError, blaming, listing, warn
from ..logic.features import Label
from ..logic.rules import Rules
from ..neural.model import Model
from .binding import Binding, ModelSource, name_of_model
from .boolean_models import Inputs, boolean_model
from .choices import DEFAULT_BUDGET, DecimalMark, Method, require_choice
from .extract_boolean import attempt_proof, extract_dnf, extract_id3
from .extraction import Extraction
from .holdout import hold_out
from .measuring import Trial, figures

_EXACT_METHODS = {"id3": extract_id3, "dnf": extract_dnf}
_UNSEEN = "that the search did not see"


def extract(
    model: ModelSource,
    data: Data | None = None,
    *,
    target: str | None = None,
    test: Data | None = None,
    classes: Sequence[Label] | None = None,
    boolean: bool = False,
    inputs: Inputs = None,
    method: Method = "list",
    max_conditions: int | None = None,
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

    `boolean` says that every input is 0 or 1. Then `data` may be left out, and a proof is tried.
    """
    effort = Effort(seed=seed, jobs=jobs, time_limit=time_limit, progress=progress)
    _check_options(method, max_conditions, linear, boolean)
    if data is None and (not boolean or test is not None or target is not None):
        raise OptionError("give --data: the rules are fitted to rows like those that it holds")
    if output is not None:
        require_writable(output, inputs=[model, data, test])
    effort.report(0, "reading")
    whole = unseen = binding = None
    with blaming(name_of_model(model), ModelError):
        if data is None:
            box = boolean_model(model, inputs=inputs, classes=classes)
        else:
            reading = Reading(encoding, decimal)
            binding = Binding(
                model, data, target=target, classes=classes, reading=reading, boolean=boolean
            )
            box, whole = binding.model, Trial.of(binding.rows, binding.model, binding.rows.name)
            if test is not None:
                rows = binding.read(test)
                unseen = Trial.of(rows, box, f"{len(rows.frame):,} rows of {rows.name} {_UNSEEN}")
        if method in _EXACT_METHODS:
            result = _EXACT_METHODS[method](box, unseen or whole, effort)
        else:
            budget = DEFAULT_BUDGET if max_conditions is None else max_conditions
            real, whole, unseen = _split(box, whole, unseen, effort)
            with effort.saving(0.2 if boolean else 0):
                rules = _search(box, real, whole, method, budget, linear, effort)
            result = Extraction(
                rules=rules,
                method=method,
                **figures(rules, whole, unseen, unseen),
                stop_reason=effort.stop_reason,
                verdict=attempt_proof(rules, box, effort) if boolean else None,
            )
    result = replace(result, model_name=(name := name_of_model(model)) and Path(name).name)
    if binding is not None and binding.by_position:
        names = listing((feature.name for feature in box.features), 3)
        note = f"The model's inputs have no names, so it takes the columns in file order: {names}."
        result = replace(result, notes=(*result.notes, note))
    if output is not None:
        result.save(output)
    return result


def _check_options(method: Method, budget: int | None, linear: bool, boolean: bool) -> None:
    require_choice(method, Method, "a method")
    if not 0 <= (budget or 0) <= limits.CONDITION_BUDGET:
        most = f"{limits.CONDITION_BUDGET:,}"
        raise OptionError(f"--max-conditions is from 0 to the limit of {most}, not {budget}")
    if linear and method != "list":
        raise OptionError("--linear goes with --method list")
    if method in _EXACT_METHODS and not boolean:
        raise OptionError(
            f"--method {method} needs --boolean, which says that every input is 0 or 1"
        )
    if method in _EXACT_METHODS and budget is not None:
        warn(f"--method {method} aims to equal the model, so --max-conditions does not bind it")


def _split(
    model: Model, whole: Trial | None, unseen: Trial | None, effort: Effort
) -> tuple[Sample, Trial, Trial]:
    """The rows to search on, all rows, and the rows to measure on."""
    if whole is None:
        unseen = whole = Trial.of_boolean_inputs(model, effort)
        if not whole.is_everything:
            rng = np.random.default_rng([effort.seed, 7])
            points = random_points(sample_size(model), len(model.features), rng)
            return Sample(points.astype(float), answers_at(model, points, effort)), whole, unseen
    searched, held_out = hold_out(len(whole.frame), effort.seed, spare=unseen is None)
    if not len(searched):
        raise DataError(
            "one row is too few to both find and measure rules", source=whole.description
        )
    unseen = unseen or whole.part(
        held_out, f"{len(held_out):,} rows of {whole.description} {_UNSEEN}"
    )
    searched = searched[: sample_size(model)]
    real = Sample(to_matrix(whole.frame.iloc[searched], model.features), whole.answers[searched])
    return real, whole, unseen


def _search(
    model: Model,
    real: Sample,
    whole: Trial,
    method: Method,
    budget: int,
    linear: bool,
    effort: Effort,
) -> Rules:
    if (whole.answers == whole.answers[0]).all():
        label = model.target.classes[whole.answers[0]]
        warn(f"the model gives {label!r} for every row, so the rules are one default rule")
        return default_rule(model, real)
    if method == "trepan":
        from ..extraction.trepan import extract_trepan

        return extract_trepan(model, real, budget=budget, effort=effort)
    from ..extraction.rule_list import extract_list

    return extract_list(model, real, budget=budget, linear=linear, effort=effort)
