"""Stratifies a program: finds the order in which its predicates can be computed."""

from collections.abc import Iterable

import networkx as nx

from .clauses import Clause, spell


def dependencies(clauses: Iterable[Clause]) -> "nx.DiGraph[str]":
    """Return the graph with an edge from each head to each predicate of its body."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for clause in clauses:
        graph.add_node(clause.head.predicate)
        graph.add_edges_from((clause.head.predicate, atom.predicate) for atom in clause.atoms)
    return graph


def strata(clauses: Iterable[Clause]) -> list[list[Clause]]:
    """Return the groups of mutually recursive rules, each after all the groups that it reads.

    Raises RulesError if a predicate depends on its own negation.
    """
    clauses = list(clauses)
    graph = dependencies(clauses)
    groups = nx.condensation(graph)
    group_of = groups.graph["mapping"] if clauses else {}
    ordered: dict[int, list[Clause]] = {g: [] for g in reversed(list(nx.topological_sort(groups)))}
    for clause in clauses:
        head = clause.head.predicate
        for atom in clause.atoms:
            if atom.negated and group_of[atom.predicate] == group_of[head]:
                way_back = " -> ".join(map(spell, nx.shortest_path(graph, atom.predicate, head)))
                raise clause.error(f"negation runs in a cycle: {spell(head)} -> not {way_back}")
        ordered[group_of[head]].append(clause)
    return [stratum for stratum in ordered.values() if stratum]


def is_recursive(clauses: Iterable[Clause]) -> bool:
    """Tell whether any predicate depends on itself."""
    return not nx.is_directed_acyclic_graph(dependencies(clauses))


def needed_for(predicates: Iterable[str], clauses: Iterable[Clause]) -> list[Clause]:
    """Return the rules that these predicates depend on, their own included."""
    clauses, wanted = list(clauses), set(predicates)
    graph = dependencies(clauses)
    wanted.update(*(nx.descendants(graph, name) for name in list(wanted) if name in graph))
    return [clause for clause in clauses if clause.head.predicate in wanted]
