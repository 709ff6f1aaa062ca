"""The values that options take. The command line reads them at start-up, so this stays light."""

from typing import Any, Literal, get_args

from ..logic.errors import OptionError, suggestion

Method = Literal["list", "trepan", "id3", "dnf"]
Form = Literal["text", "python", "sql", "sympy", "json", "datalog", "pla", "dimacs"]
GraphMethod = Literal["weighted", "neural-lp", "drum"]
DecimalMark = Literal[".", ","]

DEFAULT_BUDGET = 31
ANSWER_CUTOFF = 0.1
DEFAULT_HIDDEN = (64, 32)
DEFAULT_RANK = 4
HEAVIEST_RULES, FAITHFUL_RULES = 1_000, 20
TOP_ANSWERS = 5


def require_choice(value: str, choices: Any, what: str) -> None:
    if value not in get_args(choices):
        raise OptionError(f"{value!r} is not {what}{suggestion(value, get_args(choices))}")
