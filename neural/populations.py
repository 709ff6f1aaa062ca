"""Runs whole populations of BTRNN chromosomes on many strings. Axis 0 is the population."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..core.arrays import Array, Integers, Mask
from ..core.compiled import inner_kernel, kernel
from .btrnn import NO_LINK, OP_BITS, OP_MASK, Genes

Bytes = npt.NDArray[np.uint8]


_STATE, _TOP, _PUSHED, _BELOW = range(4)  # the columns of `path`


class Strings(NamedTuple):
    """Holds strings end to end in one array, each followed by the end mark."""

    symbols: Bytes
    starts: Integers  # where each string starts, and then where the last one ends

    @classmethod
    def of(cls, words: Sequence[bytes], end_mark: int) -> "Strings":
        symbols = np.frombuffer(bytes([end_mark]).join([*words, b""]), np.uint8)
        return cls(symbols, np.append(0, np.flatnonzero(symbols == end_mark) + 1))


class PrefixTree(NamedTuple):
    """Holds strings as a trie in depth-first order, so that a shared prefix is read once."""

    symbols: Bytes  # the last symbol of each node's prefix
    lengths: Integers
    skips: Integers  # the first node after this one's subtree
    gains: Array  # the fitness gained by accepting the prefix

    @classmethod
    def of(cls, words: Sequence[bytes], gains: Array) -> "PrefixTree":
        """Return the trie of `words`, given the gain for accepting each."""
        symbols, lengths, skips, node_gains = [0], [0], [0], [0.0]
        last, path = b"", [0]
        for word, gain in sorted(zip(words, gains, strict=True)):
            while not word.startswith(last):
                last, skips[path.pop()] = last[:-1], len(symbols)
            for length, symbol in enumerate(word[len(last) :], len(last) + 1):
                path.append(len(symbols))
                symbols.append(symbol)
                lengths.append(length)
                skips.append(0)
                node_gains.append(0.0)
            last, node_gains[-1] = word, node_gains[-1] + gain
        ends = [skip or len(symbols) for skip in skips]
        return cls(
            np.array(symbols, np.uint8), np.array(lengths), np.array(ends), np.array(node_gains)
        )


@kernel
def accepted(population: Genes, strings: Strings) -> Mask:
    """Return whether each chromosome (row) accepts each string (column)."""
    starts, stack = strings.starts, np.zeros(len(strings.symbols) + 1, np.uint8)
    answers = np.zeros((len(population), len(starts) - 1), np.bool_)
    for member, genes in enumerate(population):
        for at in range(len(starts) - 1):
            state, depth = _run_string(genes, strings.symbols, starts[at], starts[at + 1], stack)
            answers[member, at] = state == genes.shape[1] and depth == 0
    return answers


@kernel
def solve_end_links(population: Genes, tree: PrefixTree, stack_symbols: int) -> Array:
    """Set each chromosome's end-mark links to the best ones, and return its total gain."""
    _, _, working, tops = population.shape
    totals, endings = np.zeros(len(population)), np.zeros((working, stack_symbols + 1))
    path = np.zeros((tree.lengths.max() + 1, 4), np.int64)
    for member, genes in enumerate(population):
        _gains_by_ending(genes, tree, path, endings)
        genes[-1] = NO_LINK
        for state in range(working):
            for top in range(tops):
                remaining = top if tops > 1 else np.argmax(endings[state])
                if endings[state, remaining] > 0:
                    genes[-1, state, top] = working << OP_BITS | 2 * remaining
                    totals[member] += endings[state, remaining]
    return totals


@kernel
def sizes(population: Genes) -> Integers:
    """Return two rows: each chromosome's reachable states, with the final one, and their links."""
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


@inner_kernel
def _gains_by_ending(genes: Genes, tree: PrefixTree, path: Integers, endings: Array) -> None:
    """Fill `endings` with the gains by last state and top, of runs that leave at most one symbol.

    For each length, `path` holds the state and the length at which the stack's top was pushed (0 if
    the stack is empty). A push also records its symbol, and where the one below was pushed.
    """
    symbols, lengths, skips, gains = tree
    endings[:] = 0
    endings[0, 0], node, tests_top = gains[0], 1, genes.shape[2] > 1
    while node < len(symbols):
        length = lengths[node]
        top = path[length - 1, _TOP]
        tested = path[top, _PUSHED] if tests_top else 0
        gene = genes[symbols[node], path[length - 1, _STATE], tested]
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


@inner_kernel
def _run_string(
    genes: Genes, symbols: Bytes, start: int, stop: int, stack: Bytes
) -> tuple[int, int]:
    """Return the state (-1 if rejected) and stack depth after a string. `stack[0]` stays 0."""
    state = depth = 0
    for at in range(start, stop):
        if state == genes.shape[1]:
            return -1, 0
        gene = genes[symbols[at], state, int(stack[depth]) if genes.shape[2] > 1 else 0]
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
