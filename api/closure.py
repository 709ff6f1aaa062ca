"""The `closure` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..core import limits
from ..core.effort import Effort
from ..core.errors import errors_in
from ..files.fact_cells import as_cell_lines
from ..files.fact_files import fact_lines
from ..files.fact_folders import write_folder
from ..files.output import plan_outputs
from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, file, settings

if TYPE_CHECKING:
    from ..store.closure import Closure

Cutoff = Annotated[
    float, Option("Leave out rules of lower weight. One without any counts as 1.", "X", default=0.0)
]
MaxFacts = Annotated[
    int, Option("Stop once there are more facts than this.", "N", default=limits.FACTS)
]


class Deriving(shared.Threaded, shared.Timed, total=False):
    """Which rules run, and how far."""

    cutoff: Cutoff
    max_facts: MaxFacts


class ClosureOptions(shared.Facts, Deriving, total=False):
    pass


@command
def closure(
    *sources: shared.Sources,
    query: Annotated[
        str | None, Option("List the answers to an atom, or to several premises.", "ATOM")
    ] = None,
    why: Annotated[str | None, Option("Show why this fact holds, or does not.", "ATOM")] = None,
    output: Annotated[
        FilePath | None, file("Write the derived facts here, a file for each predicate.", "FOLDER")
    ] = None,
    **options: Unpack[ClosureOptions],
) -> "Closure":
    """Derive every fact that follows from Datalog rules and facts.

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
    from ..store.closure import compute_closure, output_files
    from ..store.questions import as_fact, as_query
    from .inputs.programs import load_program

    effort = settings(Effort, options)
    program = load_program(*sources, **vars(settings(Reading, options)))
    files = {} if output is None else output_files(program, Path(output))
    plan_outputs(path for path in files if path.parent.is_dir())
    asked = None if query is None else as_query(query, program)
    fact = None if why is None else as_fact(why, program)
    result, database = settings(compute_closure, options, program, effort, query=asked, why=fact)
    texts = {}
    for path, (predicate, form) in files.items():
        rows = database.rows_of(predicate)
        with errors_in(str(path)):
            if form is None:
                texts[path] = as_cell_lines(rows)
            else:
                header = "" if form.header is None else form.delimiter.join(form.header) + "\n"
                texts[path] = header + fact_lines(rows, form.delimiter, is_quoted=form.is_quoted)
    if output is not None:
        write_folder(Path(output), texts)
    return result
