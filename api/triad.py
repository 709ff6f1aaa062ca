"""Implements `triad`: fidelity to a model, and soundness and completeness against the truth."""

from collections.abc import Sequence

from ..core import limits
from ..core.choices import ANSWER_CUTOFF, DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError
from ..files.reading import Reading
from ..graphs.iris import with_iris_of
from ..store.program import Program
from ..store.triad import measured_predicates, sweep_cutoffs
from ..store.triad_result import Triad
from .inputs.programs import ProgramSource, as_sources, load_beside
from .inputs.triad_inputs import AnswerSource, QuerySource, load_model_answers, load_queries


def triad(
    rules: ProgramSource,
    *,
    facts: ProgramSource | Sequence[ProgramSource],
    truth: ProgramSource | None = None,
    model: "AnswerSource | None" = None,
    queries: QuerySource | None = None,
    answer_cutoff: float = ANSWER_CUTOFF,
    cutoffs: Sequence[float] = (),
    fixpoint: bool = False,
    max_facts: int = limits.FACTS,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
) -> Triad:
    """Measure Datalog rules against a model and a true theory, at several weight cutoffs.

    Fidelity is the Jaccard index of the rules' answers and the model's. Soundness is the share of
    the rules' answers that are true, and completeness the share of the true answers that they give.

    Parameters
    ----------
    rules : Program, str or path
        The rules to measure, usually with weights.
    facts : Program, str, path or a list of them
        The facts that the rules, the truth and a graph model run on, as `load_program` takes them.
    truth : Program, str or path, optional
        The true theory, or a complete graph. Only answers of the predicates that a theory defines
        count. Without it there is only the fidelity.
    model : GraphModel, str, path or mapping, optional
        A graph model or its file, or scored answers: a table, facts with weights, or atoms
        mapped to scores. Without it there is no fidelity.
    queries : str, path or list of str, optional
        Count only answers to these. Each line of the file, or item of the list, is an atom, a
        first argument, or that and a predicate.
    answer_cutoff : float, default 0.1
        The score or probability that an answer of the model must reach.
    cutoffs : sequence of float, optional
        The weights to cut the rules at. By default, their own.
    fixpoint : bool, default False
        Apply the rules until nothing is new, instead of once.
    max_facts : int, default 100,000,000
        Stop once there are more facts than this.
    time_limit : float, optional
        Stop after this many seconds.
    progress : callable, optional
        Called with the share of the work that is done and a few words on its state.
    encoding, decimal : str, optional
        The files' encoding and decimal mark, where they cannot be recognised.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.
    header : bool, optional
        Whether tables of facts or triples have a header. By default their content decides.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.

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
    effort = Effort(time_limit=time_limit, progress=progress)
    reading = Reading(encoding, decimal, header, totals, sheet, min_confidence)
    if truth is None and model is None:
        raise OptionError("give --truth, --model or both, to measure the rules against")
    program = load_beside(Program, [rules], reading)
    theory = None if truth is None else load_beside(lambda: program, [truth], reading)
    given = load_beside(lambda: program + (theory or Program()), as_sources(facts), reading)
    program = with_iris_of(program, given)
    arities = measured_predicates(program, theory)
    return sweep_cutoffs(
        program,
        given,
        theory,
        effort,
        queries=load_queries(queries, arities, encoding),
        model_answers=load_model_answers(model, given, list(arities), answer_cutoff, reading),
        answer_cutoff=answer_cutoff,
        cutoffs=cutoffs,
        fixpoint=fixpoint,
        max_facts=max_facts,
    )
