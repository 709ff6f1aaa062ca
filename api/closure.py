"""Implements `closure`: derives all that follows from rules and facts, and says why."""

from ..core import limits
from ..core.choices import DecimalMark
from ..core.effort import Effort, Progress
from ..store.closure import Closure, compute_closure
from .inputs.programs import ProgramSource, as_atom, as_fact, load_program


def closure(
    *sources: ProgramSource,
    query: str | None = None,
    why: str | None = None,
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
        An atom such as "ancestor(ann, X)". The facts that fit it are listed.
    why : str, optional
        A fact to prove. If it does not hold, the result shows the rule that came nearest.
    cutoff : float, default 0
        Leave out the rules of lower confidence. A rule that has none counts as 1.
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
        If `max_facts` or `time_limit` is reached.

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
    return compute_closure(
        program,
        effort,
        query=None if query is None else as_atom(query, program, "--query"),
        why=None if why is None else as_fact(why, program),
        cutoff=cutoff,
        max_facts=max_facts,
    )
