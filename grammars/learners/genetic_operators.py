"""The operators that both genetic algorithms use. A population has one chromosome in each row."""

import math

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...neural.btrnn import NO_LINK, OP_BITS, Genes, Shape

POPULATION = 320
_MOST_CROSSINGS = 8


def random_genes(
    rng: np.random.Generator, size: tuple[int, ...], targets: int, shape: Shape, missing: float
) -> Genes:
    """Return random links to the first `targets` states, each absent with the chance `missing`."""
    genes = rng.integers(targets, size=size) << OP_BITS | rng.integers(shape.ops, size=size)
    return np.where(rng.random(size) < missing, NO_LINK, genes).astype(np.int32)


def tournament_winners(fitness: Array, rng: np.random.Generator) -> Indices:
    """Return the fitter one of each random pair, so the fittest of all always survives."""
    first, second = rng.permutation(len(fitness)).reshape(2, -1)
    return np.where(fitness[first] >= fitness[second], first, second)


def crossover(parents: Genes, rng: np.random.Generator) -> Genes:
    """Return two children for each pair of parents, by crossover at 0 to 8 points."""
    mothers, fathers = parents.reshape(2, len(parents) // 2, -1)
    is_swapped = np.logical_xor.accumulate(
        random_marks(mothers.shape, 0, _MOST_CROSSINGS, rng), axis=1
    )
    children = np.where(is_swapped, fathers, mothers), np.where(is_swapped, mothers, fathers)
    return np.concatenate(children).reshape(parents.shape)


def random_marks(size: tuple[int, ...], least: int, most: int, rng: np.random.Generator) -> Mask:
    """Mark random places in each row, from `least` to `most` of them. Places may coincide."""
    rows = np.arange(size[0]).repeat(rng.integers(least, most + 1, size[0]))
    marks = np.zeros((size[0], math.prod(size[1:])), np.bool_)
    marks[rows, rng.integers(marks.shape[1], size=len(rows))] = True
    return marks.reshape(size)
