"""The `verify` command: its options, and the kinds of claim that they can state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core.errors import OptionError
from ..files.paths import FilePath
from ..logic.verdict import Verdict
from . import options as shared
from .declaring import Option, Options, command, declared, file, output_file

if TYPE_CHECKING:
    from ..files.rule_files import RulesSource
    from ..files.tables import Data

_PACKAGE = __name__.rpartition(".api.")[0]


class VerifyOptions(shared.Models, shared.Domains, shared.Efforts, shared.Tables, total=False):
    implies: Annotated[
        bool,
        Option(
            "`second` need agree only where `first` is true, or not its default.", default=False
        ),
    ]
    ignores: Annotated[
        str | Sequence[str],
        Option("Claim that these columns never change the answer.", "COL...", default=()),
    ]
    increasing: Annotated[
        str | None, Option("Claim that more of this column never hurts the positive class.", "COL")
    ]
    decreasing: Annotated[
        str | None, Option("Claim that more of this column never helps the positive class.", "COL")
    ]
    near: Annotated[
        shared.Distances,
        shared.distances(
            "Decide the claim around each row of `data`. Alone, it claims that the model keeps "
            "the row's answer."
        ),
    ]
    tolerance: Annotated[
        float | None,
        Option(
            "How far a probability or a regressor's value may move, or lie from what rules give.",
            "P",
            between=(0, math.inf),
            per_claim=True,
        ),
    ]
    assume: Annotated[
        "RulesSource | None",
        Option("Count only inputs where this holds.", "FORMULA", per_claim=True),
    ]
    realistic: shared.Realistic
    where: Annotated[
        FilePath | None, output_file("Write short rules for the rows where the claim fails.", "OUT")
    ]
    tighten: Annotated[
        FilePath | None, output_file("Write a narrower policy that is proved.", "OUT")
    ]
    vnnlib: Annotated[
        FilePath | None, file("A VNN-LIB file about two models, which are `first` and `second`.")
    ]
    claims: Annotated[
        FilePath | None,
        file("A TOML file of named claims. `time_limit` is for each, and `certificate` a folder."),
    ]
    certificate: Annotated[
        FilePath | None, file("Save the proof here, so that others can check it.", "OUT")
    ]
    data: Annotated[
        "Data | None", file("A table whose ranges, categories and gaps are the model's inputs.")
    ]
    every_input: Annotated[
        bool, Option("Run the model on all inputs, and leave its weights alone.", default=False)
    ]
    output_index: shared.OutputIndex


@dataclass(frozen=True)
class Kind:
    """Declares a kind of claim.

    Either the `option` of that name states it, or two sides of which `fits` holds. `decider` names
    the function that gives its verdict from the sides and the options. A claim about a model names
    only its `query`, which gets a `Setting`. `refuses` are the options that have no meaning for it.
    """

    words: str
    option: str | None = None
    fits: Callable[[Sequence[str]], bool] = lambda sides: False
    query: str | None = None
    decider: str = "api.verify_model:decide"
    refuses: tuple[str, ...] = ()


_CHANGED = "proofs.claims.fairness_and_monotonicity:"
_OF_ONE_CLAIM = "implies", "assume", "tolerance", "near", "ignores", "increasing", "decreasing"
_OF_ROWS = "near", "realistic", "where", "tighten"
KINDS = (  # the first that fits is meant
    Kind(
        "--claims",
        "claims",
        decider="api.verify_claims:decide",
        refuses=(*_OF_ONE_CLAIM, "vnnlib", "where", "tighten"),
    ),
    Kind(
        "a VNN-LIB file, which states its own inputs and its own claim",
        "vnnlib",
        fits=lambda sides: sides[1:] == ["property"],
        decider="api.verify_model:decide_property",
        refuses=("data", "box", "boolean", *_OF_ONE_CLAIM),
    ),
    Kind("--ignores", "ignores", query=f"{_CHANGED}ignores", refuses=("increasing", "decreasing")),
    Kind("--increasing", "increasing", query=f"{_CHANGED}increasing", refuses=("decreasing",)),
    Kind("--decreasing", "decreasing", query=f"{_CHANGED}decreasing"),
    Kind(
        "Datalog",
        fits=lambda sides: len(sides) == 2 and "program" in sides,
        decider="api.verify_rules:decide_programs",
        refuses=("assume", "certificate", "tolerance", *_OF_ROWS),
    ),
    Kind(
        "two sides that are rules",
        fits=lambda sides: sides == ["rules", "rules"],
        decider="api.verify_rules:decide",
        refuses=("data", "tolerance"),
    ),
    Kind(
        "a second side", fits=lambda sides: len(sides) == 2, query="proofs.claims.agreement:query"
    ),
    Kind("--near alone", "near", query="proofs.claims.near:query", refuses=("tolerance",)),
)


@command
def verify(
    first: Annotated[Any, Option("Rules, a formula, a PLA, a model or Datalog.", "A")],
    second: Annotated[Any, Option("The same, or a VNN-LIB file after a model.", "B")] = None,
    **options: Unpack[VerifyOptions],
) -> Verdict:
    """Prove a claim for every input, or find an input that breaks it.

    The claim is that two sides give the same class, that a model ignores columns or is monotone in
    one, that it keeps its answer near each row, or that of a VNN-LIB file. A model needs `data`,
    `box` or `boolean`, unless the rules declare their ranges.

    Returns
    -------
    Verdict
        "proved", "refuted" with a counterexample that was replayed on both sides, or "unknown".
        For a model it also has `domain` and, where they apply, `counterexample_other`, `row`,
        `holds_as_run`, `rows_in_scope`, `failing_rows`, `proved_rows`, `refuted_rows`,
        `unknown_rows`, `row_verdicts`, `flips_against`, `facts`, `precision`, `recall`,
        `rows_kept`, `certificate` and `certificate_models`. With `tighten`, it is about the
        narrower policy if one was found. For a file of claims it has each one's verdict in
        `claims`, and is proved only if all are.

    Raises
    ------
    RulescopeError
        If a side cannot be read, the two do not fit, or the claim covers no input. It is a
        LimitError if a proof was found, but cannot be saved as a certificate.

    Examples
    --------
    >>> import rulescope as rs
    >>> rs.verify("age > 40 and owner", "age > 30", implies=True).status
    'proved'
    >>> rs.verify("a | b", "a").counterexample
    {'a': False, 'b': True}
    """
    sides = [first] if second is None else [first, second]
    kind = _kind_of(sides, options)
    decide = resolve_name(f"{_PACKAGE}.{kind.decider}")
    query = [resolve_name(f"{_PACKAGE}.{kind.query}")] if kind.query else []
    return decide(sides, options, *query)  # type: ignore[no-any-return]


def _kind_of(sides: Sequence[Any], options: Options) -> Kind:
    """Return the one kind of claim that is stated. Raise OptionError if the options do not fit."""
    from .verify_rules import sort_of

    own, sorts = declared(verify), list(map(sort_of, sides))
    given = {name for name, value in options.items() if _is_given(value)}
    if not (kind := next((k for k in KINDS if k.option in given or k.fits(sorts)), None)):
        flags = ", ".join(own[each.option].flag for each in KINDS if each.option)
        raise OptionError(f"give a claim: a second side, or one of {flags}")
    if unfit := [own[name].flag for name in kind.refuses if name in given]:
        raise OptionError(f"{unfit[0]} does not go with {kind.words}")
    if kind.option in given and len(sides) > 1 and (kind.option, sorts[1]) != ("vnnlib", "model"):
        raise OptionError(f"give one claim: a second side or {kind.words}")
    if kind.option and sorts[0] != "model":
        raise OptionError("this kind of claim is about a model, which comes first")
    for one, other in (
        ("boolean", "box"),
        ("certificate", "every_input"),
        ("tighten", "near"),
        ("tighten", "every_input"),
    ):
        if {one, other} <= given:
            raise OptionError(f"give {own[one].flag} or {own[other].flag}, not both")
    if "data" not in given and (needy := [own[name].flag for name in _OF_ROWS if name in given]):
        raise OptionError(f"{needy[0]} works on the rows of --data, so give that too")
    if "tighten" in given and sorts != ["rules", "model"]:
        raise OptionError("--tighten takes a policy, and then a model")
    return kind


def _is_given(value: Any) -> bool:
    return not (value is None or value is False or (isinstance(value, tuple | list) and not value))
