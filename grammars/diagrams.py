"""Draws a machine as a pushdown automaton, or as the subnets of its network."""

from collections import defaultdict
from collections.abc import Iterator

from ..core.diagrams import FILLS, Diagram
from ..neural.btrnn import Link
from .notation import NamedNetwork


def automaton(machine: NamedNetwork) -> Diagram:
    """Return the state diagram, whose edges give the symbol, the tested top and the operation."""
    diagram, labels = Diagram("LR"), defaultdict(list)
    diagram.node("start", "", shape="point")
    diagram.edge("start", "s0")
    for state in range(machine.states):
        shape = "doublecircle" if state == machine.states - 1 else "circle"
        name = machine.state_name(state)
        diagram.node(f"s{state}", name, shape=shape, style="filled", fillcolor=FILLS[0])
    for link, reads in _with_joined_classes(machine):
        parts = reads, _top_test(machine, link), machine.op_name(link)
        labels[link.state, link.next].append(", ".join(filter(None, parts)))
    for (state, following), lines in labels.items():
        diagram.edge(f"s{state}", f"s{following}", lines)
    return diagram


def subnets(machine: NamedNetwork) -> Diagram:
    """Return a diagram of each symbol's weights of 1, to the next state and to the stack."""
    diagram = Diagram("LR")
    for symbol in reversed(range(len(machine.alphabet) + 1)):
        links, neurons = [link for link in machine.network.links if link.symbol == symbol], {}
        for link in links:
            before, after = f"in{symbol}_{link.state}", f"out{symbol}_{link.next}"
            neurons[before] = machine.state_name(link.state), "circle", FILLS[0]
            neurons[after] = machine.state_name(link.next), "circle", FILLS[2]
            diagram.edge(before, after, _top_test(machine, link))
            if link.op:
                neurons[op := f"op{symbol}_{link.op}"] = machine.op_name(link), "box", FILLS[1]
                diagram.edge(before, op, _top_test(machine, link), style="dashed")
        for name, (label, shape, fill) in neurons.items():
            diagram.node(name, label, shape=shape, style="filled", fillcolor=fill)
        diagram.frame(f"subnet for {machine.symbol_name(symbol)}", list(neurons))
    return diagram


def _with_joined_classes(machine: NamedNetwork) -> Iterator[tuple[Link, str]]:
    """Yield the links with what each reads, and one for all classes that act alike."""
    alike = defaultdict(list)
    for link in machine.network.links:
        if link.symbol < len(machine.alphabet.classes):
            alike[link._replace(symbol=0)].append(link.symbol)
        else:
            yield link, machine.symbol_name(link.symbol)
    yield from ((link, machine.alphabet.spelled(*symbols)) for link, symbols in alike.items())


def _top_test(machine: NamedNetwork, link: Link) -> str:
    """Return the label of a link's test of the stack's top, which is empty if it has none."""
    top = machine.top_name(link)
    return f"top {top}" if top else ""
