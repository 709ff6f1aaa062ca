"""Runs whole populations of BTRNN chromosomes on many strings. Axis 0 is the population."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..core.compiled import kernel
from .btrnn import NO_LINK, OP_BITS, OP_MASK, Genes

Floats = npt.NDArray[np.float64]
Bytes = npt.NDArray[np.uint8]
Integers = npt.NDArray[np.int64]

_STATE, _TOP, _PUSHED, _BELOW = range(4)


class Strings(NamedTuple):
    """End to end, each followed by the end mark."""

    symbols: Bytes
    starts: Integers  # and the last one's end

    @classmethod
    def of(cls, words: Sequence[bytes], end_mark: int) -> "Strings":
        symbols = np.frombuffer(bytes([end_mark]).join([*words, b""]), np.uint8)
        return cls(symbols, np.append(0, np.flatnonzero(symbols == end_mark) + 1))


class Prefixes(NamedTuple):
    """Strings as a tree in depth-first order, so that a shared beginning is read once."""

    symbols: Bytes  # the last of each prefix
    lengths: Integers
    skips: Integers  # the next node that does not continue this one
    gains: Floats  # for accepting the prefix

    @classmethod
    def of(cls, words: Sequence[bytes], gains: Floats) -> "Prefixes":
        symbols, lengths, skips, worth = [0], [0], [0], [0.0]
        last, path = b"", [0]
        for word, gain in sorted(zip(words, gains, strict=True)):
            while not word.startswith(last):
                last, skips[path.pop()] = last[:-1], len(symbols)
            for length, symbol in enumerate(word[len(last) :], len(last) + 1):
                path.append(len(symbols))
                symbols.append(symbol)
                lengths.append(length)
                skips.append(0)
                worth.append(0.0)
            last, worth[-1] = word, worth[-1] + gain
        ends = [skip or len(symbols) for skip in skips]
        return cls(np.array(symbols, np.uint8), np.array(lengths), np.array(ends), np.array(worth))


@kernel
def accepted(population: Genes, strings: Strings) -> npt.NDArray[np.bool_]:
    """By chromosome and string."""
    starts, stack = strings.starts, np.zeros(len(strings.symbols) + 1, np.uint8)
    answers = np.zeros((len(population), len(starts) - 1), np.bool_)
    for member, genes in enumerate(population):
        for at in range(len(starts) - 1):
            state, depth = _read(genes, strings.symbols, starts[at], starts[at + 1], stack)
            answers[member, at] = state == genes.shape[1] and depth == 0
    return answers


@kernel
def solve_end_links(population: Genes, tree: Prefixes, stack_symbols: int) -> Floats:
    """Gives each chromosome its best end-mark links, and returns the gains of what it accepts."""
    _, _, working, tops = population.shape
    totals, endings = np.zeros(len(population)), np.zeros((working, stack_symbols + 1))
    path = np.zeros((tree.lengths.max() + 1, 4), np.int64)
    for member, genes in enumerate(population):
        _gains_by_ending(genes, tree, path, endings)
        genes[-1] = NO_LINK
        for state in range(working):
            for top in range(tops):
                left = top if tops > 1 else np.argmax(endings[state])
                if endings[state, left] > 0:
                    genes[-1, state, top] = working << OP_BITS | 2 * left
                    totals[member] += endings[state, left]
    return totals


@kernel
def sizes(population: Genes) -> Integers:
    """Two rows: the states that the start reaches, with the final one, and their links."""
    _, symbols, working, tops = population.shape
    counts, queue = np.zeros((2, len(population)), np.int64), np.zeros(working, np.int64)
    for member, genes in enumerate(population):
        is_new, done, found = np.ones(working + 1, np.bool_), 0, 1
        is_new[0] = is_new[working] = False
        while done < found:
            for symbol in range(symbols):
                for top in range(tops):
                    gene = genes[symbol, queue[done], top]
                    counts[1, member] += gene != NO_LINK
                    if gene != NO_LINK and symbol < symbols - 1 and is_new[gene >> OP_BITS]:
                        is_new[gene >> OP_BITS], queue[found] = False, gene >> OP_BITS
                        found += 1
            done += 1
        counts[0, member] = found + 1
    return counts


@kernel
def _gains_by_ending(genes: Genes, tree: Prefixes, path: Integers, endings: Floats) -> None:
    """Sums the gains by last state and top, over the runs that leave at most one symbol.

    For each length, `path` holds the state and the length at which the stack's top was pushed
    (0 if it is empty). A push also notes its symbol, and where the one below was pushed.
    """
    symbols, lengths, skips, gains = tree
    endings[:] = 0
    endings[0, 0], node, tests_top = gains[0], 1, genes.shape[2] > 1
    while node < len(symbols):
        length = lengths[node]
        top = path[length - 1, _TOP]
        gene = genes[symbols[node], path[length - 1, _STATE], path[top, _PUSHED] * tests_top]
        state, op = gene >> OP_BITS, gene & OP_MASK
        pops = op > 0 and op % 2 == 0
        if gene == NO_LINK or state == genes.shape[1] or (pops and path[top, _PUSHED] != op // 2):
            node = skips[node]
            continue
        path[length, _PUSHED], path[length, _BELOW] = (op + 1) // 2, top
        top = length if op % 2 else path[top, _BELOW] if pops else top
        path[length, _STATE], path[length, _TOP] = state, top
        if gains[node] and not path[top, _BELOW]:
            endings[state, path[top, _PUSHED]] += gains[node]
        node += 1


@kernel
def _read(genes: Genes, symbols: Bytes, start: int, stop: int, stack: Bytes) -> tuple[int, int]:
    """The state, which is -1 after a rejection, and the depth. `stack[0]` stays 0."""
    state = depth = 0
    for at in range(start, stop):
        if state == genes.shape[1]:
            return -1, 0
        gene = genes[symbols[at], state, stack[depth] * (genes.shape[2] > 1)]
        if gene == NO_LINK:
            return -1, 0
        state, op = gene >> OP_BITS, gene & OP_MASK
        if op % 2:
            depth += 1
            stack[depth] = (op + 1) // 2
        elif op:
            if stack[depth] != op // 2:
                return -1, 0
            depth -= 1
    return state, depth
