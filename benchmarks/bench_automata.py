"""Learns large automata, languages of tokens and trained networks, beside AALpy where it can."""

import random
import warnings
from itertools import product
from statistics import fmean

import aalpy
from common import print_table, run_parts, timed
from languages import (
    NETWORK_LANGUAGES,
    TOKEN_GRAMMARS,
    Automaton,
    trained_network,
    trained_transformer,
)
from sklearn.metrics import balanced_accuracy_score

import rulescope as rs


class Counted(aalpy.SUL):
    """Runs an automaton step by step for AALpy, which so learns the answer to every prefix too."""

    def __init__(self, automaton):
        super().__init__()
        self.automaton, self.strings, self.state = automaton, 0, 0

    def pre(self):
        self.strings, self.state = self.strings + 1, 0

    def post(self):
        pass

    def step(self, letter):
        if letter is not None:
            self.state = self.automaton.moves[self.state][letter]
        return self.state in self.automaton.accepting


def by_aalpy(automaton):
    """Return the states of AALpy's result, and how many strings it ran, tests included."""
    random.seed(0)
    system, symbols = Counted(automaton), list(automaton.symbols)
    oracle = aalpy.RandomWMethodEqOracle(symbols, system)
    return aalpy.run_KV(symbols, system, oracle, "dfa", print_level=0).size, system.strings


def teacher():
    rows = []
    for states in (50, 500):
        automaton, asked = Automaton.complete(states, 30, seed=states), []

        def ask(text, automaton=automaton, asked=asked):
            asked.append(None)
            return automaton(text)

        ours, seconds = timed(rs.learn_grammar, ask, alphabet=automaton.symbols)
        verdict = rs.compare_grammars(ours.machine, automaton.as_grammar()).status
        rows.append([states, "ours", verdict, f"{len(asked):,}", f"{seconds:.1f} s"])
        (size, strings), seconds = timed(by_aalpy, automaton)
        rows.append([states, "AALpy", f"{size} states", f"{strings:,}", f"{seconds:.1f} s"])
    print_table(["States", "Learner", "Against the automaton", "Strings asked", "Time"], rows)


def from_traces(symbols, noise, seed):
    """Return the balanced accuracy on new strings, and the time. None is for accepted strings."""
    automaton, rng = Automaton.sparse(50, symbols, seed), random.Random(0)
    sample = [
        (s, label != (rng.random() < (noise or 0))) for s, label in automaton.traces(10_000, 0)
    ]
    known = {text for text, _ in sample}
    fresh = {text: label for text, label in automaton.traces(6_000, 1) if text not in known}
    source = [text for text, label in sample if label] if noise is None else sample
    found, seconds = timed(rs.learn_grammar, source, noise=noise or 0)
    return balanced_accuracy_score([*fresh.values()], rs.accepts(found.machine, *fresh)), seconds


def traces():
    rows = []
    for symbols, noise in [*product((2, 5, 10, 20, 50), [0]), *product((2, 10), (0.05, None))]:
        scores, times = zip(*(from_traces(symbols, noise, s) for s in range(200, 205)), strict=True)
        labels = "only accepted strings" if noise is None else f"{noise:.0%} wrong"
        figures = f"{fmean(scores):.3f}", f"{min(scores):.3f}", f"{max(times):.1f} s"
        rows.append([symbols, labels, *figures])
    print_table(["Symbols", "Labels", "Mean accuracy", "Worst", "Slowest"], rows)


def tokens():
    rows = []
    for name, grammar in TOKEN_GRAMMARS.items():
        sample = rs.sample_grammar(grammar, positives=2_000, negatives=2_000, max_length=30).labels
        runs = [
            timed(rs.learn_grammar, grammar),
            timed(rs.learn_grammar, grammar, method="active"),
            timed(rs.learn_grammar, sample, method="merge"),
        ]
        cells = [
            f"{rs.compare_grammars(found.grammar, grammar).status}, {seconds:.1f} s"
            for found, seconds in runs
        ]
        rows.append([name, runs[0][0].states, *cells])
    print_table(["Language", "States", "Default", "`active`", "`merge` on 4,000 strings"], rows)


def extracted(name, network):
    """Return whether the machine is right and its time, and where the network first departs."""
    symbols, accepts, _ = NETWORK_LANGUAGES[name]
    lengths = range(1, 26 // len(symbols) + 2)
    texts = ["".join(word) for n in lengths for word in product(symbols, repeat=n)]
    found, seconds = timed(rs.learn_grammar, network, alphabet=list(symbols))
    is_right = rs.accepts(found.machine, *texts) == list(map(accepts, texts))
    first = next((departure.length for departure in found.agreement.departures), "none")
    return f"{'right' if is_right else 'wrong'}, {found.states} states, {seconds:.1f} s", first


def networks():
    rows = (
        [
            name,
            *(x for cell in ("GRU", "LSTM") for x in extracted(name, trained_network(name, cell))),
        ]
        for name in NETWORK_LANGUAGES
    )
    print_table(["Language", "GRU", "Departs at", "LSTM", "Departs at"], rows)


def transformers():
    trained = ((name, *trained_transformer(name)) for name in NETWORK_LANGUAGES if name != "Dyck-2")
    rows = ([name, errors, *extracted(name, network)] for name, network, errors in trained)
    print_table(["Language", "Errors in training", "Machine", "Departs at"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)
    rs.learn_grammar(Automaton.sparse(3, 7, 0).traces(50, 0))  # compile before timing
    run_parts(teacher, traces, tokens, networks, transformers)
