"""Implements `closure`: derives all that follows from rules and facts, and says why."""

from pathlib import Path

from ..core import limits
from ..core.choices import DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError
from ..files.fact_files import fact_lines
from ..files.output import make_folder, write
from ..files.paths import FilePath
from ..store.clauses import CONTRADICTION
from ..store.closure import Closure, compute_closure
from ..store.program import Program
from .inputs.programs import ProgramSource, as_fact, as_query, load_program


def closure(
    *sources: ProgramSource,
    query: str | None = None,
    why: str | None = None,
    output: FilePath | None = None,
    cutoff: float = 0.0,
    max_facts: int = limits.FACTS,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    header: bool | None = None,
) -> Closure:
    """Derive every fact that follows from Datalog rules and facts.

    Parameters
    ----------
    *sources : Program, Rules, str or path
        Anything that `load_program` takes: Datalog, rules, stores, triples or tables.
    query : str, optional
        An atom such as "ancestor(ann, X)", whose facts are listed. It may also be several
        premises, as in the body of a rule.
    why : str, optional
        A fact to prove. If it does not hold, the result shows the rule that came nearest.
    output : path, optional
        A folder that gets a tab-separated `NAME.csv` for each predicate that rules define, or for
        each `.output` of a Soufflé program.
    cutoff : float, default 0
        Leave out the rules of lower weight. A rule that has none counts as 1.
    max_facts : int, default 100,000,000
        Stop once there are more facts than this.
    time_limit : float, optional
        Stop after this many seconds.
    progress : callable, optional
        Called with the share of the work that is done and a few words on its state.
    encoding, decimal : str, optional
        The files' encoding and decimal mark, where they cannot be recognised.
    header : bool, optional
        Whether tables of facts or triples have a header. By default their content decides.

    Returns
    -------
    Closure
        The number of facts of each predicate, and the answers and the proof that were asked for.

    Raises
    ------
    RulesError
        If the Datalog is malformed, unsafe or not stratified, or an atom does not fit it.
    DataError, FileError
        If a file cannot be read.
    OptionError
        If `why` holds a variable.
    LimitError
        If `max_facts` or `time_limit` is reached, a number overflows or a rule counts without end.

    Examples
    --------
    >>> import rulescope as rs
    >>> facts = "parent(ann, bob). parent(bob, cleo)."
    >>> rule = "grand(X, Y) :- parent(X, Z), parent(Z, Y)."
    >>> print(rs.closure(facts, rule, query="grand(X, Y)"))
    grand(ann, cleo).
    >>> print(rs.closure(facts, rule, why="grand(ann, cleo)"))
    grand(ann, cleo)  % by grand(X, Y) :- parent(X, Z), parent(Z, Y).
      parent(ann, bob)  % stored
      parent(bob, cleo)  % stored
    """
    effort = Effort(time_limit=time_limit, progress=progress)
    program = load_program(*sources, encoding=encoding, decimal=decimal, header=header)
    files = {} if output is None else _output_files(program, output)
    result, database = compute_closure(
        program,
        effort,
        query=None if query is None else as_query(query, program),
        why=None if why is None else as_fact(why, program),
        cutoff=cutoff,
        max_facts=max_facts,
    )
    texts = {path: fact_lines(database.rows_of(name)) for name, path in files.items()}
    if output is not None:
        make_folder(output)
    for path, text in texts.items():
        write(path, text)
    return result


def _output_files(program: Program, folder: FilePath) -> dict[str, Path]:
    """Return the file for each predicate that is written."""
    names = program.outputs or sorted(program.defined - {CONTRADICTION.predicate})
    for name in names:
        if not name.replace("?", "_").isidentifier():
            raise OptionError(f"the predicate {name!r} cannot be the name of a file")
    return {name: Path(folder) / f"{name}.csv" for name in names}
