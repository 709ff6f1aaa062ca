"""Learns seven small languages with three seeds each, beside three other learners.

A run is exact if it is right on every string of up to 8 symbols and on 600 of up to 300, as
labelled by the plain programs below. `sat` and `ga` have a teacher. The others get one sample of up
to 34 positive and 52 negative strings.
"""

import re
import warnings
from collections import Counter
from functools import partial
from itertools import accumulate, product

import aalpy
import lark
from baselines.drnn import DRNN
from baselines.productions import Productions
from common import data_folder, print_table, run_parts, timed
from languages import parses

import rulescope as rs

SEEDS = range(3)
# L1 and L5 are from Jung (2012). The others are reconstructions that fit its alphabets and sizes.
GRAMMARS = {
    "L1": 'start: pair*\npair: "0" pair* "1"',
    "L2": 'start: "0" start? "1"',
    "L3": 'start: "0" (start "1")*',
    "L4": 'start: "1" "0" start?',
    "L5": """
start: even ("1" | mixed same* "0")
even: (same | mixed same* mixed)*
same: "0" "0" | "1" "1"
mixed: "0" "1" | "1" "0"
""",
    "L6": 'start: "a" (start | core) "c"\ncore: "a" core? "b"',
    "L7": 'start: up "c" down\nup: "a" up? "b"\ndown: "b" down? "a"',
}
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
    """Holds a language and its test strings. Each learner returns a test of strings."""

    def __init__(self, name):
        self.name, self.grammar = name, GRAMMARS[name]
        self.symbols = "abc" if name in ("L6", "L7") else "01"
        short = ["".join(word) for n in range(9) for word in product(self.symbols, repeat=n)]
        long = rs.sample_grammar(
            self.grammar, positives=140, negatives=460, max_length=300, seed=99
        )
        assert rs.accepts(self.grammar, *short) == list(map(MEMBERSHIP[name], short)), name
        self.test_strings = {text: MEMBERSHIP[name](text) for text in [*short, *long.labels]}

    def sample(self, seed):
        """Return a labelled sample of the size that Jung (2012) used."""
        drawn = rs.sample_grammar(
            self.grammar, positives=34, negatives=52, max_length=14, seed=seed
        )
        return drawn.labels

    def ours(self, method, seed):
        return rs.learn_grammar(self.grammar, method=method, seed=seed).machine.accepts

    def baseline(self, kind, seed):
        def numbered(text):
            return tuple(map(self.symbols.index, text))

        examples = {numbered(text): label for text, label in self.sample(seed).items()}
        found = kind(examples, len(self.symbols), seed)
        return lambda text: found.accepts(numbered(text))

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

        return accepts

    def is_exact(self, accepts):
        return all(accepts(text) == label for text, label in self.test_strings.items())


METHODS = {
    "`sat`": lambda task, seed: task.ours("sat", seed),
    "`ga`": lambda task, seed: task.ours("ga", seed),
    "`paper`": lambda task, seed: task.ours("paper", seed),
    "DRNN": lambda task, seed: task.baseline(DRNN, seed),
    "GA over productions": lambda task, seed: task.baseline(Productions, seed),
    "AALpy": Language.aalpy,
}


def learning():
    """Print each method's exact runs."""
    tasks, rows = [Language(name) for name in GRAMMARS], []
    for method, learn in METHODS.items():
        exact = [sum(task.is_exact(learn(task, seed)) for seed in SEEDS) for task in tasks]
        rows.append([method, *exact, sum(exact)])
    print_table(["Method", *GRAMMARS, f"Exact of {len(tasks) * len(SEEDS)}"], rows)


def public():
    """Label samples of the grammars in Lark's repository, each from its first or its start rule."""
    outcomes, seconds = Counter(), Counter()
    for path in sorted(data_folder("lark").rglob("*.lark")):
        rules = re.findall(r"^[?!]?([a-z]\w*)\s*:", path.read_text(), re.M)
        if (
            start := next((r for r in ("start", "eval_input", *rules) if r in rules), None)
        ) is None:
            outcomes["only terminals or templates"] += 1
            continue
        sample = rs.sample_grammar(path, start=start, max_length=60).labels
        ours, taken = timed(rs.accepts, path, *sample, start=start)
        seconds["`accepts`"] += taken
        parser, taken = timed(lark.Lark.open, str(path), start=start)
        theirs, more = timed(list, map(partial(parses, parser), sample))
        seconds["Lark"] += taken + more
        outcomes["labelled as by Lark" if ours == theirs else "labelled otherwise"] += 1
    print_table(["Outcome", "Grammars"], map(list, outcomes.most_common()))
    print_table(list(seconds), [[f"{each:.1f} s" for each in seconds.values()]])


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RulescopeWarning)  # some languages have few short strings
    run_parts(learning, public)
