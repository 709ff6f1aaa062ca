"""Seeded graphs, some with rules planted in them."""

import numpy as np

from rulescope.neural.chains.graph import Graph


def random_triples(seed, entities, relations, facts):
    rng = np.random.default_rng(seed)
    ends = rng.integers(entities, size=(len(relations), facts, 2))
    return sorted(
        {(f"e{h}", r, f"e{t}") for r, pairs in zip(relations, ends, strict=True) for h, t in pairs}
    )


def random_graph(seed, entities=9, relations="abc", facts=14):
    return Graph.of(random_triples(seed, entities, relations, facts))


def dense_operators(graph):
    """The plain version of a graph: one matrix for each operator."""
    matrices = np.zeros((graph.operator_count, graph.size, graph.size))
    for head, relation, tail in graph.facts:
        matrices[2 * relation, head, tail] = matrices[2 * relation + 1, tail, head] = 1
    return matrices


def path_counts(matrices, body):
    counts = np.eye(matrices.shape[1])
    for operator in body:
        counts = counts @ matrices[operator]
    return counts


def as_facts(triples):
    return "\n".join(f"{relation}({head}, {tail})." for head, relation, tail in triples)
