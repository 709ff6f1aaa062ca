"""The annealing loop, and the changes to a whole list that it tries."""

import numpy as np
import numpy.typing as npt

from ...core.compiled import kernel
from ..bitsets import WORD, Bits
from .basics import (
    ALL,
    NONE,
    ONE,
    accepts,
    assign,
    below,
    fill,
    intersect,
    new_bits,
    size_of,
)
from .literals import clashes, revise_literal
from .state import (
    MOST_CLAUSES,
    MOST_ITEMS,
    SUM,
    Heat,
    Problem,
    RuleList,
    clause_rows,
    copy_list,
    copy_rule,
    correct_rows,
    cost_of,
    errors_of,
    insert_rule,
    refresh,
    remove_item,
    remove_rule,
)
from .sums import revise_sum

OVERDRAFT = 4  # how far a list may pass the budget on its way to a better one within it
_PRICE_STEP = 1.003
_EDITS = 3


@kernel
def anneal(
    problem: Problem,
    current: RuleList,
    trial: RuleList,
    best: RuleList,
    temperatures: npt.NDArray[np.float64],
    budget: int,
    price: float,
    least_price: float,
    rng: np.random.Generator,
    sum_rate: float | None,
) -> float:
    """Take one step at each temperature, and return the price of a condition after the last.

    The price rises while the list is over budget and falls while it is not. So dropping the
    weakest condition costs about nothing, and a better one can take its place. `best` never passes
    the budget. Temperatures are shares of the current errors. `sum_rate` is the chance that an edit
    tries a sum, or None, which spares numba from compiling them.
    """
    errors, cost = errors_of(problem, current), cost_of(current)
    record = errors_of(problem, best) + least_price * cost_of(best)
    for share in temperatures:
        heat = Heat(share * max(errors, 20 * least_price), price)
        copy_list(trial, current)
        _change(problem, trial, current, heat, rng, sum_rate)
        trial_errors, trial_cost = errors_of(problem, trial), cost_of(trial)
        worsening = trial_errors - errors + price * (trial_cost - cost)
        if trial_cost <= budget + OVERDRAFT and accepts(worsening, heat.temperature, rng):
            copy_list(current, trial)
            errors, cost = trial_errors, trial_cost
            if cost <= budget and errors + least_price * cost < record:
                copy_list(best, current)
                record = errors + least_price * cost
        price = price * _PRICE_STEP if cost > budget else max(least_price, price / _PRICE_STEP)
    return price


@kernel
def _change(
    problem: Problem,
    rules: RuleList,
    before: RuleList,
    heat: Heat,
    rng: np.random.Generator,
    sum_rate: float | None,
) -> None:
    """Change `rules`, which start as a copy of `before`."""
    count, draw = rules.length[0] - 1, rng.random()
    rule, at, growth = below(count, rng), below(count + 1, rng), 0
    if count == 0 or draw < 0.15:  # a new rule, perhaps in the place of another
        if count and draw < 0.05:
            remove_rule(rules, rule)
            at = below(count, rng)
        label = _wanted_label(problem, rules, rng)
        insert_rule(rules, at)
        rules.labels[at], growth = label, 1 + below(3, rng)
    elif draw < 0.2:  # a variant of a rule, or an exception to it
        insert_rule(rules, at)
        copy_rule(rules, at, before, rule)
        if draw < 0.175:
            rules.labels[at], growth = _wanted_label(problem, before, rng), 1
    elif draw < 0.3:  # a rule in another place
        at = below(count, rng)
        remove_rule(rules, rule)
        insert_rule(rules, at)
        copy_rule(rules, at, before, rule)
    elif draw < 0.35:  # a rule less, and another one takes over
        remove_rule(rules, rule)
        if draw < 0.32:
            rules.labels[count - 1] = before.labels[rule]
        at = below(count - 1, rng)
    elif draw < 0.4:
        _invert_last(problem, rules, rng)
        return
    elif draw < 0.45:
        _merge_clauses(problem, rules, rule, rng)
        at = rule
    else:
        at = rule
    if at < rules.length[0] - 1:
        _revise_rule(problem, rules, at, growth, heat, rng, sum_rate)


@kernel
def _wanted_label(problem: Problem, rules: RuleList, rng: np.random.Generator) -> int:
    """The class of a row that the rules get wrong or, now and then, any class."""
    correct = correct_rows(problem, rules, 0)
    for _ in range(32):
        word, bit = below(len(correct), rng), ONE << np.uint64(below(WORD, rng))
        if not correct[word] & bit:
            for label in range(len(problem.classes)):
                if problem.classes[label, word] & bit:
                    return label
    return below(len(problem.classes), rng)


@kernel
def _invert_last(problem: Problem, rules: RuleList, rng: np.random.Generator) -> None:
    """Say the same another way: `if A and B then x else y` is `if not A then y, if B then x...`."""
    last = rules.length[0] - 2
    slot = _used_slot(rules, last, rng)
    insert_rule(rules, last)
    rules.clauses[last, 0] = rules.clauses[last + 1, slot]
    rules.clauses[last + 1, slot].size = 0
    rules.labels[last] = rules.labels[last + 2]
    clause = rules.clauses[last, 0]
    clause.bias = -clause.bias
    for item in range(clause.size):
        clause.weights[item] = -clause.weights[item]
        clause.items[item] ^= clause.need != SUM
    if clause.need != SUM:
        clause.need = clause.size + 1 - clause.need
    if not rules.clauses[last + 1, _used_slot(rules, last + 1, rng)].size:
        rules.length[0] -= 1
    refresh(problem, rules, last)


@kernel
def _merge_clauses(problem: Problem, rules: RuleList, rule: int, rng: np.random.Generator) -> None:
    """Pool two m-of-n clauses or, if one is drawn twice, give one of its literals a clause."""
    first, second = _used_slot(rules, rule, rng), _used_slot(rules, rule, rng)
    target, source = rules.clauses[rule, first], rules.clauses[rule, second]
    free = _free_slot(rules, rule)
    if target.need == SUM or source.need == SUM:
        return
    if first != second and target.size + source.size <= MOST_ITEMS:
        for item in range(source.size):
            if clashes(problem, target, source.items[item]):
                return
        for item in range(source.size):
            target.items[target.size + item] = source.items[item]
        target.size, target.need, source.size = (
            target.size + source.size,
            target.need + source.need,
            0,
        )
    elif first == second and source.need > 1 and free >= 0:
        item, single = below(source.size, rng), rules.clauses[rule, free]
        single.size, single.need, single.items[0] = 1, 1, source.items[item]
        remove_item(source, item)
        source.need -= 1


@kernel
def _revise_rule(
    problem: Problem,
    rules: RuleList,
    rule: int,
    growth: int,
    heat: Heat,
    rng: np.random.Generator,
    sum_rate: float | None,
) -> None:
    """Give the rule up to `growth` more clauses, and then revise a few."""
    gain, loss = _stakes(problem, rules, rule)
    holds = np.empty((MOST_CLAUSES, len(gain)), np.uint64)
    for slot in range(MOST_CLAUSES):
        if rules.clauses[rule, slot].size:
            assign(holds[slot], clause_rows(problem, rules.clauses[rule, slot]))
    own_gain, own_loss = new_bits(len(gain)), new_bits(len(gain))
    for to_grow in range(growth, -_EDITS - growth, -1):
        slot = _free_slot(rules, rule) if to_grow > 0 or rng.random() < 0.2 else -1
        slot = slot if slot >= 0 else _used_slot(rules, rule, rng)
        clause = rules.clauses[rule, slot]
        assign(own_gain, gain)
        assign(own_loss, loss)
        for other in range(MOST_CLAUSES):
            if other != slot and rules.clauses[rule, other].size:
                intersect(own_gain, holds[other])
                intersect(own_loss, holds[other])
        if to_grow > 1:
            _discount(own_loss, size_of(own_gain), 1 - 1 / to_grow)
        if sum_rate is not None:
            is_sum = clause.size > 0 and clause.need == SUM
            if rng.random() < (0.5 if is_sum else sum_rate):
                if not clause.size:
                    fill(holds[slot], ALL)
                place = rules.clauses[rule, slot:]
                revise_sum(problem, place, holds[slot], own_gain, own_loss, heat, rng)
                continue
            if is_sum and rng.random() < 0.95:
                continue
            if is_sum:
                clause.size = 0
        item = clause.size if rng.random() < 0.3 else below(clause.size, rng)
        revise_literal(problem, clause, item, own_gain, own_loss, heat, rng)
        if clause.size:
            assign(holds[slot], clause_rows(problem, clause))
    fill(rules.fires[rule], ALL)
    for slot in range(MOST_CLAUSES):
        if rules.clauses[rule, slot].size:
            intersect(rules.fires[rule], holds[slot])
    if not rules.clauses[rule, _used_slot(rules, rule, rng)].size:
        rules.length[0] = rule + 1  # a rule with no clauses is the default


@kernel
def _stakes(problem: Problem, rules: RuleList, rule: int) -> tuple[Bits, Bits]:
    """Among the rows that reach a rule, those that its firing puts right and those put wrong."""
    later, wanted = correct_rows(problem, rules, rule + 1), problem.classes[rules.labels[rule]]
    gain, loss = new_bits(len(later)), new_bits(len(later))
    for word in range(len(later)):
        gain[word], loss[word] = wanted[word] & ~later[word], later[word] & ~wanted[word]
    for earlier in range(rule):
        fires = rules.fires[earlier]
        for word in range(len(later)):
            gain[word] &= ~fires[word]
            loss[word] &= ~fires[word]
    return gain, loss


@kernel
def _discount(loss: Bits, gains: int, power: float) -> None:
    """Forget a share of the losses, which clauses yet to come can still shut out."""
    kept = min(1.0, (gains + 1) / (size_of(loss) + 1)) ** power
    for word in range(int(kept * len(loss)) + 1, len(loss)):
        loss[word] = NONE


@kernel
def _free_slot(rules: RuleList, rule: int) -> int:
    for slot in range(MOST_CLAUSES):
        if not rules.clauses[rule, slot].size:
            return slot
    return -1


@kernel
def _used_slot(rules: RuleList, rule: int, rng: np.random.Generator) -> int:
    """A clause at random, by its size. Slot 0 if the rule has none."""
    cost = 0
    for slot in range(MOST_CLAUSES):
        cost += rules.clauses[rule, slot].size
    item = below(cost, rng)
    for slot in range(MOST_CLAUSES):
        item -= rules.clauses[rule, slot].size
        if item < 0:
            return slot
    return 0
