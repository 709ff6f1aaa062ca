"""Runs the annealing loop. It is the one compiled function of this package that Python calls."""

import numpy as np

from ....core.arrays import Array
from ....core.compiled import kernel
from ...bitsets import Bits
from .evaluate import count_errors, update_fires
from .moves import NO_REVISION, make_random_move
from .primitives import metropolis_accepts
from .revise import revise_rule
from .size import FORBIDDEN, measure_list
from .state import Controls, Problem, RuleList, SumSettings, copy_list

BUDGET_SLACK = 4  # how far a list may pass the budget on its way to a better one within it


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
    penalty_step: float,
    surcharge: float,
    rng: np.random.Generator,
    scratch: Bits,
) -> tuple[float, float]:
    """Take one step at each temperature. Return the cost of `best`, and the last penalty.

    The penalty for a condition rises by the factor `penalty_step` while the list is over budget,
    and falls while it is not. So dropping the weakest condition costs about nothing, and a better
    one can take its place. `best` never passes the budget. Each item that makes an m-of-n test long
    costs `surcharge` more. Temperatures are shares of the current errors. The lists need room for
    `fires`, which is computed here.
    """
    atoms, classes = problem.atoms, problem.classes
    update_fires(atoms, sums, current, 0, scratch)
    update_fires(atoms, sums, best, 0, scratch)
    conditions, hard_items = measure_list(problem, best)
    best_cost = count_errors(classes, best, scratch) + surcharge * hard_items
    best_cost += least_penalty * conditions
    errors = count_errors(classes, current, scratch)
    conditions, hard_items = measure_list(problem, current)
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
        trial_conditions, trial_hard_items = measure_list(problem, trial)
        worsening = trial_errors - errors + penalty * (trial_conditions - conditions)
        if errors:  # an exact list can only get shorter, and the way there merges its tests
            worsening += surcharge * (trial_hard_items - hard_items)
        is_allowed = trial_conditions <= budget + BUDGET_SLACK and trial_hard_items != FORBIDDEN
        if is_allowed and metropolis_accepts(worsening, temperature, rng):
            copy_list(current, trial)
            errors, conditions, hard_items = trial_errors, trial_conditions, trial_hard_items
            cost = errors + surcharge * hard_items + least_penalty * conditions
            if conditions <= budget and cost < best_cost:
                copy_list(best, current)
                best_cost = cost
        if conditions > budget:
            penalty *= penalty_step
        else:
            penalty = max(least_penalty, penalty / penalty_step)
    return best_cost, penalty
