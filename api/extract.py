"""The `extract` command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict, Unpack

from ..core import limits
from ..core.choices import BY_SEARCH, DEFAULT_BUDGET, Method
from ..core.effort import Effort
from ..core.errors import ModelError, OptionError, errors_in, warn
from ..core.figures import counted
from ..files.output import write
from ..files.paths import FilePath, is_path
from ..files.reading import Reading
from ..files.text import read_text
from . import options as shared
from .declaring import Option, Options, command, file, of_group, output_file, settings

if TYPE_CHECKING:
    from ..extraction.result import Extraction
    from ..files.tables import Data
    from ..logic.conditions import Concepts
    from ..logic.features import Feature

_MOST = limits.CONDITION_BUDGET


class RuleForm(TypedDict, total=False):
    """The size and the form of the rules that a search may find."""

    max_conditions: Annotated[
        int | None,
        Option(
            f"The most conditions in all. The default is {DEFAULT_BUDGET}.", "N", between=(0, _MOST)
        ),
    ]
    linear: Annotated[
        bool,
        Option("Allow weighted sums in rules, and slopes in a scorecard.", default=False),
    ]
    balanced: Annotated[bool, Option("Fit each class equally well, however rare.", default=False)]
    max_rule_conditions: Annotated[
        int | None,
        Option(
            "The most conditions of one rule, or of one path of a tree.", "N", between=(1, _MOST)
        ),
    ]
    no_m_of_n: Annotated[
        bool, Option("Do without tests such as: at least 2 of (a, b, c).", default=False)
    ]
    min_fidelity: Annotated[
        float | None,
        Option(
            "Find the fewest conditions that reach this fidelity and lose no class.",
            "X",
            between=(0, 1),
        ),
    ]
    concepts: Annotated[
        FilePath | None, file("Your own conditions, as lines of: let name = condition.")
    ]


class Search(RuleForm, total=False):
    agree: Annotated[
        float | None,
        Option(
            "Answer only where the rules agree with the model this often, with 95% confidence.",
            "P",
            between=(0, 1),
        ),
    ]
    curve: Annotated[bool, Option("Give the fidelity at smaller sizes too.", default=False)]
    chart: Annotated[FilePath | None, output_file("Draw that curve as SVG.")]
    stability: Annotated[
        int | None,
        Option(
            "Count how often each rule recurs with this many other seeds.",
            "N",
            between=(1, limits.OTHER_SEEDS),
        ),
    ]


class ExtractOptions(
    shared.Models, shared.Domains, shared.Efforts, shared.Tables, Search, total=False
):
    pass


@command
def extract(
    model: shared.Model,
    data: Annotated[
        "Data | None", file("Rows like those that the model meets.", flag="--data")
    ] = None,
    *,
    test: Annotated[
        "Data | None", file("The rows to measure on. By default a fifth of `data` is held out.")
    ] = None,
    method: Annotated[
        Method,
        Option(
            "auto takes a list or a scorecard, whichever is nearer to the model. id3 and dnf need "
            "`boolean`, and exact and cnet read a network's weights."
        ),
    ] = "auto",
    max_regions: shared.MaxRegions = limits.REGIONS,
    output: shared.RulesOutput = None,
    **options: Unpack[ExtractOptions],
) -> "Extraction":
    """Find short rules that agree with a model, and measure how well they do.

    A function takes rows like `data`, and returns a class or scores for each. For a regressor the
    rules give numbers. With `boolean`, a proof that the rules equal the model is
    tried. A box narrows the rows of `data`, or is sampled evenly if there are none.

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
    from ..evaluation.holdout import UNSEEN, table_hash
    from ..evaluation.rows import AnsweredRows
    from ..extraction.atoms import Style
    from ..extraction.curve import curve_picture
    from ..extraction.extractor import Extractor
    from ..files.boxes import Ranges
    from ..files.model_files import sha256_of
    from ..logic.box import Box
    from ..models.options import ModelOptions
    from ..models.unlisted_inputs import narrowed
    from .inputs.binding import Binding
    from .inputs.models import boolean_model, boxed_model, name_of_model

    effort, reading = settings(Effort, options), settings(Reading, options)
    _check_options(method, options)
    target, boolean, box = options["target"], options["boolean"], options["box"]
    if data is None and ((not boolean and box is None) or test is not None or target is not None):
        raise OptionError("give --data: the rules are fitted to rows like those that it holds")
    if boolean and box is not None:
        raise OptionError("give --boolean or --box, not both")
    effort.report(0, "reading")
    meaning, path = settings(ModelOptions, options), name_of_model(model)
    whole, unseen, binding = None, None, None
    ranges = None if box is None else Ranges(box, reading, as_real=True)
    with errors_in(path, ModelError):
        if data is not None:
            binding = Binding(model, data, meaning, reading, target=target, boolean=boolean)
            opened = binding.model
            whole = AnsweredRows.of_table(binding.rows, opened, binding.rows.name)
            if test is not None:
                rows = binding.read(test)
                description = f"{counted(len(rows.frame), 'row')} of {rows.name} {UNSEEN}"
                unseen = AnsweredRows.of_table(rows, opened, description)
        elif ranges is not None:
            opened = boxed_model(model, ranges, meaning)
            whole = replace(
                AnsweredRows.of_box(opened, effort.seed), description="an even sample of the box"
            )
        else:
            opened = boolean_model(model, meaning)
        features: Sequence[Feature] = opened.features
        if ranges is not None or method in ("exact", "cnet"):
            features = narrowed(features, ranges)
        if whole and (ranges is not None or method == "exact"):
            whole = whole.inside(Box.of(features))
        most = options["max_rule_conditions"] or _MOST
        if method == "auto" and (options["max_rule_conditions"] or options["no_m_of_n"]):
            method = "list"  # a score is one long weighted test, which these options rule out
        found = Extractor(
            model=opened,
            features=features,
            method=method,
            max_conditions=options["max_conditions"],
            style=settings(Style, options, m_of_n=not options["no_m_of_n"], most_per_rule=most),
            curve=options["curve"] or options["chart"] is not None,
            stability=options["stability"] or 0,
            min_fidelity=options["min_fidelity"],
            agree=options["agree"],
            concepts=_read_concepts(options["concepts"], opened.features, reading),
            max_regions=max_regions,
            boolean=boolean,
            has_table=data is not None,
            effort=effort,
        ).run(whole, unseen)
    name, digest = path and Path(path).name, sha256_of(path) if path else opened.fingerprint()
    is_fitted = binding is not None and method in (*BY_SEARCH, "trepan", "cnet")
    rows_hash = table_hash(binding.rows.frame) if binding and is_fitted else None
    result = replace(found, model_name=name, model_hash=digest, data_hash=rows_hash)
    if output is not None:
        result.save(output)
    if (chart := options["chart"]) is not None:
        write(chart, str(curve_picture(result.curve)))
    return result


def _check_options(method: Method, options: Options) -> None:
    """Refuse the options that the method does not take, or that exclude each other."""
    for name, each in of_group(Search).items():
        methods = BY_SEARCH if name in ("linear", "balanced", "agree") else (*BY_SEARCH, "trepan")
        if options[name] is None or options[name] is False or method in methods:
            continue
        if name != "max_conditions":
            raise OptionError(
                f"{each.flag} goes with --method {', '.join(methods[:-1])} or {methods[-1]}"
            )
        warn(f"--method {method} finds its own size, so --max-conditions does not bind it")
    if method in ("id3", "dnf") and not options["boolean"]:
        raise OptionError(
            f"--method {method} needs --boolean, which says that every input is 0 or 1"
        )
    if options["agree"] in (0, 1):
        raise OptionError("--agree takes a share between 0 and 1, such as 0.98; no sample shows 1")
    for name in ("curve", "chart", "stability", "min_fidelity") if options["agree"] else ():
        if options[name] is not None and options[name] is not False:
            raise OptionError(f"give --agree or {of_group(Search)[name].flag}, not both")
    chart = options["chart"]
    if (options["curve"] or chart is not None) and options["min_fidelity"] is not None:
        raise OptionError(
            "--curve shows every size and --min-fidelity picks one, so give one of them"
        )
    if chart is not None and not str(chart).lower().endswith(".svg"):
        raise OptionError("--chart writes SVG, so give a file that ends in .svg")


def _read_concepts(
    source: FilePath | None, features: "Sequence[Feature]", reading: Reading
) -> "Concepts":
    from ..logic.parser import parse_concepts

    if source is None:
        return ()
    is_file = is_path(source)
    with errors_in(str(source) if is_file else "the concepts given as text"):
        text = read_text(source, reading.encoding) if is_file else str(source)
        return parse_concepts(text, features)
