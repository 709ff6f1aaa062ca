"""The allowed values and the defaults of options.

The command line imports this at start-up, so it must import nothing heavy.
"""

from typing import Literal

Method = Literal["auto", "list", "scorecard", "trepan", "id3", "dnf", "exact", "cnet"]
Form = Literal["text", "python", "sql", "sympy", "json", "datalog", "pla", "dimacs", "dot", "svg"]
SqlDialect = Literal["sqlite", "duckdb", "postgresql", "mysql", "bigquery", "sqlserver"]
Scoring = Literal["transe-l1", "transe-l2", "distmult", "complex", "rotate"]
Combine = Literal["max", "sum"]
RuleFormat = Literal["datalog", "anyburl", "amie"]
GraphMethod = Literal["weighted", "neural-lp", "drum"]
GrammarMethod = Literal["auto", "sat", "active", "merge", "ga", "paper"]
DecimalMark = Literal[".", ","]
Scores = Literal["probability", "logit", "label", "value"]

BY_SEARCH: tuple[Method, ...] = ("auto", "list", "scorecard")
"""The methods that take every option of a search, and regressors too."""
DIFF_BUDGET = 20
DEFAULT_BUDGET = 31
ANSWER_CUTOFF = 0.1
DEFAULT_HIDDEN = (64, 32)
DEFAULT_RANK = 4
HEAVIEST_RULES, FAITHFUL_RULES = 1_000, 20
TOP_ANSWERS = 5
SAMPLE_SIZE, SAMPLE_LENGTH, COMPARED_LENGTH = 50, 20, 64
MOST_STATES, DESIRED_STATES, DESIRED_LINKS = 32, 3, 6
GRAMMAR_SECONDS = 60
FOLDS = 5
