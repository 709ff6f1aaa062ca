"""Finds Datalog rules for a link predictor, and reports how well they capture it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, zip_longest
from typing import Any

import numpy as np

from ...core.choices import FAITHFUL_RULES, HEAVIEST_RULES
from ...core.effort import Effort
from ...core.figures import counted, exact, percent, with_interval
from ...core.results import Result
from ...store.clauses import Clause, Origin, hash_comment
from ...store.program import Program
from ...store.terms import Variable
from ..datalog import RuleWriter
from ..imitating.teachers import Teacher
from ..predictors.predictor import Predictor
from .coverage import Overlap
from .faithful import Selection, as_written, best_cutoff_fidelity, select_faithful, select_heaviest
from .quality import RuleQuality


@dataclass(frozen=True, kw_only=True)
class GraphRules(Result):
    """Holds rules for a model as a program, with the figures of each and the fidelity of all.

    `qualities` has the figures of the program's first `rules` clauses. Masses are shares of a
    relation's total weight, averaged over the relations, and are None for a model that is not made
    of rules. `idle_mass` is that of the bodies which can add no answer. A fidelity is None if
    neither the model nor the rules give any answer. `factors` are those by which the model
    multiplies a score where another fact of the given pattern holds, which no rule says.
    """

    program: Program
    rules: int
    qualities: tuple[RuleQuality, ...]
    bodies: int | None = None
    mass: float | None = None
    idle_mass: float | None = None
    mass_left_out: float | None = None
    fidelity: float | None
    fidelity_interval: tuple[float, float] | None
    fidelity_on: str
    best_cutoff_fidelity: float | None
    same_size_cutoff_fidelity: float | None
    own_cutoffs_fidelity: float | None
    answer_cutoff: float
    score_cutoff: float | None = None
    factors: dict[str, float] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it."""
        return super().to_dict() | {"program": list(map(str, self.program.clauses))}

    def text(self, most: int | None = None) -> str:
        """Return the rules, up to `most` for each relation, and the summary."""
        lines: list[str] = []
        for _, group in groupby(self._with_figures(), lambda pair: pair[0].head.predicate):
            texts = [text for _, text in group]
            lines += (shown := texts[:most])
            if rest := len(texts) - len(shown):
                lines.append(f"% and {rest:,} more")
        return "\n".join([*lines, "", *self.summary()]).lstrip()

    def as_file(self) -> str:
        """Return the rules as Datalog, with their origins and all figures as comments."""
        lines = [str(Program()).strip(), *hash_comment(self.program.clauses)]
        for clause, text in self._with_figures():
            lines += [text] if clause.origin == Origin() else [f"%@ {clause.origin}", text]
        return "\n".join([*lines, "", *self.summary(), ""])

    def _with_figures(self) -> Iterator[tuple[Clause, str]]:
        for clause, quality in zip_longest(self.program.clauses, self.qualities):
            yield clause, f"{clause}  % {quality}" if quality else str(clause)

    def summary(self) -> list[str]:
        """Return the figures as lines of Datalog comments."""
        if self.bodies is None or self.mass is None or self.mass_left_out is None:
            lines = [f"{counted(self.rules, 'rule')}. The number before each is its weight."]
        else:
            idle = f", and {percent(self.idle_mass)} can add no answer" if self.idle_mass else ""
            bodies = counted(self.bodies, "body", "bodies")
            lines = [
                f"{counted(self.rules, 'rule')} of the model's {bodies}, "
                f"with {percent(self.mass)} of its weight, which stands before each.",
                f"{percent(self.mass_left_out)} is left out{idle}.",
            ]
        lines += [
            f"Where another {fact} holds, the model multiplies the weights by {factor:g}."
            for fact, factor in self.factors.items()
        ]
        level = f"probability of at least {exact(self.answer_cutoff)}"
        level = (
            level if self.score_cutoff is None else f"score of at least {exact(self.score_cutoff)}"
        )
        lines.append(f"The model's answers are those with a {level}.")
        lines.append(f"Each rule applied once, measured on {self.fidelity_on}:")
        if self.fidelity is None or self.fidelity_interval is None:
            lines.append("  neither the model nor the rules give any answer")
        else:
            lines.append(f"  fidelity  {with_interval(self.fidelity, self.fidelity_interval)}")
        baselines = (
            self.same_size_cutoff_fidelity,
            self.best_cutoff_fidelity,
            self.own_cutoffs_fidelity,
        )
        if None not in baselines:
            same, one, own = (percent(each or 0) for each in baselines)
            lines.append(
                f"  a cutoff reaches {same} at this size, {one} at any, and {own} by relation"
            )
        return [f"% {line}" for line in lines]

    def __str__(self) -> str:
        return self.text()


def read_rules(
    model: Teacher,
    relations: list[int],
    origin: Origin,
    effort: Effort,
    *,
    faithful: bool,
    cutoff: float,
    max_rules: int | None,
    answer_cutoff: float,
) -> GraphRules:
    """Return up to `max_rules` rules for each relation: the heaviest, or the most faithful."""
    max_rules = max_rules or (FAITHFUL_RULES if faithful else HEAVIEST_RULES)
    select = select_faithful if faithful else select_heaviest
    selections = effort.run_parallel(
        (partial(select, model, r, max_rules, cutoff, answer_cutoff, effort) for r in relations),
        lambda done: effort.report(done / len(relations), "measuring the rules"),
    )
    writer, clauses = RuleWriter(model.graph), []
    for relation, found in zip(relations, selections, strict=True):
        for (weight, pattern), quality in zip(found.rules, found.qualities, strict=True):
            clause = writer.clause(relation, pattern, model.is_irreflexive(relation))
            own = replace(origin, fidelity=quality.fidelity)
            clauses.append(replace(clause, confidence=as_written(weight), origin=own))
    needs_entities = any(a.predicate == writer.entity for clause in clauses for a in clause.atoms)
    overlap = Overlap.pooled(found.overlap for found in selections)
    baselines = [found.own_cutoff for found in selections if found.own_cutoff]
    queries = counted(len(overlap.both), "query", "queries")
    result = GraphRules(
        program=Program((*clauses, *(writer.entity_rules() if needs_entities else ()))),
        rules=len(clauses),
        qualities=tuple(quality for found in selections for quality in found.qualities),
        fidelity=overlap.jaccard,
        fidelity_interval=overlap.interval(np.random.default_rng(effort.seed)),
        fidelity_on=f"{queries} that the choice did not see" if faithful else queries,
        best_cutoff_fidelity=best_cutoff_fidelity(selections, same_size=False),
        same_size_cutoff_fidelity=best_cutoff_fidelity(selections, same_size=True),
        own_cutoffs_fidelity=Overlap.pooled(baselines).jaccard if baselines else None,
        answer_cutoff=answer_cutoff,
    )
    return (
        _with_masses(result, model, relations, selections)
        if isinstance(model, Predictor)
        else result
    )


def _with_masses(
    result: GraphRules, model: Predictor, relations: list[int], selections: list[Selection]
) -> GraphRules:
    """Add the shares of the model's weight. A chain counts once, whatever conditions it has got."""
    masses = []
    for relation, found in zip(relations, selections, strict=True):
        kept = {p if p.chain is None else p.chain: weight for weight, p in found.rules}
        parts = np.array([sum(kept.values()), model.idle_mass(relation)])
        masses.append(parts / total if (total := model.mass(relation)) else np.array([1, 0]))
    mass, idle_mass = np.mean(masses, axis=0).round(12).tolist()
    writer, ends = RuleWriter(model.graph), (Variable("X"), Variable("Y"))
    factors = {
        str(writer.atom(2 * relation + end, ends[end], Variable("_#1"))): factor
        for relation in relations
        for end, factor in enumerate(model.learned[relation].repeats)
        if factor != 1
    }
    return replace(
        result,
        factors=factors,
        bodies=sum(map(model.body_count, relations)),
        mass=mass,
        idle_mass=idle_mass,
        mass_left_out=max(0.0, round(1 - mass - idle_mass, 9)),
    )
