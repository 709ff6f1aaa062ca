"""A link is weighed by whether its ends have such a link already."""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

import rulescope as rs
from graphs import random_graph
from rulescope.graphs.predictors.constants import ConstantRules
from rulescope.graphs.predictors.predictor import Predictor, RelationModel
from rulescope.graphs.predictors.repeats import Repeats
from rulescope.graphs.predictors.weighted import Weighted


def desks():
    """Return triples in which each person has one desk of their own, in their team's room."""
    rng, triples = Random(0), []
    for team in range(40):
        places = rng.sample(range(6), 6)
        for person, desk in enumerate(places):
            name, place = f"p{team}_{person}", f"d{team}_{desk}"
            triples += [(name, "works_in", f"r{team}"), (place, "stands_in", f"r{team}")]
            triples.append((name, "sits_at", place))
    test = [triple for triple in triples if triple[1] == "sits_at"][::6]
    return [triple for triple in triples if triple not in test], test


def dense_scores(model, operator):
    everyone = np.arange(model.graph.size)
    return np.vstack([scores.toarray() for _, scores in model.scores(operator, everyone)])


@pytest.mark.parametrize("seed", range(3))
def test_each_end_with_another_fact_multiplies_the_score(seed):
    graph = random_graph(seed)
    rules = Weighted(((2,), (0, 3), (2, 2)), np.array([1.0, 0.5, 0.25]))
    plain = RelationModel(rules, True, constants=ConstantRules.mined(graph, 0))
    before = Predictor(graph, "weighted", {0: plain})
    after = replace(before, learned={0: replace(plain, repeats=Repeats(0.5, 3))})
    links = graph.links(0).toarray()
    factors = np.outer(np.where(links.any(1), 0.5, 1), np.where(links.any(0), 3, 1))
    assert dense_scores(after, 0) == pytest.approx(dense_scores(before, 0) * factors)
    assert dense_scores(after, 1) == pytest.approx(dense_scores(after, 0).T)
    for fact in np.flatnonzero(graph.facts[:, 1] == 0):
        head, _, tail = graph.facts[fact]
        factor = (0.5 if links[head].sum() > 1 else 1) * (3 if links[:, tail].sum() > 1 else 1)
        (old,), (new,) = (model.scores_around(0, np.array([fact])) for model in (before, after))
        assert new == pytest.approx(old * factor)
    heads, tails = np.indices(links.shape).reshape(2, -1)
    by_rows = plain.constants.scores(graph, 0, np.arange(graph.size)).toarray().ravel()
    assert plain.constants.pair_scores(graph, heads, tails) == pytest.approx(by_rows)


def test_the_free_desk_is_ranked_first_and_the_factor_is_shown(tmp_path):
    facts, test = desks()
    rs.learn_graph(facts, relations="sits_at", output=tmp_path / "m.npz")
    for path in (tmp_path / "m.npz", Path(__file__).parents[1] / "saved" / "graph-3-weighted.npz"):
        model = rs.GraphModel.load(path)
        assert model.rank(test).mrr == 1
        best, second = model.predict(f"sits_at({test[0][0]}, X)", top=2).answers
        assert (best.tail, best.factors) == (test[0][2], {})
        (factor,) = second.factors.values()
        assert second.score == pytest.approx(factor * best.score)
        assert f"as there is another sits_at(_, {second.tail})" in str(second)
        assert "Where another sits_at(_, Y) holds" in str(model.rules())
