"""`graph rules`: the Datalog inside a link predictor, and how well it captures it."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np

from ...core import limits
from ...core.choices import FAITHFUL_RULES, HEAVIEST_RULES, require_range
from ...core.effort import Effort
from ...core.figures import counted, percent, with_interval
from ...store.clauses import Origin
from ...store.program import Program
from . import faithful as reading
from .clauses import RuleWriter
from .faithful import Overlap
from .predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class GraphRules:
    """Masses are shares of a relation's total confidence, averaged over the relations.

    `idle_mass` is that of the bodies which can add no answer. A fidelity is None if neither the
    model nor the rules give any answer.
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
        """What `--json` prints."""
        return {**vars(self), "program": list(map(str, self.program.clauses))}

    def text(self, most: int | None = None) -> str:
        """With at most this many rules for each relation."""
        lines: list[str] = []
        for _, group in groupby(self.program.clauses, lambda clause: clause.head.predicate):
            lines += map(str, islice(clauses := iter(list(group)), most))
            if rest := len(list(clauses)):
                lines.append(f"% and {rest:,} more")
        return "\n".join([*lines, "", *self.summary()]).lstrip()

    def summary(self) -> list[str]:
        lines = [
            f"{counted(self.rules, 'rule')} of the model's {self.bodies:,} bodies, "
            f"with {percent(self.mass)} of its confidence.",
            f"{percent(self.mass_left_out)} is left out"
            + f", and {percent(self.idle_mass)} can add no answer" * bool(self.idle_mass)
            + ".",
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
    max_rules: int | None,
    answer_cutoff: float,
) -> GraphRules:
    most = (FAITHFUL_RULES if faithful else HEAVIEST_RULES) if max_rules is None else max_rules
    require_range("--max-rules", most, 1, limits.LISTED_RULES)
    require_range("--answer-cutoff", answer_cutoff, 0, 1)
    read = reading.read_faithful if faithful else reading.read_heaviest
    readings = effort.run_parallel(
        (partial(read, model, r, most, cutoff, answer_cutoff, effort) for r in relations),
        lambda done: effort.report(done / len(relations), "measuring the rules"),
    )
    writer, clauses, masses = RuleWriter(model.graph), [], []
    for relation, found in zip(relations, readings, strict=True):
        head, own = model.heads[relation], replace(origin, fidelity=found.overlap.jaccard)
        for confidence, body in found.rules:
            clause = writer.clause(relation, body, head.is_irreflexive)
            clauses.append(replace(clause, confidence=float(f"{confidence:.6g}"), origin=own))
        kept, idle = sum(confidence for confidence, _ in found.rules), model.idle_mass(relation)
        masses.append((kept / total, idle / total) if (total := head.rules.mass) else (1, 0))
    mass, idle_mass = np.mean(masses, axis=0).round(12).tolist()
    needs_entities = any(not body for found in readings for _, body in found.rules)
    overlap = Overlap.pooled(found.overlap for found in readings)
    baselines = [found.own_cutoff for found in readings if found.own_cutoff]
    return GraphRules(
        program=Program((*clauses, *(writer.entity_rules() if needs_entities else ()))),
        rules=len(clauses),
        bodies=sum(model.heads[relation].rules.body_count for relation in relations),
        mass=mass,
        idle_mass=idle_mass,
        mass_left_out=max(0.0, round(1 - mass - idle_mass, 9)),
        fidelity=overlap.jaccard,
        fidelity_interval=overlap.interval(np.random.default_rng(effort.seed)),
        fidelity_on=f"{len(overlap.both):,} queries" + " that the choice did not see" * faithful,
        best_cutoff_fidelity=reading.best_cutoff_fidelity(readings),
        own_cutoffs_fidelity=Overlap.pooled(baselines).jaccard if baselines else None,
        answer_cutoff=answer_cutoff,
    )
