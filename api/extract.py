"""`extract`: a model in, measured rules out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import limits
from ..core.choices import DEFAULT_BUDGET, DecimalMark, Method, require_choice, require_range
from ..core.effort import Effort, Progress
from ..core.errors import DataError, ModelError, OptionError, errors_in, listing, warn
from ..core.streams import Stream
from ..evaluation.holdout import hold_out
from ..evaluation.trial import Trial, figures
from ..extraction.boolean.methods import attempt_proof, extract_dnf, extract_id3
from ..extraction.sample import Sample, sample_size, to_matrix
from ..extraction.search import Search, read_concepts
from ..files.output import require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.box import Box
from ..logic.features import Feature, Label
from ..models.model import Model
from ..models.points import answers_at, random_points
from .extraction import Extraction
from .inputs.binding import Binding, ModelSource, name_of_model
from .inputs.boolean_models import Inputs, boolean_model
from .inputs.boxes import BoxSource, Ranges, boxed_model, even_trial, narrowed

_EXACT_METHODS = {"id3": extract_id3, "dnf": extract_dnf}
_MOST_TO_REACH_A_FIDELITY = 127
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
    box: BoxSource | None = None,
    argmin: bool = False,
    method: Method = "list",
    max_conditions: int | None = None,
    linear: bool = False,
    min_fidelity: float | None = None,
    concepts: FilePath | None = None,
    max_regions: int = limits.REGIONS,
    output: FilePath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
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
    A `box` narrows the rows of `data` or, without those, is sampled evenly. `concepts` is the path
    or the text of `let` lines, whose names the rules may then use.
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    _check_options(
        method, max_conditions, boolean, linear=linear, min_fidelity=min_fidelity, concepts=concepts
    )
    require_range("--min-fidelity", min_fidelity, 0, 1)
    require_range("--max-regions", max_regions, 1, limits.MOST_REGIONS)
    if data is None and ((not boolean and box is None) or test is not None or target is not None):
        raise OptionError("give --data: the rules are fitted to rows like those that it holds")
    if boolean and box is not None:
        raise OptionError("give --boolean or --box, not both")
    if output is not None:
        require_writable(output, inputs=[model, data, test, box, concepts])
    effort.report(0, "reading")
    reading, whole, unseen, binding = Reading(encoding, decimal), None, None, None
    ranges = None if box is None else Ranges(box, reading)
    with errors_in(name_of_model(model), ModelError):
        if data is not None:
            binding = Binding(
                model,
                data,
                target=target,
                classes=classes,
                reading=reading,
                boolean=boolean,
                argmin=argmin,
            )
            asked, whole = binding.model, Trial.of(binding.rows, binding.model, binding.rows.name)
            if test is not None:
                rows = binding.read(test)
                unseen = Trial.of(rows, asked, f"{len(rows.frame):,} rows of {rows.name} {_UNSEEN}")
        elif ranges is not None:
            asked = boxed_model(model, ranges, classes, argmin=argmin)
            whole = replace(even_trial(asked, seed), description="an even sample of the box")
        else:
            asked = boolean_model(model, inputs=inputs, classes=classes, argmin=argmin)
        features: Sequence[Feature] = asked.features
        if ranges is not None or method in ("exact", "cnet"):
            features = narrowed(features, ranges)
        if whole and (ranges is not None or method == "exact"):
            whole = _inside(whole, features)
        if method in _EXACT_METHODS:
            result = _EXACT_METHODS[method](asked, unseen or whole, effort)
        elif method == "exact":
            from ..extraction.exact_tree import extract_exact

            if whole:
                whole = replace(
                    whole, description=f"{len(whole.frame):,} rows of {whole.description}"
                )
            trial = unseen and _inside(unseen, features)
            trial = trial or whole or Trial.of_boolean_inputs(asked, effort)
            result = extract_exact(
                asked, features, trial, max_regions, effort, lists_leaves=data is not None
            )
        else:
            budget = DEFAULT_BUDGET if min_fidelity is None else _MOST_TO_REACH_A_FIDELITY
            budget = budget if max_conditions is None else max_conditions
            named = read_concepts(concepts, asked.features, encoding)
            search = Search(
                asked, features, method, budget, linear, min_fidelity, named, max_regions
            )
            real, whole, unseen = _split(asked, whole, unseen, effort)
            with effort.reserving(0.2 if boolean else 0):
                rules, notes = search.run(real, whole, effort)
            result = Extraction(
                rules=rules,
                method=method,
                **figures(rules, whole, unseen, unseen),
                stop_reason=effort.stop_reason,
                verdict=attempt_proof(rules, asked, effort)
                if boolean and method != "cnet"
                else None,
                notes=notes,
            )
    result = replace(result, model_name=(name := name_of_model(model)) and Path(name).name)
    if binding is not None and binding.by_position:
        names = listing((feature.name for feature in asked.features), 3)
        note = f"The model's inputs have no names, so it takes the columns in file order: {names}."
        result = replace(result, notes=(*result.notes, note))
    if output is not None:
        result.save(output)
    return result


def _check_options(
    method: Method, budget: int | None, boolean: bool, **of_searches: object
) -> None:
    require_choice(method, Method, "a method")
    if not 0 <= (budget or 0) <= limits.CONDITION_BUDGET:
        most = f"{limits.CONDITION_BUDGET:,}"
        raise OptionError(f"--max-conditions is from 0 to the limit of {most}, not {budget}")
    for option, value in of_searches.items():
        methods = ["list"] if option == "linear" else ["list", "trepan"]
        if value is not None and value is not False and method not in methods:
            raise OptionError(
                f"--{option.replace('_', '-')} goes with --method {' or '.join(methods)}"
            )
    if method in _EXACT_METHODS and not boolean:
        raise OptionError(
            f"--method {method} needs --boolean, which says that every input is 0 or 1"
        )
    if method not in ("list", "trepan") and budget is not None:
        warn(f"--method {method} finds its own size, so --max-conditions does not bind it")


def _inside(trial: Trial, features: Sequence[Feature]) -> Trial:
    rows = np.flatnonzero(Box.of(features).holds(trial.frame.to_numpy(np.float64)))
    if not len(rows):
        raise DataError("no row lies in the box; leave out --data to sample the box itself")
    if outside := len(trial.frame) - len(rows):
        share = f"{outside:,} of {len(trial.frame):,} rows"
        warn(f"left out {share}, which have gaps or lie outside the box")
    return trial.part(rows, trial.description + " within the box" * bool(outside))


def _split(
    model: Model, whole: Trial | None, unseen: Trial | None, effort: Effort
) -> tuple[Sample, Trial, Trial]:
    """The rows to search on, all rows, and the rows to measure on."""
    if whole is None:
        unseen = whole = Trial.of_boolean_inputs(model, effort)
        if not whole.is_everything:
            rng = Stream.BOOLEAN_SEARCH.rng(effort.seed)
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
