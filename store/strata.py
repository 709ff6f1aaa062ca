"""Stratifies a program: finds the order in which its predicates can be computed.

The graph is a plain dict, since importing networkx would take longer than most closures.
"""

from collections.abc import Iterable, Mapping

from .clauses import Clause
from .premises import Aggregate, atoms_of, is_positive
from .terms import spell

Graph = Mapping[str, Iterable[str]]


def dependencies(clauses: Iterable[Clause]) -> dict[str, list[str]]:
    """Return, for every predicate, those in the bodies of its rules."""
    graph: dict[str, list[str]] = {}
    for clause in clauses:
        read = [atom.predicate for atom in clause.atoms]
        graph.setdefault(clause.head.predicate, []).extend(read)
        graph.update((name, []) for name in read if name not in graph)
    return graph


def components(graph: Graph) -> list[list[str]]:
    """Return the strongly connected components, each after all that it reaches (Kosaraju)."""
    readers: dict[str, list[str]] = {name: [] for name in graph}
    for name, read in graph.items():
        for other in read:
            readers[other].append(name)
    order, seen = _post_order(readers, readers, set()), set[str]()
    return [_post_order(graph, [name], seen) for name in reversed(order) if name not in seen]


def _post_order(graph: Graph, roots: Iterable[str], seen: set[str]) -> list[str]:
    """Return the nodes that the roots reach without passing `seen`, and add them to that."""
    finished, stack = [], [("", iter(roots))]
    while stack:
        following = next((name for name in stack[-1][1] if name not in seen), None)
        if following is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(graph.get(following, ()))))
    return finished[:-1]


def strata(clauses: Iterable[Clause]) -> list[list[Clause]]:
    """Return the groups of mutually recursive rules, each after all the groups that it reads.

    Raises RulesError if a predicate depends on its own negation, or on an aggregate over itself.
    """
    clauses = list(clauses)
    groups = components(graph := dependencies(clauses))
    group_of = {name: at for at, group in enumerate(groups) for name in group}
    ordered: list[list[Clause]] = [[] for _ in groups]
    for clause in clauses:
        head = clause.head.predicate
        for premise in (premise for premise in clause.body if not is_positive(premise)):
            for name in (atom.predicate for atom in atoms_of([premise])):
                if group_of[name] == group_of[head]:
                    word = f"#{premise.function}" if isinstance(premise, Aggregate) else "not"
                    what = "negation" if word == "not" else "an aggregate"
                    way = f"{spell(head)} -> {word} {_path(graph, name, head)}"
                    raise clause.error(f"{what} runs in a cycle: {way}")
        ordered[group_of[head]].append(clause)
    return [stratum for stratum in ordered if stratum]


def _path(graph: Graph, start: str, end: str) -> str:
    import networkx as nx

    return " -> ".join(map(spell, nx.shortest_path(nx.DiGraph(dict(graph)), start, end)))


def is_recursive(clauses: Iterable[Clause]) -> bool:
    """Tell whether any predicate depends on itself."""
    graph = dependencies(clauses)
    return any(name in graph[name] or others for name, *others in components(graph))


def needed_for(predicates: Iterable[str], clauses: Iterable[Clause]) -> list[Clause]:
    """Return the rules that these predicates depend on, their own included."""
    clauses = list(clauses)
    wanted = set(_post_order(dependencies(clauses), predicates, set()))
    return [clause for clause in clauses if clause.head.predicate in wanted]
