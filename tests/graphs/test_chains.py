from dataclasses import replace
from itertools import combinations, islice, product

import numpy as np
import pytest
from scipy.sparse import csr_array

from graphs import dense_operators, path_counts, random_graph
from rulescope.graphs import walks
from rulescope.graphs.calibration import calibrate
from rulescope.graphs.patterns import Pattern
from rulescope.graphs.predictors import weighted
from rulescope.graphs.predictors.predictor import Predictor, RelationModel
from rulescope.graphs.predictors.unroll import Unrolled
from rulescope.graphs.ranking import filtered_ranks
from rulescope.graphs.reading.coverage import Coverage, Queries
from rulescope.neural.chains.graph import UNKNOWN
from rulescope.neural.chains.neural_lp_drum import Architecture


def all_bodies(graph, length):
    return [b for n in range(length + 1) for b in product(range(graph.operator_count), repeat=n)]


def paths_without_own_fact(graph, relation, body):
    counts = path_counts(dense_operators(graph), body).copy()
    for at in np.flatnonzero(graph.facts[:, 1] == relation):
        others = dense_operators(replace(graph, facts=np.delete(graph.facts, at, axis=0)))
        head, _, tail = graph.facts[at]
        counts[head, tail] = path_counts(others, body)[head, tail]
    return counts


def random_rules(graph, length, rank, seed):
    architecture = Architecture(length, graph.operator_count, rank, has_memory=rank == 1)
    logits = np.random.default_rng(seed).normal(0, 2, architecture.size)
    return Unrolled(architecture.attention(logits))


@pytest.mark.parametrize("rank", [1, 3], ids=["neural-lp", "drum"])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_unrolled_rules_give_the_models_scores_again(rank, length):
    graph = random_graph(length)
    rules, matrices = random_rules(graph, length, rank, length), dense_operators(graph)
    confidences, bodies = zip(*rules.bodies(), strict=True)
    assert sorted(bodies) == sorted(all_bodies(graph, length))
    assert list(confidences) == pytest.approx(sorted(confidences, reverse=True))
    assert sum(confidences) == pytest.approx(1)
    by_rules = sum(c * path_counts(matrices, b) for c, b in zip(confidences, bodies, strict=True))
    assert rules.attention.scores(graph, np.arange(graph.size)).toarray() == pytest.approx(by_rules)


@pytest.mark.parametrize("is_irreflexive", [False, True])
def test_the_written_rules_alone_give_the_predictors_scores(is_irreflexive):
    graph = random_graph(5)
    model = Predictor(
        graph, "drum", {1: RelationModel(random_rules(graph, 2, 3, 5), is_irreflexive)}
    )
    expected = sum(c * path_counts(dense_operators(graph), b) for c, b in model.heaviest(1, 99))
    expected *= 1 - is_irreflexive * np.eye(graph.size)
    for operator, matrix in ((2, expected), (3, expected.T)):
        ((_, scores),) = model.scores(operator, np.arange(graph.size))
        assert scores.toarray() == pytest.approx(matrix)


def test_the_best_of_very_many_bodies_come_without_listing_them_all():
    rules = random_rules(random_graph(0, relations="abcdefghijklmnopqrst"), 6, 1, 0)
    best = list(islice(rules.bodies(), 50))
    assert rules.body_count > 10**9
    assert [c for c, _ in best] == pytest.approx([rules.confidence(b) for _, b in best])
    neighbours = {
        (*b[:at], k, *b[at + 1 :]) for _, b in best[:3] for at in range(len(b)) for k in range(40)
    }
    assert max(map(rules.confidence, neighbours - {b for _, b in best})) <= best[-1][0]


@pytest.mark.parametrize("seed", range(4))
def test_path_counts_equal_matrix_products(seed, monkeypatch):
    monkeypatch.setattr(walks, "_STEPS_AT_A_TIME", 50)
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    bodies = [body for body in all_bodies(graph, 3) if rng.random() < 0.3]
    sources = rng.integers(graph.size, size=6)
    paths, counts = walks.Trie(graph, bodies).paths(sources), np.zeros((6, graph.size, len(bodies)))
    counts[paths.queries, paths.ends] = paths.counts.toarray()
    for at, body in enumerate(bodies):
        assert (counts[..., at] == path_counts(dense_operators(graph), body)[sources]).all()

    facts = rng.permutation(len(graph.facts))[:5]
    found, linking = walks.linking_bodies(graph, graph.facts[facts][:, [0, 2]], facts, 3)
    for fact, row in zip(facts, linking.toarray(), strict=True):
        head, _, tail = graph.facts[fact]
        matrices = dense_operators(replace(graph, facts=np.delete(graph.facts, fact, axis=0)))
        expected = {b: path_counts(matrices, b)[head, tail] for b in all_bodies(graph, 3)}
        assert dict.fromkeys(expected, 0) | dict(zip(found, row, strict=True)) == expected


def test_the_loss_of_weighted_rules_equals_a_plain_softmax():
    graph = random_graph(2, entities=14)
    facts = np.flatnonzero(graph.facts[:, 1] == 0)[::-1]
    pairs = graph.facts[facts][:, [0, 2]]
    bodies, right = weighted._candidates(graph, 0, pairs, facts, 2)
    side = weighted._Direction(graph, 1, bodies, pairs[:, ::-1], right, 2)
    weights = np.random.default_rng(0).random(len(bodies))
    evidence = [np.log2(1 + path_counts(dense_operators(graph), body)) for body in bodies]
    wrong = np.exp(np.tensordot(weights, evidence, 1).T) * (graph.allowed(1).toarray() == 0)
    loss, gradient = side.loss(weights)
    assert loss == pytest.approx(
        np.log1p(wrong.sum(axis=1)[pairs[:, 1]] / np.exp(right @ weights)).sum()
    )
    slopes = [(side.loss(weights + step)[0] - loss) / 1e-7 for step in 1e-7 * np.eye(len(bodies))]
    assert gradient == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_ranks_equal_a_plain_count(seed):
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    table = rng.integers(3, size=(graph.operator_count, graph.size, graph.size)).astype(float)
    asked, known = rng.integers([graph.size, 3, graph.size], size=(2, 12, 3))
    true, expected = {*map(tuple, np.concatenate([graph.facts, asked, known]))}, [np.inf] * 2
    for h, r, t in asked:
        tails = [table[2 * r, h, e] for e in range(graph.size) if (h, r, e) not in true]
        heads = [table[2 * r + 1, t, e] for e in range(graph.size) if (e, r, t) not in true]
        for rivals, own in ((tails, table[2 * r, h, t]), (heads, table[2 * r + 1, t, h])):
            expected.append(1 + sum((rival > own) + (rival == own) / 2 for rival in rivals))

    def scorer(operator, sources):
        return [(slice(None), csr_array(table[operator, sources]))]

    ranks = filtered_ranks(graph, scorer, np.vstack([asked, [0, 0, UNKNOWN]]), known)
    assert sorted(ranks) == sorted(expected)


def test_a_scorer_of_zeros_ranks_at_chance():
    graph = random_graph(0, entities=200, facts=300)
    asked = np.random.default_rng(0).integers([graph.size, 3, graph.size], size=(50, 3))

    def zeros(_, sources):
        return [(slice(None), csr_array((len(sources), graph.size)))]

    mrr = np.mean(1 / filtered_ranks(graph, zeros, asked, asked))
    assert mrr == pytest.approx(2 / graph.size, rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_the_faithful_choice_against_brute_force(seed):
    graph = random_graph(seed, entities=15, facts=20)
    model = Predictor(graph, "drum", {0: RelationModel(random_rules(graph, 2, 3, seed), True)})
    bodies, everyone = [body for _, body in model.heaviest(0, 12)], np.arange(graph.size)
    coverage = Coverage(model, 0, list(map(Pattern, bodies)), Queries.of(model, 0, everyone, 0.03))
    said = {*map(tuple, model.answers(0, everyone, 0.03))}
    given = [np.argwhere(paths_without_own_fact(graph, 0, body)) for body in bodies]

    def jaccard(chosen):
        ours = {(h, t) for at in chosen for h, t in given[at] if h != t}
        return len(ours & said) / len(ours | said)

    chosen = coverage.choose(2)
    assert coverage.overlap(chosen).jaccard == pytest.approx(jaccard(chosen))
    assert jaccard(chosen) >= 0.95 * max(map(jaccard, combinations(range(12), 2))) > 0
    assert jaccard(coverage.best_prefix()) == max(jaccard(range(n)) for n in range(13))


def test_calibration_finds_planted_chances():
    rng = np.random.default_rng(0)
    scores = np.exp(rng.normal(size=40_000))
    is_fact = rng.random(len(scores)) < 1 / (1 + np.exp(1 - 2 * np.log(scores)))
    assert calibrate(scores[is_fact], scores[~is_fact][::4], (1, 4)) == pytest.approx(
        (2, -1), abs=0.1
    )
