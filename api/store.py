"""The `store` commands, which keep rules and facts in one file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..files.output import require_writable, write
from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .closure import Deriving, closure
from .declaring import Option, Options, command, file, output_file, settings

if TYPE_CHECKING:
    from ..store.closure import Closure
    from ..store.program import Program
    from ..store.saved import Change, Listing


class Store:
    """Keeps Datalog rules and facts in one SQLite file.

    Each change is one transaction, so it happens whole or not at all.

    Parameters
    ----------
    path : str or path
        The store's file. The first `add` creates it.

    Attributes
    ----------
    path : pathlib.Path
        The store's file.

    Examples
    --------
    >>> import rulescope as rs
    >>> store = rs.Store("family.db")
    >>> print(store.add("parent(ann, bob). child(X, Y) :- parent(Y, X)."))
    added 1 rule and 1 fact
    >>> print(store.query("child(X, Y)"))
    child(bob, ann).
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)

    @command
    def add(
        self,
        *sources: shared.Sources,
        model: Annotated[str | None, Option("The model that the rules are from.", "NAME")] = None,
        method: Annotated[str | None, Option("How the rules were found.", "NAME")] = None,
        fidelity: Annotated[float | None, Option("Their fidelity to that model.", "X")] = None,
        **options: Unpack[shared.Facts],
    ) -> "Change":
        """Add the rules and facts that are not there yet, creating the store if need be.

        Returns
        -------
        Change
            How many `rules` and `facts` were new.

        Raises
        ------
        RulesError
            If the Datalog is malformed, or a predicate would have two arities or depend on its
            own negation.
        DataError, FileError
            If a source cannot be read, or the file is not a store or cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("added.db")
        >>> print(store.add("p(1). p(2)."))
        added 0 rules and 2 facts
        >>> print(store.add("p(2). q(X) :- p(X).", method="drum"))
        added 1 rule and 0 facts
        """
        from ..store.clauses import Origin
        from ..store.program import Program
        from ..store.strata import strata
        from .inputs.programs import open_store

        require_writable(self.path)
        given: dict[str, Any] = Origin(model, method, fidelity).checked().known()
        program = self._load(sources, options)
        clauses = tuple(replace(c, origin=replace(c.origin, **given)) for c in program.clauses)
        strata(clauses)  # refuses bad rules before a file is created for them
        with open_store(self.path, "create") as store:
            return store.add(Program(clauses, program.facts))

    @command
    def remove(self, *sources: shared.Sources, **options: Unpack[shared.Facts]) -> "Change":
        """Remove rules and facts, whatever their weight, origin and variables' names.

        Returns
        -------
        Change
            How many `rules` and `facts` were removed.

        Raises
        ------
        RulesError, DataError
            If a source cannot be read.
        FileError
            If the file is missing or is not a store.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("removed.db")
        >>> _ = store.add("p(1). 0.9 :: q(X) :- p(X).")
        >>> print(store.remove("q(A) :- p(A)."))
        removed 1 rule and 0 facts
        """
        from .inputs.programs import open_store

        program = self._load(sources, options)
        with open_store(self.path, "write") as store:
            return store.remove(program)

    @command
    def list(self) -> "Listing":
        """List the rules with their origins, and count the stored facts.

        Returns
        -------
        Listing
            The `rules`, and the `counts` of stored facts by predicate.

        Raises
        ------
        FileError
            If the file is missing or is not a store.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("listed.db")
        >>> _ = store.add("p(1). p(2). q(X) :- p(X).", method="drum")
        >>> print(store.list())
        q(X) :- p(X).  % method drum
        % 2 facts of p
        """
        from ..store.saved import Listing

        program = self._read()
        return Listing(program.clauses, {f.predicate: len(f) for f in program.facts})

    @command
    def query(
        self,
        atom: Annotated[str, Option("An atom such as 'ancestor(ann, X)'.")],
        **options: Unpack[Deriving],
    ) -> "Closure":
        """List the facts that follow from the store and fit an atom.

        Returns
        -------
        Closure
            With the facts as `answers`.

        Raises
        ------
        RulesError
            If the atom is malformed or fits no predicate of the store.
        FileError
            If the file is missing or is not a store.
        LimitError
            If `max_facts` or `time_limit` is reached.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("queried.db")
        >>> _ = store.add("p(1). p(2). q(X) :- p(X), X > 1.")
        >>> print(store.query("q(X)"))
        q(2).
        """
        return closure(self._read(), query=atom, **options)

    @command
    def why(
        self,
        fact: Annotated[str, Option("An atom without variables.", "ATOM")],
        **options: Unpack[Deriving],
    ) -> "Closure":
        """Prove a fact from the store, or show the rule that came nearest to giving it.

        Returns
        -------
        Closure
            With the proof or the failure as `proof`.

        Raises
        ------
        RulesError, OptionError
            If the fact is malformed, fits no predicate of the store or holds a variable.
        FileError
            If the file is missing or is not a store.
        LimitError
            If `max_facts` or `time_limit` is reached.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("proved.db")
        >>> _ = store.add("p(1). q(X) :- p(X).")
        >>> print(store.why("q(1)"))
        q(1)  % by q(X) :- p(X).
          p(1)  % stored
        """
        return closure(self._read(), why=fact, **options)

    @command
    def export(
        self,
        output: Annotated[FilePath | None, output_file("Write it here.", flag="--output")] = None,
    ) -> str:
        """Give the store as Datalog that loads back whole, with weights and origins.

        Returns
        -------
        str

        Raises
        ------
        FileError
            If the file is missing or is not a store, or `output` cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("exported.db")
        >>> _ = store.add("p(1). 0.9 :: q(X) :- p(X).")
        >>> print(store.export(), end="")
        % rulescope datalog 3
        0.9 :: q(X) :- p(X).
        p(1).
        """
        from ..store.program import file_text

        text = file_text(self._read())
        if output is not None:
            write(output, text)
        return text

    def _read(self) -> "Program":
        from .inputs.programs import read_store

        return read_store(self.path)

    def _load(self, sources: tuple[Any, ...], options: Options) -> "Program":
        from ..store.program import Program
        from .inputs.programs import load_beside, open_store

        def stored() -> Program:
            if not self.path.is_file() or not self.path.stat().st_size:
                return Program()
            with open_store(self.path, "create") as store:
                return store.read(one_fact_each=True)

        return load_beside(stored, sources, settings(Reading, options))


@command
def store_at(path: Annotated[FilePath, file("The store's file.", "DB")]) -> Store:
    """Give the command line the store that its first argument names."""
    return Store(path)
