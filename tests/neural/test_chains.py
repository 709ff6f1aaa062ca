from dataclasses import replace

import numpy as np
import pytest

from graphs import dense_operators, random_graph
from rulescope.core.effort import Effort
from rulescope.neural.chains import propagation, training
from rulescope.neural.chains.graph import Graph
from rulescope.neural.chains.neural_lp_drum import Architecture

SHAPES = {"neural-lp": (1, True), "drum": (3, False)}
POWERS = {"neural-lp": 1, "drum": 2}
NO_FACTS = np.zeros((0, 3), np.int64)
every_model = pytest.mark.parametrize("method", SHAPES)


def setting(method, length, seed):
    graph = random_graph(seed)
    architecture = Architecture(length, graph.operator_count, *SHAPES[method])
    logits = np.random.default_rng(seed).normal(size=architecture.size)
    trainer = training.Trainer(graph, 1, architecture, NO_FACTS, seed)
    return (
        trainer,
        logits,
        propagation.Propagation(graph, length, architecture.rank, POWERS[method]),
    )


def plain_scores(graph, attention):
    matrices = np.array([*dense_operators(graph), np.eye(graph.size)])
    total = 0
    for chain in range(attention.rank):
        states = [np.eye(graph.size)]
        for step in range(attention.length + 1):
            blend = np.tensordot(attention.memory[step, : step + 1, chain], states, 1)
            if step < attention.length:
                states.append(
                    blend @ np.tensordot(attention.operators[step, :, chain], matrices, 1)
                )
        total += blend / attention.rank
    return total


@every_model
@pytest.mark.parametrize("length", [1, 2, 3])
def test_sparse_scores_equal_dense_ones_from_either_end(method, length):
    trainer, logits, _ = setting(method, length, length)
    graph, attention = trainer.graph, trainer.architecture.attention(logits)
    expected, everyone = plain_scores(graph, attention), np.arange(graph.size)
    assert attention.scores(graph, everyone).toarray() == pytest.approx(expected)
    assert attention.backwards().scores(graph, everyone).toarray() == pytest.approx(expected.T)


@every_model
@pytest.mark.parametrize("length", [1, 2, 3])
def test_gradients_equal_finite_differences(method, length):
    trainer, logits, kernel = setting(method, length, 10 + length)
    queries = trainer.training_queries()
    chosen = np.arange(len(queries[0].sources))

    def loss(at):
        return trainer.loss(kernel, at, queries, chosen)

    nudges = 1e-6 * np.eye(len(logits))
    slopes = [(loss(logits + nudge)[0] - loss(logits - nudge)[0]) / 2e-6 for nudge in nudges]
    assert np.abs(slopes).max() > 1e-3
    assert loss(logits)[1] == pytest.approx(slopes, abs=1e-7)


@every_model
def test_the_loss_is_filtered_and_hides_each_querys_own_edge(method):
    trainer, logits, kernel = setting(method, 3, 4)
    graph, attention = trainer.graph, trainer.architecture.attention(logits)
    queries, allowed = trainer.training_queries()[0], graph.allowed(2).toarray()
    for at, fact in enumerate(queries.hidden):
        head, _, tail = graph.facts[fact]
        without = replace(graph, facts=np.delete(graph.facts, fact, axis=0))
        scores = plain_scores(without, attention)[head]
        right, wrong = scores[tail] + propagation.FLOOR, scores[allowed[head] == 0]
        rivals = (
            np.append(wrong ** POWERS[method], propagation.NO_ANSWER_WEIGHT)
            / right ** POWERS[method]
        )
        loss, _, (score,) = kernel.run(attention, queries, np.array([at]))
        assert score == pytest.approx(scores[tail])
        assert loss == pytest.approx(np.log1p(rivals.sum()) * (score > 0))


def test_training_stops_once_the_validation_loss_rises():
    # Training links t to a, and validation to b, so every step makes the latter worse.
    triples = [(f"e{n}", r, f"{r}{n}") for n in range(60) for r in "ab"]
    graph = Graph.of([*triples, *((f"e{n}", "t", f"a{n}") for n in range(30))])
    valid = graph.numbered((f"e{n}", "t", f"b{n}") for n in range(30, 60))
    trainer = training.Trainer(graph, 2, Architecture(1, 6, 1, False), valid, 0)
    first = trainer.round(Effort()).best
    rounds = [trainer.round(Effort()).has_stopped_early for _ in range(3)]
    assert (rounds, trainer.best) == ([False, False, True], first)
