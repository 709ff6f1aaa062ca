"""The options that commands share, in their groups. `declaring.py` says how they are used.

A command's own group inherits from these, and `settings` turns the values into what the work takes:
a `Reading`, the `ModelOptions` and an `Effort`.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from ..core.choices import DecimalMark, Scores
from ..core.effort import Progress
from ..core.limits import MOST_REGIONS
from ..files.paths import FilePath
from ..files.reading import read_class_names
from .declaring import Option, file, output_file, under

if TYPE_CHECKING:
    from ..files.boxes import BoxSource
    from ..files.rule_files import RulesSource
    from ..files.tables import Data

# Single options, for a parameter of a command.
MODEL_HELP = "An ONNX, XGBoost, LightGBM or CatBoost file. Python also takes a model or a function."
Model = Annotated[Any, file(MODEL_HELP, "MODEL")]
Rules = Annotated["RulesSource", Option("Rules or a formula, as a file or as text.", "RULES")]
Table = Annotated[
    "Data", file("A CSV, xlsx or Parquet table. Python also takes a DataFrame or an array.", "DATA")
]
RulesOutput = Annotated[
    FilePath | None, output_file("Write the rules here, in the form that the suffix names.")
]
MaxRegions = Annotated[
    int, Option("Give up beyond this many linear regions.", "N", between=(1, MOST_REGIONS))
]
Sources = Annotated[
    Any,
    Option(
        "Datalog, rules, stores, triples, tables or folders of facts. Python also takes a Program "
        "or the result of extract.",
        "FILE...",
    ),
]
Target = Annotated[str | None, Option("The column of true labels, which no model gets.", "COL")]
OutputIndex = Annotated[int | None, Option("Which output of a PLA is meant, counted from 0.", "K")]
Certificate = Annotated[
    FilePath | None, output_file("Save the proof here, so that others can check it.", "OUT")
]
Realistic = Annotated[
    bool,
    Option("Keep to the facts that all rows of `data` obey.", default=False, per_claim=True),
]
Distances = float | str | Sequence[str] | Mapping[str, float] | None


def distances(help: str) -> Option:
    """Declare the option `near`."""
    how = "Numbers move by this share of their range, or with COL=AMOUNT in that column's unit."
    return Option(f"{help} {how}", "R", default=(), parse=str, per_claim=True)


@under("Files")
class Text(TypedDict, total=False):
    """How files of text are read."""

    encoding: Annotated[
        str | None, Option("The files' encoding, if not UTF-8, UTF-16 or Windows-1252.", "NAME")
    ]


@under("Files")
class Workbooks(Text, total=False):
    sheet: Annotated[str | None, Option("The sheet to read in a workbook.", "NAME")]


@under("Files")
class Tables(Workbooks, total=False):
    """How tables are read."""

    decimal: Annotated[DecimalMark | None, Option("The tables' decimal mark.", "MARK")]
    totals: Annotated[bool | None, Option("Whether to leave out rows that look like totals.")]


@under("Files")
class Triples(Workbooks, total=False):
    """How facts and triples are read."""

    header: Annotated[bool | None, Option("Whether tables of facts or triples have a header.")]
    min_confidence: Annotated[
        float | None, Option("Keep only the triples whose confidence reaches this.", "X")
    ]


class Facts(Tables, Triples, total=False):
    pass


@under("Model")
class Meaning(TypedDict, total=False):
    """What a model's output means."""

    scores: Annotated[
        Scores | None,
        Option(
            'What the output is, if the model does not say. For a classifier, "value" is the '
            "probability of `positive`."
        ),
    ]
    threshold: Annotated[
        float | None,
        Option("Give the positive class from this probability on.", "P", per_claim=True),
    ]
    positive: Annotated[
        str | int | None,
        Option("The positive class, which is otherwise the second.", "CLASS", per_claim=True),
    ]


@under("Model")
class Codes(TypedDict, total=False):
    categorical: Annotated[
        str | Sequence[str],
        Option("A column whose numbers are codes of categories.", "COL", default=()),
    ]


@under("Model")
class Models(Meaning, Codes, total=False):
    """How a model is read, and fitted to a table."""

    classes: Annotated[
        Sequence[str | int] | None,
        Option(
            "Names for the classes, in order. The command line takes a,b,c or a JSON file.",
            "NAMES",
            parse=read_class_names,
        ),
    ]
    argmin: Annotated[bool, Option("Let the least output win, not the largest.", default=False)]
    target: Target


@under("Domain")
class Booleans(TypedDict, total=False):
    """The domain of a model whose inputs are yes or no."""

    boolean: Annotated[bool, Option("Every input is 0 or 1.", default=False)]
    inputs: Annotated[
        int | Sequence[str] | None,
        Option(
            "How many inputs there are, if the model does not say. Python also takes names.", "N"
        ),
    ]


BOX_HELP = (
    "Each input's range, in the columns feature, low, high and perhaps kind. Python also takes a "
    "dict of (low, high)."
)


@under("Domain")
class Ranges(TypedDict, total=False):
    box: Annotated["BoxSource | None", file(BOX_HELP)]


class Domains(Booleans, Ranges, total=False):
    """What a model's inputs can be, beside a table."""


@under("Effort")
class Seeded(TypedDict, total=False):
    seed: Annotated[int, Option("One seed gives one result.", "N", default=0)]


@under("Effort")
class Watched(TypedDict, total=False):
    progress: Annotated[
        Progress | None,
        Option("Called with the share that is done and a few words.", is_python_only=True),
    ]


@under("Effort")
class Limited(TypedDict, total=False):
    time_limit: Annotated[
        float | None, Option("Stop then, with the best result so far.", "SECONDS", per_claim=True)
    ]


class Timed(Limited, Watched, total=False):
    pass


@under("Effort")
class Threaded(TypedDict, total=False):
    jobs: Annotated[int | None, Option("How many cores to use. The default is all.", "N")]


@under("Effort")
class Parallel(Threaded, total=False):
    scheduler: Annotated[str | None, Option("Send the work to this Dask cluster.", "ADDRESS")]


class Efforts(Seeded, Parallel, Timed, total=False):
    """How hard a search may work."""
