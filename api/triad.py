"""The `triad` command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core.choices import ANSWER_CUTOFF
from ..core.effort import Effort
from ..core.errors import OptionError
from ..files.reading import Reading
from . import options as shared
from .closure import MaxFacts
from .declaring import Option, command, file, settings

if TYPE_CHECKING:
    from ..store.triad_result import Triad
    from .inputs.triad_inputs import AnswerSource, QuerySource

Queries = Annotated[
    "QuerySource | None",
    file("Count only answers to these queries, one to a line. Python also takes a list of lines."),
]
AnswerCutoff = Annotated[
    float, Option("The score that a model's answer must reach.", "X", default=ANSWER_CUTOFF)
]
Fixpoint = Annotated[
    bool, Option("Apply the rules until nothing is new, instead of once.", default=False)
]


class TriadOptions(shared.Facts, shared.Timed, total=False):
    answer_cutoff: AnswerCutoff
    fixpoint: Fixpoint
    max_facts: MaxFacts


@command
def triad(
    rules: Annotated[Any, Option("The Datalog to measure, usually with weights.")],
    *,
    facts: Annotated[Any, Option("The facts or triples that everything runs on.", "FILE...")],
    truth: Annotated[Any, Option("The true theory, or a complete graph.", "PROGRAM")] = None,
    model: Annotated[
        "AnswerSource | None",
        file("A graph model, or scored answers. Python also takes atoms mapped to scores."),
    ] = None,
    queries: Queries = None,
    cutoffs: Annotated[
        float | Sequence[float],
        Option("Cut the rules at this weight, instead of at each of theirs.", "X", flag="--cutoff"),
    ] = (),
    **options: Unpack[TriadOptions],
) -> "Triad":
    """Measure Datalog rules against a model and a true theory, at several weight cutoffs.

    Fidelity is the Jaccard index of the rules' answers and the model's. Soundness is the share of
    the rules' answers that are true, and completeness the share of the true answers that they give.

    Returns
    -------
    Triad
        A row of figures for each cutoff.

    Raises
    ------
    RulesError
        If the Datalog is malformed, or the truth says nothing of what the rules define.
    OptionError
        If there is neither a truth nor a model.
    DataError, FileError, ModelError
        If the facts, the queries or the model cannot be read.
    LimitError
        If `max_facts` or `time_limit` is reached.

    Examples
    --------
    >>> import rulescope as rs
    >>> result = rs.triad(
    ...     "0.9 :: q(X) :- p(X). 0.1 :: q(X) :- r(X).",
    ...     facts="p(1). r(2).",
    ...     truth="q(X) :- p(X).",
    ...     model={"q(1)": 0.8, "q(2)": 0.02},
    ... )
    >>> for row in result.rows:
    ...     print(row.cutoff, row.fidelity, row.soundness, row.completeness)
    0.1 0.5 0.5 1.0
    0.9 1.0 1.0 1.0
    """
    from ..graphs.iris import with_iris_of
    from ..store.program import Program
    from ..store.triad import measured_predicates, sweep_cutoffs
    from .inputs.programs import as_sources, load_beside
    from .inputs.triad_inputs import load_model_answers, load_queries

    effort, reading = settings(Effort, options), settings(Reading, options)
    if truth is None and model is None:
        raise OptionError("give --truth, --model or both, to measure the rules against")
    program = load_beside(Program, [rules], reading)
    theory = None if truth is None else load_beside(lambda: program, [truth], reading)
    given = load_beside(lambda: program + (theory or Program()), as_sources(facts), reading)
    program = with_iris_of(program, given)
    arities, cutoff = measured_predicates(program, theory), options["answer_cutoff"]
    return settings(
        sweep_cutoffs,
        options,
        program,
        given,
        theory,
        effort,
        queries=load_queries(queries, arities, reading.encoding),
        model_answers=load_model_answers(model, given, list(arities), cutoff, reading),
        cutoffs=[cutoffs] if isinstance(cutoffs, int | float) else cutoffs,
    )
