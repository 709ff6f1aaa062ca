"""What the two genetic algorithms share. A population has a chromosome in each row."""

import math

import numpy as np
import numpy.typing as npt

from ...neural.btrnn import NO_LINK, OP_BITS, Genes, Shape
from ...neural.populations import Floats

POPULATION = 320
_MOST_CROSSINGS = 8


def random_genes(
    rng: np.random.Generator, size: tuple[int, ...], targets: int, shape: Shape, missing: float
) -> Genes:
    genes = rng.integers(targets, size=size) << OP_BITS | rng.integers(shape.ops, size=size)
    return np.where(rng.random(size) < missing, NO_LINK, genes).astype(np.int16)


def winners(fitness: Floats, rng: np.random.Generator) -> npt.NDArray[np.int64]:
    """The better one of each random pair, so the best always stays."""
    first, second = rng.permutation(len(fitness)).reshape(2, -1)
    return np.where(fitness[first] >= fitness[second], first, second)


def crossed(parents: Genes, rng: np.random.Generator) -> Genes:
    """Two children for each pair, who swap genes at 0 to 8 points."""
    mothers, fathers = parents.reshape(2, len(parents) // 2, -1)
    is_swapped = np.logical_xor.accumulate(marked(mothers.shape, 0, _MOST_CROSSINGS, rng), axis=1)
    children = np.where(is_swapped, fathers, mothers), np.where(is_swapped, mothers, fathers)
    return np.concatenate(children).reshape(parents.shape)


def marked(
    size: tuple[int, ...], least: int, most: int, rng: np.random.Generator
) -> npt.NDArray[np.bool_]:
    """For each row, a number of places drawn evenly from `least` to `most`. Places may repeat."""
    rows = np.arange(size[0]).repeat(rng.integers(least, most + 1, size[0]))
    marks = np.zeros((size[0], math.prod(size[1:])), np.bool_)
    marks[rows, rng.integers(marks.shape[1], size=len(rows))] = True
    return marks.reshape(size)
