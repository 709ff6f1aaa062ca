"""Runs the annealing loop. It is the one compiled function of this package that Python calls."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import kernel
from ..bitsets import Bits
from .evaluate import count_conditions, count_errors, update_fires
from .moves import NO_REVISION, make_random_move
from .primitives import metropolis_accepts
from .revise import revise_rule
from .state import Controls, Problem, RuleList, SumSettings, copy_list

BUDGET_SLACK = 4  # how far a list may pass the budget on its way to a better one within it
_PENALTY_STEP = 1.003


@kernel
def anneal(
    problem: Problem,
    sums: SumSettings | None,
    current: RuleList,
    trial: RuleList,
    best: RuleList,
    temperatures: Array,
    budget: int,
    penalty: float,
    least_penalty: float,
    rng: np.random.Generator,
    scratch: Bits,
) -> tuple[int, float]:
    """Take one step at each temperature. Return the errors of `best`, and the last penalty.

    The penalty for a condition rises while the list is over budget, and falls while it is not. So
    dropping the weakest condition costs about nothing, and a better one can take its place. `best`
    never passes the budget. Temperatures are shares of the current errors. The lists need room for
    `fires`, which is computed here.
    """
    atoms, classes = problem.atoms, problem.classes
    update_fires(atoms, sums, current, 0, scratch)
    update_fires(atoms, sums, best, 0, scratch)
    errors, conditions = count_errors(classes, current, scratch), count_conditions(current)
    best_errors = count_errors(classes, best, scratch)
    best_objective = best_errors + least_penalty * count_conditions(best)
    for share in temperatures:
        temperature = share * max(float(errors), 20 * least_penalty)
        copy_list(trial, current)
        rule, growth = make_random_move(problem, trial, current, rng, scratch)
        if growth == NO_REVISION:
            update_fires(atoms, sums, trial, rule, scratch)
        elif rule < trial.length[0] - 1:
            controls = Controls(temperature, penalty)
            revise_rule(problem, sums, trial, rule, growth, controls, rng, scratch)
        trial_errors = count_errors(classes, trial, scratch)
        trial_conditions = count_conditions(trial)
        worsening = trial_errors - errors + penalty * (trial_conditions - conditions)
        is_allowed = trial_conditions <= budget + BUDGET_SLACK
        if is_allowed and metropolis_accepts(worsening, temperature, rng):
            copy_list(current, trial)
            errors, conditions = trial_errors, trial_conditions
            objective = errors + least_penalty * conditions
            if conditions <= budget and objective < best_objective:
                copy_list(best, current)
                best_errors, best_objective = errors, objective
        if conditions > budget:
            penalty *= _PENALTY_STEP
        else:
            penalty = max(least_penalty, penalty / _PENALTY_STEP)
    return best_errors, penalty
