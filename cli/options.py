"""Options that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.choices import DecimalMark
from ..core.choices import Scores as ScoreKind
from ..core.errors import OptionError
from .console import reserve_output

Rules = Annotated[
    str, Argument(metavar="RULES", help="A file of rules, or a formula.", show_default=False)
]
Table = Annotated[
    Path, Argument(metavar="DATA", help="A CSV, xlsx or Parquet table.", show_default=False)
]
Model = Annotated[
    Path, Argument(metavar="MODEL", help="An ONNX, XGBoost or LightGBM file.", show_default=False)
]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write to this file.")
]
Target = Annotated[str | None, Option(metavar="COL", help="The column of true labels.")]
Classes = Annotated[
    str | None,
    Option(metavar="NAMES", help="Names for the model's outputs: a,b,c or a JSON file of them."),
]
Boolean = Annotated[bool, Option("--boolean", help="Every input is 0 or 1.")]
Inputs = Annotated[
    int | None, Option(metavar="N", help="How many inputs the model has, if it does not say.")
]
OutputIndex = Annotated[
    int | None, Option(metavar="K", help="Which output of a PLA, counted from 0.")
]
Cutoff = Annotated[float, Option(metavar="X", help="Leave out rules of a lower weight.")]
AnswerCutoff = Annotated[float, Option(metavar="X", help="What a model's answer must reach.")]
FACTS_HELP = "Facts or triples. May be repeated."
Queries = Annotated[
    Path | None, Option(metavar="FILE", help="Count only answers to these, one to a line.")
]
Fixpoint = Annotated[bool, Option("--fixpoint", help="Apply the rules until nothing is new.")]
Json = Annotated[
    bool, Option("--json", callback=reserve_output, help="Print one JSON object and nothing else.")
]
Seed = Annotated[int, Option(metavar="N", help="One seed gives one result.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use.  [default: all]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send the work to this Dask cluster.")
]
BOX_HELP = "The inputs' ranges, as the columns feature,low,high and perhaps kind."
Box = Annotated[Path | None, Option(metavar="FILE", help=BOX_HELP)]
Scores = Annotated[
    ScoreKind | None, Option(help="What the model's output is, if its structure does not say.")
]
Threshold = Annotated[
    float | None, Option(metavar="P", help="Give the positive class from this probability on.")
]
Positive = Annotated[
    str | None,
    Option(
        metavar="CLASS", help="The class of --threshold or --scores value.  [default: the second]"
    ),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Its numbers are codes of categories. May be repeated."),
]
Certificate = Annotated[
    Path | None, Option(metavar="OUT", help="Save the proof, so that others can check it.")
]
DomainData = Annotated[Path, Option(metavar="FILE", help="Its columns say what each input can be.")]
Fixed = Annotated[
    list[str] | None, Option(metavar="COL...", help="Columns that a change must not touch.")
]
Claims = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of named claims.")]
Argmin = Annotated[bool, Option("--argmin", help="The model's least output wins.")]
MaxRegions = Annotated[int, Option(metavar="N", help="Stop once there are more regions than this.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop then, and keep the best result so far.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The files' encoding, if not UTF-8, UTF-16 or Windows-1252."),
]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Whether tables of facts or triples have a header.  [default: by their content]",
        show_default=False,
    ),
]
Totals = Annotated[
    bool | None,
    Option(
        "--totals/--no-totals",
        help="Leave out rows that look like totals, or take them as data.",
        show_default=False,
    ),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read in a workbook.")]
MinConfidence = Annotated[
    float | None, Option(metavar="X", help="Keep the triples whose confidence reaches this.")
]
Decimal = Annotated[
    DecimalMark | None, Option(metavar="MARK", help="The table's decimal mark: . or ,")
]


def with_later_values(first: list[str] | None, later: list[str] | None, option: str) -> list[str]:
    """Return all values of `--option A B C`, of which the later ones arrive as arguments."""
    if later and not first:
        raise OptionError(
            f"{later[0]!r} is one argument too many; only {option} takes several values"
        )
    return [*(first or ()), *(later or ())]


def integers(text: str, option: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise OptionError(
            f"{option} takes whole numbers with commas between, not {text!r}"
        ) from None
