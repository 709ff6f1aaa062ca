"""Merges the states of a prefix tree, and weighs the evidence for each merge, in compiled code.

The red states are final. The heaviest blue state, a child of a red one, either joins the red state
with the most evidence, or rejects all its strings, or turns red (Lang, Pearlmutter and Price 1998).
Evidence is a log Bayes factor: how much better one state explains the strings than two do.
"""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.compiled import inner_kernel, kernel

Counts = npt.NDArray[np.int32]
NO_CHILD, REJECTING = 0, -1
REJECTED, ACCEPTED, PASSING, TRAFFIC = range(4)  # the columns of `Tree.counts`
_IMPOSSIBLE = -1e18


class Tree(NamedTuple):
    """Holds each node's child and its accepted strings by symbol, and counts of its strings.

    Strings end in a node as REJECTED or ACCEPTED. PASSING counts the accepted ones that reach it,
    and TRAFFIC all that do.
    """

    children: Counts
    uses: Counts
    counts: Counts


class Evidence(NamedTuple):
    """Holds the rate of wrong labels, and how the symbols after a state count as evidence.

    Those symbols have a Dirichlet prior with this `concentration`, or play no part if it is 0. A
    merge needs at least the evidence `least`.
    """

    noise: float
    concentration: float
    least: float


@kernel
def merge_states(
    tree: Tree, evidence: Evidence, reds: Counts, red_count: int, steps: int, scratch: Counts
) -> tuple[int, bool]:
    """Settle up to `steps` blue states. Return the number of red ones, and whether none is left.

    `scratch` has two rows for each node. The work also ends when `reds` is full.
    """
    for _ in range(steps):
        parent, symbol = _heaviest_blue(tree, reds, red_count)
        if parent < 0 or red_count == len(reds):
            return red_count, True
        blue = tree.children[parent, symbol]
        best, most = blue, evidence.least
        rejecting = _evidence_for_rejecting(tree, blue, evidence.noise)
        if rejecting > 0:
            best, most = REJECTING, rejecting
        for at in range(red_count if tree.counts[blue, PASSING] else 0):
            gain = _fold(tree, parent, symbol, reds[at], evidence, scratch, False)
            if gain > most:
                best, most = reds[at], gain
        if best == blue:
            reds[red_count], red_count = blue, red_count + 1
            tree.counts[blue, TRAFFIC] = -1
        elif best == REJECTING:
            tree.children[parent, symbol] = REJECTING
        else:
            _fold(tree, parent, symbol, best, evidence, scratch, True)
    return red_count, False


@inner_kernel
def _heaviest_blue(tree: Tree, reds: Counts, red_count: int) -> tuple[int, int]:
    """Return the red state and the symbol above the blue state that most strings reach."""
    best, most = (-1, -1), 0
    for at in range(red_count):
        for symbol in range(tree.children.shape[1]):
            child = tree.children[reds[at], symbol]
            if child > 0 and tree.counts[child, TRAFFIC] > 0:
                weight = 4 * tree.counts[child, PASSING] + tree.counts[child, TRAFFIC]
                if weight > most:
                    best, most = (int(reds[at]), symbol), weight
    return best


@inner_kernel
def _fold(
    tree: Tree, parent: int, symbol: int, red: int, evidence: Evidence, log: Counts, keep: bool
) -> float:
    """Fold a blue state's subtree into a red state, and return the evidence for that.

    `log` lists the pairs of nodes to join. A pair whose first node is negative records a subtree
    that was moved. Unless `keep`, all is undone again.
    """
    children, blue = tree.children, tree.children[parent, symbol]
    children[parent, symbol] = red
    log[0, 0], log[0, 1] = red, blue
    done, size, total = 0, 1, 0.0
    while done < size and total > _IMPOSSIBLE / 2:
        one, other = log[done, 0], log[done, 1]
        done += 1
        if one < 0:
            continue
        total += _label_evidence(tree, one, other, evidence.noise)
        if evidence.concentration > 0:
            total += _symbol_evidence(tree, one, other, evidence.concentration)
        _add(tree, one, other, 1)
        for each in range(children.shape[1]):
            below, target = children[other, each], children[one, each]
            if below <= NO_CHILD:
                continue
            if target == REJECTING:
                total += _evidence_for_rejecting(tree, below, evidence.noise)
                continue
            if target == NO_CHILD:
                children[one, each] = below
            log[size, 0], log[size, 1] = (~one, each) if target == NO_CHILD else (target, below)
            size += 1
    for at in range(0 if keep else size):
        if log[at, 0] < 0:
            children[~log[at, 0], log[at, 1]] = NO_CHILD
    for at in range(-1 if keep else done - 1, -1, -1):
        if log[at, 0] >= 0:
            _add(tree, log[at, 0], log[at, 1], -1)
    children[parent, symbol] = red if keep else blue
    return total


@inner_kernel
def _add(tree: Tree, one: int, other: int, sign: int) -> None:
    """Add one node's counts to another's, or take them off. A red node's TRAFFIC stays -1."""
    for column in range(TRAFFIC + (tree.counts[one, TRAFFIC] >= 0)):
        tree.counts[one, column] += sign * tree.counts[other, column]
    for symbol in range(tree.uses.shape[1]):
        tree.uses[one, symbol] += sign * tree.uses[other, symbol]


@inner_kernel
def _label_evidence(tree: Tree, one: int, other: int, noise: float) -> float:
    """Return the evidence that the strings which end in two nodes have one true label."""
    counts = tree.counts
    lead, other_lead = (
        counts[one, ACCEPTED] - counts[one, REJECTED],
        counts[other, ACCEPTED] - counts[other, REJECTED],
    )
    if noise == 0:
        agreement = np.sign(lead) * np.sign(other_lead)
        return _IMPOSSIBLE if agreement < 0 else agreement * math.log(2)
    half = math.log((1 - noise) / noise) / 2
    return math.log(max(1 + math.tanh(half * lead) * math.tanh(half * other_lead), 1e-12))


@inner_kernel
def _symbol_evidence(tree: Tree, one: int, other: int, concentration: float) -> float:
    """Return the evidence that accepted strings go on from two nodes by one distribution."""
    first, second, width = (
        tree.counts[one, PASSING],
        tree.counts[other, PASSING],
        tree.uses.shape[1],
    )
    if first == 0 or second == 0:
        return 0.0
    total = -_shared_count(first, second, concentration)
    total += _shared_count(
        tree.counts[one, ACCEPTED], tree.counts[other, ACCEPTED], concentration / (width + 1)
    )
    for symbol in range(width):
        total += _shared_count(
            tree.uses[one, symbol], tree.uses[other, symbol], concentration / (width + 1)
        )
    return total


@inner_kernel
def _shared_count(first: int, second: int, prior: float) -> float:
    if first == 0 or second == 0:
        return 0.0
    together = math.lgamma(prior + first + second) + math.lgamma(prior)
    return together - math.lgamma(prior + first) - math.lgamma(prior + second)


@inner_kernel
def _evidence_for_rejecting(tree: Tree, node: int, noise: float) -> float:
    """Return the evidence that all strings which reach a node are truly rejected."""
    accepted: int = tree.counts[node, PASSING]
    if noise == 0 and accepted:
        return _IMPOSSIBLE
    rejected: int = tree.counts[node, TRAFFIC] - accepted
    return rejected * math.log(2 - 2 * noise) + (
        accepted * math.log(2 * noise) if accepted else 0.0
    )
