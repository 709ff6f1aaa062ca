"""Learns seven languages with ten seeds each, and times long strings beside Lark.

A run is exact if it is right on every string of up to 8 symbols and on 600 of up to 300, as
labelled by the plain programs below. `sat` and `ga` have a teacher. The others get one sample of 34
positive and 52 negative strings. Times are after start-up.
"""

import re
import warnings
from functools import partial
from itertools import accumulate, product
from statistics import median
from types import SimpleNamespace

import aalpy
import lark
from baselines.drnn import DRNN
from baselines.productions import Productions
from common import data_folder, print_machine, print_table, rulescope, timed

import rulescope as rs

SEEDS = range(10)
PAPER_STATES = {"L1": 3, "L2": 3, "L3": 3, "L4": 3, "L5": 5, "L6": 4, "L7": 5}
# AALpy learns pushdown machines only if it is told which symbols push and which pop.
CALLS_AND_RETURNS = {"L1": ("0", "1"), "L2": ("0", "1"), "L6": ("a", "bc")}


def stack_heights(text):
    """Return the depth after each prefix, where 0 opens a bracket and 1 closes one."""
    return list(accumulate((1 if symbol == "0" else -1 for symbol in text), initial=0))


def runs(pattern, fits):
    """Return a test that a text matches `pattern`, and that its groups' lengths satisfy `fits`."""
    return lambda text: bool((m := re.fullmatch(pattern, text)) and fits(*map(len, m.groups())))


MEMBERSHIP = {
    "L1": lambda text: min(stack_heights(text)) == 0 == stack_heights(text)[-1],
    "L2": runs("(0+)(1+)", lambda zeros, ones: zeros == ones),
    "L3": lambda text: stack_heights(text)[-1] == 1 == min(stack_heights(text)[1:]),
    "L4": runs("(?:10)+", lambda: True),
    "L5": lambda text: text.count("0") % 2 == 0 and text.count("1") % 2 == 1,
    "L6": runs("(a+)(b+)(c+)", lambda a, b, c: a == b + c),
    "L7": runs("(a+)(b+)c(b+)(a+)", lambda a, b, c, d: (a, c) == (b, d)),
}


class Language:
    """Holds a language and its test strings. Each learner returns `accepts` and its counts."""

    def __init__(self, name):
        self.name, self.path = name, data_folder("languages") / f"{name}.lark"
        self.symbols = "abc" if name in ("L6", "L7") else "01"
        short = ["".join(word) for n in range(9) for word in product(self.symbols, repeat=n)]
        long = rs.sample_grammar(self.path, positives=140, negatives=460, max_length=300, seed=99)
        self.test_strings = {text: MEMBERSHIP[name](text) for text in [*short, *long.labels]}

    def sample(self, seed):
        """Return a labelled sample of the size that Jung (2012) used."""
        drawn = rs.sample_grammar(self.path, positives=34, negatives=52, max_length=14, seed=seed)
        return drawn.labels

    def ours(self, method, seed):
        found = rs.learn_grammar(self.path, method=method, seed=seed)
        sizes = {"states": found.states, "examples": found.examples}
        return SimpleNamespace(
            accepts=found.machine.accepts, generations=len(found.history), **sizes
        )

    def baseline(self, kind, seed):
        def numbered(text):
            return tuple(map(self.symbols.index, text))

        examples = {numbered(text): label for text, label in self.sample(seed).items()}
        found = kind(examples, len(self.symbols), seed)
        sizes = {
            "states": found.states,
            "examples": len(examples),
            "generations": found.generations,
        }
        return SimpleNamespace(accepts=lambda text: found.accepts(numbered(text)), **sizes)

    def aalpy(self, seed):
        data = [(tuple(text), label) for text, label in self.sample(seed).items()]
        if self.name in CALLS_AND_RETURNS:
            alphabet = aalpy.SevpaAlphabet([], *map(list, CALLS_AND_RETURNS[self.name]))
            model = aalpy.run_PAPNI(data, alphabet, print_info=False)
        else:
            model = aalpy.run_RPNI(data, "dfa", input_completeness="sink_state", print_info=False)

        def accepts(text):
            model.reset_to_initial()
            return bool([model.initial_state.is_accepting, *map(model.step, text)][-1])

        return SimpleNamespace(
            accepts=accepts, states=model.size + 1, examples=len(data), generations=None
        )


METHODS = {
    **{
        f"`{m}`": partial(lambda m, task, seed: task.ours(m, seed), m)
        for m in ("sat", "ga", "paper")
    },
    "DRNN": lambda task, seed: task.baseline(DRNN, seed),
    "GA over productions": lambda task, seed: task.baseline(Productions, seed),
    "AALpy": Language.aalpy,
}


def median_cell(values):
    """Format the median for a table, or a dash if the method has no such figure."""
    return "-" if None in values else f"{median(values):,.0f}"


def learning(tasks):
    """Print each method's exact runs, median states and times."""
    rows = []
    for method, learn in METHODS.items():
        learn(tasks[1], 0)  # compile before timing
        cells, every, times, exact = [], [], [], 0
        for task in tasks:
            results, seconds = zip(*(timed(learn, task, seed) for seed in SEEDS), strict=True)
            right = sum(
                all(r.accepts(t) == label for t, label in task.test_strings.items())
                for r in results
            )
            states = [result.states for result in results]
            assert method != "`sat`" or max(states) <= PAPER_STATES[task.name]
            cells.append(f"{right} ({median_cell(states)})")
            every, times, exact = [*every, *results], [*times, *seconds], exact + right
        counts = (
            median_cell([getattr(r, key) for r in every]) for key in ("examples", "generations")
        )
        rows.append(
            [method, *cells, exact, *counts, f"{median(times):.2f} s", f"{max(times):.1f} s"]
        )
    header = ["Method", *MEMBERSHIP, "Exact of 70", "Examples", "Generations", "Time", "Slowest"]
    print_table(header, rows)
    peak = max(
        rulescope("grammar", "learn", tasks[-1].path, "--method", m).megabytes
        for m in ("sat", "ga")
    )
    print(f"As a whole process on L7, `sat` and `ga` take at most {peak:.0f} MB.\n")


def recognition(task):
    """Print the time that a learned machine and Lark's parsers take on growing strings."""
    machine, rows = rs.learn_grammar(task.path).machine, []
    parsers = [lark.Lark(task.path.read_text(), parser=kind) for kind in ("lalr", "earley")]
    for length in (10, 100, 1_000, 10_000, 100_000):
        text = "0" * (length // 2) + "1" * (length // 2)
        assert machine.accepts(text)
        works = [machine.accepts, *(parser.parse for parser in parsers)]
        repeats = range(3 if length < 100_000 else 1)
        times = (min(timed(work, text)[1] for _ in repeats) for work in works)
        rows.append([f"{length:,}", *(f"{1000 * seconds:,.2f} ms" for seconds in times)])
    print_table(["Symbols of L2", "Machine", "Lark, LALR", "Lark, Earley"], rows)


def main():
    warnings.simplefilter("ignore", rs.RulescopeWarning)  # some languages have few short strings
    print_machine()
    tasks = [Language(name) for name in MEMBERSHIP]
    learning(tasks)
    recognition(tasks[1])


if __name__ == "__main__":
    main()
