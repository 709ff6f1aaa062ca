"""The `extract` command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core import limits
from ..core.choices import DecimalMark, Method, Scores, require_choice, require_range
from ..core.effort import Effort, Progress
from ..core.errors import ModelError, OptionError, errors_in, warn
from ..core.figures import counted
from ..evaluation.rows import AnsweredRows
from ..evaluation.seen import UNSEEN, table_hash
from ..extraction.curve import curve_picture
from ..extraction.methods import Extractor
from ..extraction.style import Style
from ..files.model_files import sha256_of
from ..files.output import write, writes
from ..files.paths import FilePath, is_path, suffix_of
from ..files.tables import Data, Reading
from ..files.text import read_text
from ..logic.box import Box
from ..logic.conditions import Concepts
from ..logic.features import Feature, Label
from ..logic.parser import parse_concepts
from ..models.options import Inputs, ModelOptions
from .extraction import Extraction
from .inputs.binding import Binding
from .inputs.boolean_models import boolean_model
from .inputs.boxes import BoxSource, Ranges, boxed_model, narrowed
from .inputs.models import ModelSource, name_of_model


@writes("output", "chart")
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
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    method: Method = "list",
    max_conditions: int | None = None,
    linear: bool = False,
    balanced: bool = False,
    max_rule_conditions: int | None = None,
    no_m_of_n: bool = False,
    min_fidelity: float | None = None,
    curve: bool = False,
    chart: FilePath | None = None,
    stability: int | None = None,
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
    totals: bool | None = None,
    sheet: str | None = None,
) -> Extraction:
    """Find short rules that agree with a model, and measure how well they do.

    Parameters
    ----------
    model : path, ONNX model, scikit-learn estimator, PyTorch module or function
        The model. A function takes rows like `data`, and returns a class or scores for each.
        For a regressor the rules are a tree that gives numbers.
    data : path, DataFrame or array, optional
        Rows like those that the model meets. Only `boolean` or `box` can stand in for them.
    target : str, optional
        The column of true labels. It gives the accuracies, and the search never sees it.
    test : path, DataFrame or array, optional
        The rows to measure on. By default a fifth of `data` is held out for that.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say. For a classifier, "value"
        asks for rules that give its probability of the class `positive`.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    boolean : bool
        Whether every input is 0 or 1. A proof that the rules equal the model is then tried.
    inputs : int or sequence of str, optional
        How many inputs a Boolean model has, or their names, if it does not say.
    box : path, DataFrame or dict, optional
        Each input's range, as the columns feature, low and high or as name to (low, high).
        It narrows the rows of `data`, or is sampled evenly if there are none.
    method : {"list", "trepan", "id3", "dnf", "exact", "cnet"}
        "list" and "trepan" query any model, "id3" and "dnf" need `boolean`, and "exact" and
        "cnet" read the weights of a network.
    max_conditions : int, optional
        The most conditions that a list or a TREPAN tree may have in all. The default is 31.
    linear : bool
        Whether a list may test weighted sums of columns, and a regressor's rules give such sums.
    balanced : bool
        Whether a list should fit each class equally well, however rare it is.
    max_rule_conditions : int, optional
        The most conditions of one rule. In a tree, a rule is the whole way to a leaf.
    no_m_of_n : bool
        Whether to do without tests such as `at least 2 of (a, b, c)`.
    min_fidelity : float, optional
        Find the fewest conditions that reach this fidelity, between 0 and 1, and lose no class.
    curve : bool
        Whether to search at smaller sizes too, and give the fidelity at each.
    chart : path, optional
        An SVG file for a picture of that curve. It implies `curve`.
    stability : int, optional
        Search again with this many other seeds, and count how often each rule comes back.
    concepts : path or str, optional
        Lines of `let name = condition`, whose names the rules may use.
    max_regions : int
        The most linear regions that "exact" and "cnet" visit before they give up.
    output : path, optional
        A file for the rules. Its suffix picks the format.
    seed : int
        One seed gives one result.
    jobs, scheduler : optional
        How many cores to use (all by default), or the address of a Dask cluster.
    time_limit : float, optional
        Seconds after which the search stops and keeps its best rules.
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
    Extraction
        The rules, their fidelity and the rows that it was measured on.

    Raises
    ------
    OptionError
        If the options do not fit each other.
    ModelError, DataError, FileError
        If the model or a table cannot be read, or they do not fit each other.
    LimitError
        If a limit of time or size, or Ctrl-C, ends the search before it has any rules.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> data = pd.DataFrame({"age": range(18, 78), "debt": [0, 5, 9] * 20})
    >>> model = lambda rows: rows["debt"] < 7
    >>> result = rs.extract(model, data, classes=["no", "yes"], method="trepan")
    >>> result.conditions, result.fidelity, result.fidelity_rows
    (1, 1.0, 12)
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    _check_options(
        method,
        max_conditions,
        boolean,
        linear=linear,
        balanced=balanced,
        max_rule_conditions=max_rule_conditions,
        no_m_of_n=no_m_of_n,
        min_fidelity=min_fidelity,
        curve=curve,
        chart=chart,
        stability=stability,
        concepts=concepts,
    )
    require_range("--max-rule-conditions", max_rule_conditions, 1, limits.CONDITION_BUDGET)
    require_range("--stability", stability, 1, limits.OTHER_SEEDS)
    if (curve or chart is not None) and min_fidelity is not None:
        raise OptionError(
            "--curve shows every size and --min-fidelity picks one, so give one of them"
        )
    if chart is not None and suffix_of(chart) != ".svg":
        raise OptionError("--chart writes SVG, so give a file that ends in .svg")
    require_range("--min-fidelity", min_fidelity, 0, 1)
    require_range("--max-regions", max_regions, 1, limits.MOST_REGIONS)
    if data is None and ((not boolean and box is None) or test is not None or target is not None):
        raise OptionError("give --data: the rules are fitted to rows like those that it holds")
    if boolean and box is not None:
        raise OptionError("give --boolean or --box, not both")
    effort.report(0, "reading")
    reading, whole, unseen, binding = (
        Reading(encoding, decimal, totals=totals, sheet=sheet),
        None,
        None,
        None,
    )
    options = ModelOptions(
        scores=scores,
        threshold=threshold,
        positive=positive,
        categorical=categorical,
        classes=classes,
        argmin=argmin,
        inputs=inputs,
    )
    ranges = None if box is None else Ranges(box, reading, as_real=True)
    with errors_in(name_of_model(model), ModelError):
        if data is not None:
            binding = Binding(model, data, options, reading, target=target, boolean=boolean)
            opened = binding.model
            whole = AnsweredRows.of_table(binding.rows, opened, binding.rows.name)
            if test is not None:
                rows = binding.read(test)
                description = f"{counted(len(rows.frame), 'row')} of {rows.name} {UNSEEN}"
                unseen = AnsweredRows.of_table(rows, opened, description)
        elif ranges is not None:
            opened = boxed_model(model, ranges, options)
            whole = replace(
                AnsweredRows.of_box(opened, seed), description="an even sample of the box"
            )
        else:
            opened = boolean_model(model, options)
        features: Sequence[Feature] = opened.features
        if ranges is not None or method in ("exact", "cnet"):
            features = narrowed(features, ranges)
        if whole and (ranges is not None or method == "exact"):
            whole = whole.inside(Box.of(features))
        found = Extractor(
            model=opened,
            features=features,
            method=method,
            max_conditions=max_conditions,
            style=Style(
                linear=linear,
                balanced=balanced,
                m_of_n=not no_m_of_n,
                most_per_rule=max_rule_conditions or limits.CONDITION_BUDGET,
            ),
            curve=curve or chart is not None,
            stability=stability or 0,
            min_fidelity=min_fidelity,
            concepts=_read_concepts(concepts, opened.features, encoding),
            max_regions=max_regions,
            boolean=boolean,
            has_table=data is not None,
            effort=effort,
        ).run(whole, unseen)
    path = name_of_model(model)
    name, digest = path and Path(path).name, sha256_of(path) if path else opened.fingerprint()
    is_fitted = binding is not None and method in ("list", "trepan", "cnet")
    rows_hash = table_hash(binding.rows.frame) if binding and is_fitted else None
    result = Extraction(**vars(found), model_name=name, model_hash=digest, data_hash=rows_hash)
    if output is not None:
        result.save(output)
    if chart is not None:
        write(chart, str(curve_picture(result.curve)))
    return result


def _check_options(
    method: Method, budget: int | None, boolean: bool, **of_searches: object
) -> None:
    """Refuse the options that the method does not take."""
    require_choice(method, Method, "a method")
    if not 0 <= (budget or 0) <= limits.CONDITION_BUDGET:
        most = f"{limits.CONDITION_BUDGET:,}"
        raise OptionError(f"--max-conditions is from 0 to the limit of {most}, not {budget}")
    for option, value in of_searches.items():
        methods = ["list"] if option in ("linear", "balanced") else ["list", "trepan"]
        if value is not None and value is not False and method not in methods:
            raise OptionError(
                f"--{option.replace('_', '-')} goes with --method {' or '.join(methods)}"
            )
    if method in ("id3", "dnf") and not boolean:
        raise OptionError(
            f"--method {method} needs --boolean, which says that every input is 0 or 1"
        )
    if method not in ("list", "trepan") and budget is not None:
        warn(f"--method {method} finds its own size, so --max-conditions does not bind it")


def _read_concepts(
    source: FilePath | None, features: Sequence[Feature], encoding: str | None
) -> Concepts:
    if source is None:
        return ()
    is_file = is_path(source)
    with errors_in(str(source) if is_file else "the concepts given as text"):
        return parse_concepts(read_text(source, encoding) if is_file else str(source), features)
