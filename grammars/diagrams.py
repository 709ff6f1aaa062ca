"""A machine drawn as a pushdown automaton, and as the subnets of its network."""

from collections import defaultdict

from ..core.diagrams import FILLS, Diagram
from ..neural.btrnn import Link
from .machine import Machine


def automaton(machine: Machine) -> Diagram:
    diagram, labels = Diagram("LR"), defaultdict(list)
    diagram.node("start", "", shape="point")
    diagram.edge("start", "s0")
    for state in range(machine.states):
        shape = "doublecircle" if state == machine.states - 1 else "circle"
        name = machine.state_name(state)
        diagram.node(f"s{state}", name, shape=shape, style="filled", fillcolor=FILLS[0])
    for link in machine.network.links:
        parts = machine.symbol_name(link.symbol), _test(machine, link), machine.op_name(link)
        labels[link.state, link.next].append(", ".join(filter(None, parts)))
    for (state, following), lines in labels.items():
        diagram.edge(f"s{state}", f"s{following}", lines)
    return diagram


def subnets(machine: Machine) -> Diagram:
    """For each symbol, the weights that are 1: from a state to the next, and to the stack."""
    diagram = Diagram("LR")
    for symbol in reversed(range(len(machine.alphabet) + 1)):
        links, neurons = [link for link in machine.network.links if link.symbol == symbol], {}
        for link in links:
            before, after = f"in{symbol}_{link.state}", f"out{symbol}_{link.next}"
            neurons[before] = machine.state_name(link.state), "circle", FILLS[0]
            neurons[after] = machine.state_name(link.next), "circle", FILLS[2]
            diagram.edge(before, after, _test(machine, link))
            if link.op:
                neurons[op := f"op{symbol}_{link.op}"] = machine.op_name(link), "box", FILLS[1]
                diagram.edge(before, op, _test(machine, link), style="dashed")
        for name, (label, shape, fill) in neurons.items():
            diagram.node(name, label, shape=shape, style="filled", fillcolor=fill)
        diagram.frame(f"subnet for {machine.symbol_name(symbol)}", list(neurons))
    return diagram


def _test(machine: Machine, link: Link) -> str:
    return (top := machine.top_name(link)) and f"top {top}"
