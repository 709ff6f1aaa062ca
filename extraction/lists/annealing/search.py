"""Runs many annealing chains in stages, each of which gives fewer chains more rows.

Each chain has its own random stream and a fixed number of steps, so the result does not depend on
how many run at once. If they are far from the model after the first stage, they aim at their
consensus.
"""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ....core.compiled import compiling
from ....core.effort import Effort
from ....core.streams import Stream
from ....logic.rules import Rules
from ...bitsets import WORD, Bits, sizes
from .consensus import consensus_classes
from .loop import BUDGET_SLACK, anneal
from .packing import PackedSample
from .state import CLAUSE_DTYPE, MOST_CLAUSES, SCRATCH_LINES, Problem, RuleList, SumSettings


class Stage(NamedTuple):
    """Says how many chains run, on how many rows, for how long, and at which temperatures."""

    chains: int
    rows: int
    steps: int
    hottest: float
    coldest: float


STAGES = (
    Stage(chains=16, rows=8_192, steps=4_500, hottest=0.012, coldest=0.001),
    Stage(chains=4, rows=32_768, steps=4_500, hottest=0.002, coldest=0.0003),
    Stage(chains=2, rows=65_536, steps=2_500, hottest=0.0006, coldest=0.0001),
)
_LEAST_GAIN = 0.005  # the share of all rows that a whole budget of conditions must make correct
_MOST_PENALTY = 0.0003  # the most that is asked of one condition
_LEAST_REAL_GAIN = 0.1  # in real rows, since a small table cannot show a smaller gain
SURCHARGE = 0.5  # in conditions, for each item that makes an m-of-n test hard to read
_REFERENCE_BUDGET = 31  # the budget that the steps of STAGES are meant for
# Sums help some models and only distract on others, so chains try them at different rates.
_SUM_RATES = (0.15, 0.002, 0.15, 0.03)
_STEPS_AT_A_TIME = 250
# In a short run the penalty must move faster, or the list would never come back within its budget.
_PENALTY_STEP, _PENALTY_REACH = 1.003, 1_500.0
_LEAST_SHARE_OF_STEPS = 0.25  # for a small table, which has fewer lists to choose from
_FAR_OFF = 0.06  # nearer to the model, seeds agree anyway, and a consensus hides small gains


@dataclass
class _Chain:
    """Holds what one annealing chain carries from stage to stage."""

    rng: np.random.Generator
    sum_rate: float | None
    best: RuleList  # replaced and never changed, so that Ctrl-C can read it at any time
    least_penalty: float
    penalty: float

    def run(
        self, problem: Problem, sums: SumSettings | None, stage: Stage, budget: int, effort: Effort
    ) -> "_Chain":
        """Anneal from the best list so far. Return the chain, since a worker changes a copy."""
        current, trial, best = (working_copy(problem, self.best) for _ in range(3))
        rows, scratch = problem.atoms.shape[1] * WORD, new_scratch(problem)
        steps = stage.steps * np.clip(budget / _REFERENCE_BUDGET, 0.1, 2)
        temperatures = np.geomspace(stage.hottest, stage.coldest, int(steps))
        for done in range(0, len(temperatures), _STEPS_AT_A_TIME):
            if effort.must_stop():
                break
            _, penalty = anneal(
                problem,
                sums,
                current,
                trial,
                best,
                temperatures[done : done + _STEPS_AT_A_TIME],
                budget,
                self.penalty * rows,
                self.least_penalty * rows,
                max(_PENALTY_STEP, _PENALTY_REACH ** (1 / len(temperatures))),
                SURCHARGE * self.least_penalty * rows,
                self.rng,
                scratch,
            )
            self.best, self.penalty = deepcopy(best), penalty / rows
        return self


def least_penalty(budget: int, real_rows: int) -> float:
    """Return the share of rows that a condition must correct. A larger budget asks for less."""
    return max(min(_MOST_PENALTY, _LEAST_GAIN / max(budget, 1)), _LEAST_REAL_GAIN / real_rows)


def search_list(sample: PackedSample, *, budget: int, real_rows: int, effort: Effort) -> Rules:
    """Return the best list found with at most `budget` conditions.

    The sample grew from `real_rows`. A time limit or Ctrl-C gives the best list so far.
    """
    rates = _SUM_RATES if sample.style.linear else (None,)
    whole, sums = sample.problem(0, sample.rows), sample.sum_settings(0, sample.rows, rates[0])
    start = default_only(whole, budget)
    penalty = least_penalty(budget, real_rows)
    streams = Stream.ANNEALING.rng(effort.seed).spawn(STAGES[0].chains)
    chains = [
        _Chain(rng, rate, start, penalty, penalty) for rng, rate in zip(streams, cycle(rates))
    ]

    share_of_steps = np.clip(sample.rows / STAGES[1].rows, _LEAST_SHARE_OF_STEPS, 1)

    def objective(chain: _Chain) -> float:
        return cost_of(whole, sums, chain.best, penalty * sample.rows)

    with effort.interruptible(), compiling("the search", effort):
        cost_of(whole, sums, start, 0.0)
    if effort.stop_reason == "interrupted":
        return sample.decode(start)
    with effort.interruptible():
        for number, stage in enumerate(STAGES):
            is_far_off = min(map(objective, chains)) > _FAR_OFF * sample.rows
            # Sums are found late, so the early lists' vote would only hold them back.
            if number == 1 and is_far_off and sums is None and not effort.must_stop():
                lists = [_evaluated(whole, sums, chain.best, 0.0)[1] for chain in chains]
                sample = sample.with_classes(consensus_classes(whole.classes, lists))
                whole = sample.problem(0, sample.rows)
            chains = sorted(chains, key=objective)[: stage.chains]
            stage = stage._replace(steps=int(stage.steps * share_of_steps))
            chains = _run_stage(chains, number, stage, sample, budget, effort)
    return sample.decode(min(chains, key=objective).best)


def _run_stage(
    chains: list[_Chain],
    number: int,
    stage: Stage,
    sample: PackedSample,
    budget: int,
    effort: Effort,
) -> list[_Chain]:
    """Run the chains side by side, each on rows of its own as far as there are enough."""
    rows = min(stage.rows, sample.rows)

    def report(ended: int) -> None:
        state = f"annealing, round {number + 1} of {len(STAGES)}"
        effort.report((number + ended / len(chains)) / len(STAGES), state)

    report(0)
    starts = cycle(range(0, sample.rows - rows + 1, rows))
    tasks = (
        partial(
            chain.run,
            sample.problem(start, rows),
            sample.sum_settings(start, rows, chain.sum_rate),
            stage,
            budget,
            effort,
        )
        for chain, start in zip(chains, starts, strict=False)
    )
    return effort.run_parallel(tasks, report)


def cost_of(problem: Problem, sums: SumSettings | None, rules: RuleList, penalty: float) -> float:
    """Count the rows that a list gets wrong, and add the penalties for its size."""
    return _evaluated(problem, sums, rules, penalty)[0]


def _evaluated(
    problem: Problem, sums: SumSettings | None, rules: RuleList, penalty: float
) -> tuple[float, RuleList]:
    """Return a list's cost, and a copy of it whose `fires` are those of the problem's rows.

    A run of no steps gives both, and saves compiling a second function that Python can call.
    """
    copy, no_steps, unused = working_copy(problem, rules), np.empty(0), np.random.default_rng(0)
    penalties, scratch = (0.0, penalty, 1.0, SURCHARGE * penalty), new_scratch(problem)
    cost, _ = anneal(problem, sums, copy, copy, copy, no_steps, 0, *penalties, unused, scratch)
    return cost, copy


def default_only(problem: Problem, budget: int) -> RuleList:
    """Return the list that always gives the commonest class, with room to grow to the budget."""
    room = budget + BUDGET_SLACK + 2  # each rule has a condition; add the default and a new rule
    commonest = np.argmax(sizes(problem.classes))
    return RuleList(
        np.zeros((room, MOST_CLAUSES), CLAUSE_DTYPE),
        np.full(room, commonest, np.int64),
        np.empty((room, 0), np.uint64),
        np.ones(1, np.int64),
    )


def working_copy(problem: Problem, rules: RuleList) -> RuleList:
    """Return a copy of a list whose `fires` has room for the problem's rows."""
    fires = np.empty((len(rules.labels), problem.atoms.shape[1]), np.uint64)
    return RuleList(rules.clauses.copy(), rules.labels.copy(), fires, rules.length.copy())


def new_scratch(problem: Problem) -> Bits:
    """Return the working space that `anneal` needs for the problem's rows."""
    return np.empty((SCRATCH_LINES, problem.atoms.shape[1]), np.uint64)
