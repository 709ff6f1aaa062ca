"""Computes the loss of attention on queries, and its gradient, by sparse forward and back passes.

A query costs only as much as the part of the graph that it reaches.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers
from ...core.compiled import allocating_inner_kernel, inner_kernel, kernel
from .attention import Attention
from .graph import Edges, Graph

NO_ANSWER_WEIGHT = 1e-2
"""The weight of giving no answer. Without it, attention that reaches nothing would cost nothing."""
FLOOR = 1e-6
"""Added to the right answer's score, so that one which is out of reach has no gradient."""


class Queries(NamedTuple):
    """Holds the queries of one operator.

    Row x of the sparse filter lists the entities that are no wrong answer for source x.
    """

    sources: Integers
    answers: Integers
    hidden: Integers  # the fact that each query must not use, or -1
    filter_starts: Integers
    filter_targets: Integers


class _Scratch(NamedTuple):
    """Holds one query's working arrays, which are all zero between queries.

    `reached` lists entities in the order that they were found.
    """

    states: Array  # state, entity, chain
    blends: Array  # step, entity, chain
    errors: Array  # the gradient of `states`
    scores: Array
    is_reached: Integers
    reached: Integers
    sizes: Integers  # how many entities each state has


class Propagation:
    """Runs queries through attention on one graph. The loss raises scores to `power`."""

    def __init__(self, graph: Graph, length: int, rank: int, power: int) -> None:
        states, blends, errors = np.zeros((3, length + 1, graph.size, rank))
        is_reached, reached = np.zeros((2, graph.size), np.int64)
        sizes = np.zeros(length + 1, np.int64)
        self._edges, self._power = graph.edges, power
        self._scratch = _Scratch(
            states, blends, errors, np.zeros(graph.size), is_reached, reached, sizes
        )

    def run(
        self, attention: Attention, queries: Queries, chosen: Integers
    ) -> tuple[float, Attention, Array]:
        """Return the total loss of the chosen queries, its gradient, and their answers' scores."""
        weights = attention.operators, attention.memory
        gradient = np.zeros_like(attention.operators), np.zeros_like(attention.memory)
        scores = np.zeros(len(chosen))
        loss = _run(
            self._edges, *weights, self._power, queries, chosen, self._scratch, *gradient, scores
        )
        return loss, Attention(*gradient), scores


@kernel
def _run(
    edges: Edges,
    operators: Array,
    memory: Array,
    power: int,
    queries: Queries,
    chosen: Integers,
    scratch: _Scratch,
    operator_gradient: Array,
    memory_gradient: Array,
    answer_scores: Array,
) -> float:
    """Return the total loss, add to the gradients, and fill in `answer_scores`.

    A query's loss is minus the log of the right answer's share among itself, the wrong answers and
    `NO_ANSWER_WEIGHT`. Answers compete with this `power` of their scores.
    """
    loss, scores, rank = 0.0, scratch.scores, operators.shape[2]
    for at, query in enumerate(chosen):
        source, answer = queries.sources[query], queries.answers[query]
        _forward(edges, operators, memory, source, queries.hidden[query], scratch)
        reached = scratch.reached[: scratch.sizes[-1]]
        right = answer_scores[at] = scratch.blends[-1, answer].sum() / rank
        for entity in reached:
            scores[entity] = 1
        for entry in range(queries.filter_starts[source], queries.filter_starts[source + 1]):
            scores[queries.filter_targets[entry]] = 0
        scores[answer] = 0
        total = NO_ANSWER_WEIGHT + (right + FLOOR) ** power
        for entity in reached:
            score = scores[entity] * scratch.blends[-1, entity].sum() / rank
            scores[entity] *= score ** (power - 1)
            total += score * scores[entity]
        if scratch.is_reached[answer]:
            loss += np.log(total / (right + FLOOR) ** power)
            scores[answer] = (right + FLOOR) ** (power - 1) - total / (right + FLOOR)
            for entity in reached:
                scores[entity] *= power / (total * rank)
            hidden = queries.hidden[query]
            _backward(edges, operators, memory, hidden, scratch, operator_gradient, memory_gradient)
        _clear(scratch)
    return loss


@inner_kernel
def _forward(
    edges: Edges, operators: Array, memory: Array, source: int, hidden: int, scratch: _Scratch
) -> None:
    """Fill in the states and blends of one query, without using the fact `hidden`.

    Each state covers the entities of the one before, since the identity is an operator.
    """
    length, _, rank = operators.shape
    is_reached, reached = scratch.is_reached, scratch.reached
    for chain in range(rank):
        scratch.states[0, source, chain] = 1
    reached[0], is_reached[source], size = source, 1, 1
    for step in range(length + 1):
        scratch.sizes[step], blend = size, scratch.blends[step]
        for state in range(step + 1):
            for entity in reached[: scratch.sizes[state]]:
                for chain in range(rank):
                    share = memory[step, state, chain] * scratch.states[state, entity, chain]
                    blend[entity, chain] += share
        if step == length:
            return
        weights, following = operators[step], scratch.states[step + 1]
        for entity in reached[:size]:
            for chain in range(rank):
                following[entity, chain] += weights[-1, chain] * blend[entity, chain]
            for edge in range(edges.starts[entity], edges.starts[entity + 1]):
                if edges.facts[edge] == hidden:
                    continue
                target, operator = np.uint64(edges.targets[edge]), np.uint64(edges.operators[edge])
                if not is_reached[target]:
                    is_reached[target], reached[size] = 1, target
                    size += 1
                for chain in range(rank):
                    following[target, chain] += weights[operator, chain] * blend[entity, chain]


@allocating_inner_kernel
def _backward(
    edges: Edges,
    operators: Array,
    memory: Array,
    hidden: int,
    scratch: _Scratch,
    operator_gradient: Array,
    memory_gradient: Array,
) -> None:
    """Add one query's gradients. `scratch.scores` must hold the gradient of the last blend."""
    length, _, rank = operators.shape
    error = np.empty(rank)  # of this step's blend, at one entity
    for step in range(length, -1, -1):
        blend, later = scratch.blends[step], scratch.errors[min(step + 1, length)]
        weights = operators[min(step, length - 1)]
        gradient = operator_gradient[min(step, length - 1)]
        for entity in scratch.reached[: scratch.sizes[step]]:
            if step == length:
                error[:] = scratch.scores[entity]
            else:
                for chain in range(rank):
                    error[chain] = weights[-1, chain] * later[entity, chain]
                    gradient[-1, chain] += blend[entity, chain] * later[entity, chain]
                for edge in range(edges.starts[entity], edges.starts[entity + 1]):
                    if edges.facts[edge] == hidden:
                        continue
                    target = np.uint64(edges.targets[edge])
                    operator = np.uint64(edges.operators[edge])
                    for chain in range(rank):
                        error[chain] += weights[operator, chain] * later[target, chain]
                        gradient[operator, chain] += blend[entity, chain] * later[target, chain]
            for state in range(step + 1):
                for chain in range(rank):
                    value = scratch.states[state, entity, chain]
                    memory_gradient[step, state, chain] += error[chain] * value
                    scratch.errors[state, entity, chain] += (
                        error[chain] * memory[step, state, chain]
                    )


@inner_kernel
def _clear(scratch: _Scratch) -> None:
    """Zero the entries that the last query reached."""
    states, _, rank = scratch.states.shape
    for entity in scratch.reached[: scratch.sizes[-1]]:
        scratch.scores[entity] = scratch.is_reached[entity] = 0
        for state in range(states):
            for chain in range(rank):
                scratch.states[state, entity, chain] = scratch.blends[state, entity, chain] = 0
                scratch.errors[state, entity, chain] = 0
