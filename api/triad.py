"""`triad`: fidelity to a model, and soundness and completeness against the truth."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ..core import limits
from ..core.choices import ANSWER_CUTOFF, DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import errors_in, listing, warn
from ..core.figures import counted
from ..files.npz import holds_arrays
from ..files.paths import FilePath
from ..files.text import read_text
from ..store.clauses import Atom
from ..store.parser import parse_atom
from ..store.program import Program
from ..store.triad import Judge, TriadRow, judged
from .inputs.fact_tables import parse_queries, scored_answers
from .inputs.programs import ProgramSource, as_sources, is_program, load_beside, load_program

if TYPE_CHECKING:
    from .graphs.model import GraphModel

_QUERIES_SHOWN = 6


@dataclass(frozen=True, kw_only=True)
class Triad:
    """`queries` is None if all answers count, and `answer_cutoff` if there is no model."""

    rows: tuple[TriadRow, ...]
    queries: tuple[str, ...] | None
    answer_cutoff: float | None
    fixpoint: bool

    @property
    def best(self) -> TriadRow:
        """The row nearest to the truth, and of equals the one with the fewest rules."""
        return min(self.rows, key=lambda r: (r.unsound_count + r.missed_count, r.rules, -r.cutoff))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {**asdict(self), "best_cutoff": self.best.cutoff, "diagnosis": self.best.diagnosis}

    def __str__(self) -> str:
        lines = [
            "The rules run to their fixpoint." if self.fixpoint else "Each rule is applied once."
        ]
        if self.queries is None:
            lines.append("Queries: all answers of the predicates that the truth defines.")
        else:
            more = len(self.queries) - _QUERIES_SHOWN
            shown = ", ".join(self.queries[:_QUERIES_SHOWN]) + f" and {more:,} more" * (more > 0)
            lines += textwrap.wrap(f"Queries: {shown}.", 92)
        if self.answer_cutoff is not None:
            lines.append(f"The model's answers are those that reach {self.answer_cutoff:g}.")
        lines += ["", "    cutoff  rules  answers  fidelity  soundness  completeness  diagnosis"]
        for row in self.rows:
            shares = (row.fidelity, row.soundness, row.completeness)
            cells = ["-" if share is None else f"{share:.3f}" for share in shares]
            lines.append(
                f"{row.cutoff:>10.4g} {row.rules:>6,} {row.answers:>8,} "
                f"{cells[0]:>9} {cells[1]:>10} {cells[2]:>13}  {row.diagnosis}"
            )
        best = self.best
        lines += ["", f"At the cutoff {best.cutoff:.4g}, which comes nearest to the truth:"]
        for kind, total, examples in (
            ("unsound", best.unsound_count, best.unsound),
            ("missed", best.missed_count, best.missed),
        ):
            lines.append(
                f"  {counted(total, f'{kind} answer')}{', such as' * (total > len(examples))}"
            )
            lines += [f"    {example}" for example in examples]
        return "\n".join(lines)


def triad(
    rules: ProgramSource,
    *,
    facts: ProgramSource | Sequence[ProgramSource],
    truth: ProgramSource,
    model: "GraphModel | FilePath | Mapping[str, float] | None" = None,
    queries: FilePath | Sequence[str] | None = None,
    answer_cutoff: float = ANSWER_CUTOFF,
    cutoffs: Sequence[float] = (),
    fixpoint: bool = False,
    max_facts: int = limits.FACTS,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Triad:
    """Judge the rules at each cutoff, by default at their own confidences.

    `model` is a graph model, which is run on `facts`, or scored answers: a table, facts with
    confidences, or atoms mapped to scores.
    """
    effort = Effort(time_limit=time_limit, progress=progress)
    program, theory = (load_program(source, encoding=encoding) for source in (rules, truth))
    given = load_beside(lambda: program + theory, as_sources(facts), encoding, decimal)
    sweep = Sweep(program, given, theory, model, queries, answer_cutoff, encoding, decimal)
    return sweep.run(effort, cutoffs, fixpoint=fixpoint, max_facts=max_facts)


@dataclass(frozen=True)
class Sweep:
    """Without `truth` there is only fidelity to measure."""

    rules: Program
    facts: Program
    truth: Program | None
    model: "GraphModel | FilePath | Mapping[str, float] | None"
    queries: FilePath | Sequence[str] | None
    answer_cutoff: float
    encoding: str | None
    decimal: DecimalMark | None

    def run(
        self,
        effort: Effort,
        cutoffs: Sequence[float] = (),
        *,
        fixpoint: bool = False,
        max_facts: int = limits.FACTS,
    ) -> Triad:
        names = judged(self.rules, self.truth)
        asked, said = self._asked(names), None
        if self.model is not None:
            cutoff = self.answer_cutoff
            said = _answers(self.model, self.facts, names, cutoff, self.encoding, self.decimal)
            if said is None:
                warn(f"none of the model's answers is about {listing(names)}")
                said = []
        programs = self.rules, self.facts, self.truth
        judge = Judge(*programs, model=said, queries=asked, effort=effort, max_facts=max_facts)
        return Triad(
            rows=tuple(judge.row(each, fixpoint=fixpoint) for each in cutoffs or judge.cutoffs()),
            queries=None if asked is None else tuple(map(str, asked)),
            answer_cutoff=None if self.model is None else self.answer_cutoff,
            fixpoint=fixpoint,
        )

    def _asked(self, names: list[str]) -> list[Atom] | None:
        arities = {name: (self.truth or self.rules).arities[name] for name in names}
        if isinstance(self.queries, str | os.PathLike):
            with errors_in(os.fspath(self.queries)):
                return parse_queries(read_text(self.queries, self.encoding), arities)
        return None if self.queries is None else parse_queries("\n".join(self.queries), arities)


def _answers(
    model: "GraphModel | FilePath | Mapping[str, float]",
    facts: Program,
    predicates: list[str],
    cutoff: float,
    encoding: str | None,
    decimal: DecimalMark | None,
) -> list[Atom] | None:
    """None if the model has nothing to say about these predicates."""
    from .graphs.model import GraphModel, answers_on

    if isinstance(model, str | os.PathLike) and holds_arrays(model):
        model = GraphModel.load(model)
    if isinstance(model, GraphModel):
        return answers_on(model, facts, predicates, cutoff)
    scored = _scored(model, predicates, encoding, decimal)
    if not any(atom.predicate in predicates for atom, _ in scored):
        return None
    return [atom for atom, score in scored if score >= cutoff]


def _scored(
    model: FilePath | Mapping[str, float],
    predicates: list[str],
    encoding: str | None,
    decimal: DecimalMark | None,
) -> list[tuple[Atom, float]]:
    if isinstance(model, Mapping):
        return [(parse_atom(text), score) for text, score in model.items()]
    if not is_program(model):
        return scored_answers(model, predicates, encoding, decimal)
    program: Program = load_program(model, encoding=encoding)
    weighted = [(clause.head, clause.weight) for clause in program.clauses if not clause.body]
    return weighted + [(atom, 1.0) for atom in program.stated()]
