"""Runs many annealing chains, and spends ever more rows on ever fewer of them.

Each chain has its own random stream and a fixed number of steps, so the result does not depend on
how many run at once.
"""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ...core.effort import Effort
from ...core.streams import Stream
from ...logic.rules import Rules
from ..bitsets import sizes
from .moves import OVERDRAFT, anneal
from .problem import Encoding
from .state import CLAUSE, MOST_CLAUSES, Problem, RuleList, cost_of, errors_of, refresh


class Stage(NamedTuple):
    chains: int
    rows: int
    steps: int
    hottest: float
    coldest: float


STAGES = (
    Stage(chains=16, rows=8_192, steps=18_000, hottest=0.012, coldest=0.001),
    Stage(chains=4, rows=32_768, steps=18_000, hottest=0.002, coldest=0.0003),
    Stage(chains=2, rows=65_536, steps=10_000, hottest=0.0006, coldest=0.0001),
)
LEAST_WORTH = 0.0003  # the share of all rows that a condition must put right
_STEPS_ARE_FOR_BUDGET = 31
# Sums help some models and only distract on others, so chains try them at different rates.
_SUM_RATES = (0.15, 0.002, 0.15, 0.03)
_SUM_SLOWDOWN = 2.5
_STEPS_AT_A_TIME = 250


@dataclass
class _Chain:
    rng: np.random.Generator
    sum_rate: float | None
    best: RuleList  # replaced and never changed, so that Ctrl-C can read it at any time
    price: float = LEAST_WORTH

    def run(self, problem: Problem, stage: Stage, budget: int, effort: Effort) -> "_Chain":
        current, trial, best = (fitted_to(problem, self.best) for _ in range(3))
        rows = int(sizes(problem.classes).sum())
        steps = stage.steps * np.clip(budget / _STEPS_ARE_FOR_BUDGET, 0.1, 2)
        steps /= 1 if self.sum_rate is None else _SUM_SLOWDOWN
        temperatures = np.geomspace(stage.hottest, stage.coldest, int(steps))
        for done in range(0, len(temperatures), _STEPS_AT_A_TIME):
            if effort.must_stop():
                break
            price = anneal(
                problem,
                current,
                trial,
                best,
                temperatures[done : done + _STEPS_AT_A_TIME],
                budget,
                self.price * rows,
                LEAST_WORTH * rows,
                self.rng,
                self.sum_rate,
            )
            self.best, self.price = deepcopy(best), price / rows
        return self


def search_list(
    encoding: Encoding, *, budget: int, linear: bool, share: float, effort: Effort
) -> Rules:
    """It takes this `share` of each stage's steps."""
    whole = encoding.problem(0, encoding.rows)
    start = default_only(whole, budget)
    streams = Stream.ANNEALING.rng(effort.seed).spawn(STAGES[0].chains)
    rates = cycle(_SUM_RATES if linear else [None])
    chains = [_Chain(rng, rate, start) for rng, rate in zip(streams, rates, strict=False)]

    def badness(chain: _Chain) -> float:
        rules = fitted_to(whole, chain.best)
        return errors_of(whole, rules) / encoding.rows + LEAST_WORTH * cost_of(rules)

    with effort.interruptible():
        effort.report(0, "compiling the search, which only the first run does")
        with effort.off_the_clock():
            idle, no_steps = fitted_to(whole, start), np.empty(0)
            anneal(
                whole, idle, idle, idle, no_steps, budget, 1.0, 1.0, streams[0], chains[0].sum_rate
            )
        for number, stage in enumerate(STAGES):
            chains = sorted(chains, key=badness)[: stage.chains]
            stage = stage._replace(steps=int(stage.steps * share))
            chains = _run_stage(chains, number, stage, encoding, budget, effort)
    return encoding.rules(min(chains, key=badness).best)


def _run_stage(
    chains: list[_Chain], number: int, stage: Stage, encoding: Encoding, budget: int, effort: Effort
) -> list[_Chain]:
    """Each chain gets its own stretch of the rows, as far as there are enough."""
    rows = min(stage.rows, encoding.rows)

    def report(ended: int) -> None:
        state = f"annealing, round {number + 1} of {len(STAGES)}"
        effort.report((number + ended / len(chains)) / len(STAGES), state)

    report(0)
    starts = cycle(range(0, encoding.rows - rows + 1, rows))
    tasks = (
        partial(chain.run, encoding.problem(first, rows), stage, budget, effort)
        for chain, first in zip(chains, starts, strict=False)
    )
    return effort.run_parallel(tasks, report)


def default_only(problem: Problem, budget: int) -> RuleList:
    room = budget + OVERDRAFT + 2  # each rule has a condition; add the default and a new rule
    commonest = np.argmax(sizes(problem.classes))
    return RuleList(
        np.zeros((room, MOST_CLAUSES), CLAUSE),
        np.full(room, commonest, np.int64),
        np.empty((room, 0), np.uint64),
        np.ones(1, np.int64),
    )


def fitted_to(problem: Problem, rules: RuleList) -> RuleList:
    """A copy whose bitsets are those of the problem's rows."""
    fires = np.empty((len(rules.labels), problem.atoms.shape[1]), np.uint64)
    copy = RuleList(rules.clauses.copy(), rules.labels.copy(), fires, rules.length.copy())
    refresh(problem, copy, 0)
    return copy
