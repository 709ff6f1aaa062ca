"""Learns from labelled strings by evidence-driven state merging, behind `--method merge`.

Several kinds of evidence are tried, with and without the brackets that the accepted strings match.
With brackets, each symbol is read together with the innermost open one, which the stack holds.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.compiled import compiling
from ...core.effort import Effort
from ...core.errors import LimitError
from ...neural.btrnn import BTRNN, NOTHING, Link, Shape, pop, push
from ...neural.populations import Strings, accepted
from ..alphabet import Word
from ..brackets import Brackets, find_brackets
from .folding import ACCEPTED, PASSING, REJECTED, TRAFFIC, Counts, Evidence, Tree, merge_states
from .task import balanced_weights

Example = tuple[Word, bool]
_ROOT = 1  # node 0 stands for no child
_LEAST_EVIDENCE = -4.0  # about what a new state costs to describe
_CAUTIOUS_EVIDENCE = 30.0  # which avoids an early wrong merge, where the sample is large enough
_STEPS_AT_A_TIME = 50
_ONE_IN, _FEWEST_TO_HOLD_OUT = 5, 200


class Merged(NamedTuple):
    """Holds a machine, and the balanced accuracy of the same search on unseen strings."""

    network: BTRNN
    held_out: int = 0
    accuracy: float | None = None


def learn(
    examples: Sequence[Example],
    symbols: int,
    noise: float,
    most_states: int,
    effort: Effort,
    *,
    with_stack: bool,
) -> Merged:
    """Return the machine that describes the examples most briefly. Raise LimitError without one."""
    with compiling("the merging of states", effort):
        _merged([(b"", True)], symbols, Brackets(), Evidence(0.0, 0.0, 0.0), 2, Effort())
    network = _best(examples, symbols, noise, most_states, effort, with_stack)
    if len(examples) < _FEWEST_TO_HOLD_OUT or all(label for _, label in examples):
        return Merged(network)
    distinct = sorted({word for word, _ in examples})
    order = np.random.default_rng(effort.seed).permutation(len(distinct))
    aside = {distinct[at] for at in order[::_ONE_IN]}
    seen, votes = [each for each in examples if each[0] not in aside], Counter(examples)
    # Each string counts once, or a few short ones that are often repeated would decide the figure.
    unseen = [(word, votes[word, True] > votes[word, False]) for word in sorted(aside)]
    labels = np.array([label for _, label in unseen])
    try:
        trial = _best(seen, symbols, noise, most_states, effort, with_stack)
    except LimitError:
        return Merged(network)
    if effort.must_stop() or labels.all() or not labels.any():
        return Merged(network)
    return Merged(
        network, len(unseen), 1 - float(balanced_weights(labels) @ _errors(trial, unseen))
    )


def _best(
    examples: Sequence[Example],
    symbols: int,
    noise: float,
    most_states: int,
    effort: Effort,
    with_stack: bool,
) -> BTRNN:
    positives = [word for word, label in examples if label]
    brackets = find_brackets(positives, symbols) if with_stack else Brackets()
    has_negatives = len(positives) < len(examples)
    found: list[BTRNN] = []
    for nesting in dict.fromkeys([brackets, Brackets()] if has_negatives else [brackets]):
        for evidence in _kinds_of_evidence(float(noise), has_negatives=has_negatives):
            most = most_states
            if evidence.least == _CAUTIOUS_EVIDENCE and found:  # which may add states without end
                most = min(most, 2 + 2 * min(network.shape.working for network in found))
            if not effort.must_stop():
                found.append(_merged(examples, symbols, nesting, evidence, most, effort))
    if not found:
        raise LimitError(effort.why_stopped)
    error_bits = math.log2((1 - noise) / noise) if noise else 1e6
    return min(
        found, key=lambda network: _bits(network) + error_bits * _errors(network, examples).sum()
    )


def _kinds_of_evidence(noise: float, *, has_negatives: bool) -> list[Evidence]:
    """Return the ways to weigh a merge. Only rejected strings can choose among several."""
    usual = Evidence(noise, 1.0, _LEAST_EVIDENCE)
    if not has_negatives:
        return [usual]
    labels_alone = Evidence(noise, 0.0, _LEAST_EVIDENCE if noise else -1e9)
    cautious = usual._replace(least=_CAUTIOUS_EVIDENCE)
    return [labels_alone, usual, usual._replace(concentration=4.0), cautious]


def _bits(network: BTRNN) -> float:
    return len(network.links) * math.log2(2 * network.shape.working)


def _errors(network: BTRNN, examples: Sequence[Example]) -> np.ndarray:
    words, labels = zip(*examples, strict=True)
    return np.asarray(
        accepted(network.chromosome[None], Strings.of(words, network.end_mark))[0] != labels
    )


def _merged(
    examples: Sequence[Example],
    symbols: int,
    brackets: Brackets,
    evidence: Evidence,
    most_states: int,
    effort: Effort,
) -> BTRNN:
    """Merge the prefix tree of the examples under one kind of evidence."""
    tops = {call: top for top, call in enumerate(sorted(brackets.calls), 1)}
    letters: dict[tuple[int, int], int] = {}
    matched = (each for each in examples if not tops or brackets.is_matched(each[0]))
    coded = [
        (
            [letters.setdefault(each, len(letters)) for each in _with_tops(word, tops, brackets)],
            label,
        )
        for word, label in matched
    ]
    tree = _prefix_tree(coded, len(letters))
    reds, count, is_done = np.full(most_states - 1, _ROOT, np.int32), 1, False
    scratch = np.empty((2 * len(tree.counts), 2), np.int32)
    while not is_done and not effort.must_stop():
        count, is_done = merge_states(tree, evidence, reds, count, _STEPS_AT_A_TIME, scratch)
        effort.report(effort.share_used, f"merging, {count:,} states")
    state_of = {node: state for state, node in enumerate(reds[:count].tolist())}
    links = [
        Link(symbols, state, 0, count, NOTHING)
        for node, state in state_of.items()
        if tree.counts[node, ACCEPTED] > tree.counts[node, REJECTED]
    ]
    for (symbol, top), letter in letters.items():
        op = (
            push(tops[symbol])
            if symbol in tops
            else pop(top)
            if symbol in brackets.returns
            else NOTHING
        )
        for node, state in state_of.items():
            if (child := int(tree.children[node, letter])) in state_of and tree.uses[
                node, letter
            ] > bool(evidence.noise):
                links.append(Link(symbol, state, top, state_of[child], op))
    return BTRNN.of_links(symbols, Shape(count, len(tops), bool(tops)), links).trimmed()


def _with_tops(word: Word, tops: dict[int, int], brackets: Brackets) -> Iterator[tuple[int, int]]:
    """Yield each symbol with the stack symbol of the innermost bracket that is open before it."""
    stack = [0]
    for symbol in word:
        yield symbol, stack[-1]
        if symbol in tops:
            stack.append(tops[symbol])
        elif symbol in brackets.returns:
            stack.pop()


def _prefix_tree(examples: Sequence[tuple[list[int], bool]], width: int) -> Tree:
    nodes: dict[tuple[int, int], int] = {}
    visits: list[list[int]] = [[], []]  # of rejected strings and of accepted ones
    ends = Counter[tuple[int, bool]]()
    for letters, label in examples:
        visits[label].append(node := _ROOT)
        for letter in letters:
            visits[label].append(node := nodes.setdefault((node, letter), len(nodes) + _ROOT + 1))
        ends[node, label] += 1
    size = len(nodes) + _ROOT + 1
    if size * width > limits.PREFIX_TREE_CELLS:
        raise LimitError(
            f"the strings' {size:,} prefixes, times {width} symbols, "
            f"pass the limit of {limits.PREFIX_TREE_CELLS:,}"
        )
    children: Counts = np.zeros((size, max(1, width)), np.int32)
    children[tuple(np.array(list(nodes), np.intp).reshape(-1, 2).T)] = list(nodes.values())
    counts: Counts = np.zeros((size, 4), np.int32)
    counts[:, PASSING] = np.bincount(np.array(visits[True], np.intp), minlength=size)
    counts[:, TRAFFIC] = np.bincount(
        np.array(visits[True] + visits[False], np.intp), minlength=size
    )
    counts[_ROOT, TRAFFIC] = -1
    for (node, label), number in ends.items():
        counts[node, ACCEPTED if label else REJECTED] = number
    return Tree(children, counts[:, PASSING][children], counts)
