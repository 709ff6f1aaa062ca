"""Reads the Datalog inside a link predictor, and reports how well it captures the predictor."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from ...core.effort import Effort
from ...core.figures import counted, percent, with_interval
from ...store.clauses import Origin
from ...store.program import Program
from .coverage import Overlap
from .datalog import RuleWriter
from .faithful import best_cutoff_fidelity, select_faithful, select_heaviest
from .predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class GraphRules:
    """Holds a model's rules as a program, with their share of its confidence and their fidelity.

    Masses are shares of a relation's total confidence, averaged over the relations. `idle_mass` is
    that of the bodies which can add no answer. A fidelity is None if neither the model nor the
    rules give any answer.
    """

    program: Program
    rules: int
    bodies: int
    mass: float
    idle_mass: float
    mass_left_out: float
    fidelity: float | None
    fidelity_interval: tuple[float, float] | None
    fidelity_on: str
    best_cutoff_fidelity: float | None
    own_cutoffs_fidelity: float | None
    answer_cutoff: float

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it."""
        return {**vars(self), "program": list(map(str, self.program.clauses))}

    def text(self, most: int | None = None) -> str:
        """Return the rules, up to `most` for each relation, and the summary."""
        lines: list[str] = []
        for _, group in groupby(self.program.clauses, lambda clause: clause.head.predicate):
            clauses = list(group)
            lines += map(str, shown := clauses[:most])
            if rest := len(clauses) - len(shown):
                lines.append(f"% and {rest:,} more")
        return "\n".join([*lines, "", *self.summary()]).lstrip()

    def summary(self) -> list[str]:
        """Return the figures as lines of Datalog comments."""
        idle = f", and {percent(self.idle_mass)} can add no answer" if self.idle_mass else ""
        bodies = counted(self.bodies, "body", "bodies")
        lines = [
            f"{counted(self.rules, 'rule')} of the model's {bodies}, "
            f"with {percent(self.mass)} of its confidence.",
            f"{percent(self.mass_left_out)} is left out{idle}.",
            f"The model's answers are those with a probability of at least {self.answer_cutoff:g}.",
            f"Each rule applied once, measured on {self.fidelity_on}:",
        ]
        if self.fidelity is None or self.fidelity_interval is None:
            lines.append("  neither the model nor the rules give any answer")
        else:
            lines.append(f"  fidelity  {with_interval(self.fidelity, self.fidelity_interval)}")
        if self.best_cutoff_fidelity is not None and self.own_cutoffs_fidelity is not None:
            one, own = percent(self.best_cutoff_fidelity), percent(self.own_cutoffs_fidelity)
            lines.append(f"  the best cutoff reaches {one}, and one for each relation {own}")
        return [f"% {line}" for line in lines]

    def __str__(self) -> str:
        return self.text()


def read_rules(
    model: Predictor,
    relations: list[int],
    origin: Origin,
    effort: Effort,
    *,
    faithful: bool,
    cutoff: float,
    max_rules: int,
    answer_cutoff: float,
) -> GraphRules:
    """Return up to `max_rules` rules for each relation: the heaviest, or the most faithful."""
    select = select_faithful if faithful else select_heaviest
    selections = effort.run_parallel(
        (partial(select, model, r, max_rules, cutoff, answer_cutoff, effort) for r in relations),
        lambda done: effort.report(done / len(relations), "measuring the rules"),
    )
    writer, clauses, masses = RuleWriter(model.graph), [], []
    for relation, found in zip(relations, selections, strict=True):
        learned, own = model.learned[relation], replace(origin, fidelity=found.overlap.jaccard)
        for confidence, body in found.rules:
            clause = writer.clause(relation, body, learned.is_irreflexive)
            clauses.append(replace(clause, confidence=float(f"{confidence:.6g}"), origin=own))
        kept, idle = sum(confidence for confidence, _ in found.rules), model.idle_mass(relation)
        masses.append((kept / total, idle / total) if (total := learned.rules.mass) else (1, 0))
    mass, idle_mass = np.mean(masses, axis=0).round(12).tolist()
    needs_entities = any(not body for found in selections for _, body in found.rules)
    overlap = Overlap.pooled(found.overlap for found in selections)
    baselines = [found.own_cutoff for found in selections if found.own_cutoff]
    queries = counted(len(overlap.both), "query", "queries")
    return GraphRules(
        program=Program((*clauses, *(writer.entity_rules() if needs_entities else ()))),
        rules=len(clauses),
        bodies=sum(model.learned[relation].rules.body_count for relation in relations),
        mass=mass,
        idle_mass=idle_mass,
        mass_left_out=max(0.0, round(1 - mass - idle_mass, 9)),
        fidelity=overlap.jaccard,
        fidelity_interval=overlap.interval(np.random.default_rng(effort.seed)),
        fidelity_on=f"{queries} that the choice did not see" if faithful else queries,
        best_cutoff_fidelity=best_cutoff_fidelity(selections),
        own_cutoffs_fidelity=Overlap.pooled(baselines).jaccard if baselines else None,
        answer_cutoff=answer_cutoff,
    )
