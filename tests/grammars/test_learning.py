import re
from itertools import groupby
from random import Random

import pytest
from baselines.drnn import DRNN
from baselines.productions import Productions
from machines import by_lark, random_machine, strings

import rulescope as rs

L1 = 'start: ("0" start "1")*'
L2 = 'start: "0" start "1" | "0" "1"'
TOMITA = {  # with the live states of each least automaton
    1: (lambda s: "0" not in s, 1),
    2: (lambda s: s == "10" * (len(s) // 2), 2),
    3: (lambda s: "10" not in odd_runs(s), 4),
    4: (lambda s: "000" not in s, 3),
    5: (lambda s: s.count("0") % 2 == s.count("1") % 2 == 0, 4),
    6: (lambda s: (s.count("0") - s.count("1")) % 3 == 0, 3),
    7: (lambda s: bool(re.fullmatch("0*1*0*1*", s)), 4),
}


def odd_runs(text):
    return "".join(symbol for symbol, run in groupby(text) if len(list(run)) % 2)


def l5(text):
    return text.count("0") % 2 == 0 and text.count("1") % 2 == 1


def by_forward_pass(machine, texts):
    return [machine.network.forward(machine.alphabet.word(text)) for text in texts]


@pytest.mark.parametrize("method", ["sat", "ga"])
def test_both_of_ours_learn_l2_as_one_rule(method):
    learned, texts = rs.learn_grammar(L2, method=method), strings("01", 8)
    assert by_forward_pass(learned.machine, texts) == by_lark(L2, texts)
    assert by_lark(str(learned), texts) == by_lark(L2, texts)
    assert (learned.states, learned.minimal) == (3, method == "sat")
    assert learned.grammar.count(":") <= 2
    assert (learned.verdict.status, learned.checked_to_length) == ("proved", 64)


def test_the_papers_algorithm_fits_its_sample():
    sample = {text: "0" not in text for text in strings("01", 4)}
    learned = rs.learn_grammar(sample, method="paper")
    assert by_forward_pass(learned.machine, sample) == list(sample.values())
    assert (learned.fits, learned.minimal, len(learned.history) <= 600) == (True, False, True)


@pytest.mark.parametrize("seed", range(12))
def test_planted_machines_are_recovered(seed):
    planted, texts = random_machine(seed, working=2), strings("ab", 10)
    shape = planted.network.shape
    learned = rs.learn_grammar(planted, stack_symbols=shape.stack_symbols, test_top=shape.tests_top)
    assert rs.accepts(learned.machine, *texts) == rs.accepts(planted, *texts)
    assert (learned.states <= planted.states, learned.minimal) == (True, True)


@pytest.mark.parametrize("number", TOMITA)
def test_tomitas_languages_come_out_as_least_automata(number):
    language, live = TOMITA[number]
    learned, texts = rs.learn_grammar(language, alphabet="01", stack_symbols=0), strings("01", 11)
    assert rs.accepts(learned.machine, *texts) == list(map(language, texts))
    assert (learned.states, learned.minimal) == (live + 1, True)
    assert learned.verdict.status == "unknown"  # a black box can only be sampled


@pytest.mark.parametrize(
    ("grammar", "is_widened"),
    [
        ('start: ("a" start "b" | "b" start "a")*', True),
        ('start: "a" start "bb" | "abb"', False),
    ],
    ids=["as many a as b", "a^n b^2n"],
)
def test_harder_languages_are_learned(grammar, is_widened):
    learned = rs.learn_grammar(grammar)
    exam = rs.sample_grammar(grammar, positives=25, negatives=200, max_length=90, seed=1).labels
    assert rs.accepts(learned.machine, *exam) == list(exam.values())
    assert (learned.widened, "widened" in str(learned)) == (is_widened, is_widened)


@pytest.mark.parametrize(("name", "method"), [("L1", "sat"), ("L1", "ga"), ("L5", "sat")])
def test_wrong_labels_leave_the_machine_unchanged(name, method):
    clean = {text: l5(text) for text in strings("01", 8)}
    if name == "L1":
        clean = rs.sample_grammar(L1, positives=200, negatives=200).labels
    flipped = set(Random(0).sample(sorted(clean), len(clean) // 20))
    noisy = {text: label != (text in flipped) for text, label in clean.items()}
    learned, expected = rs.learn_grammar(noisy, noise=0.05, method=method), rs.learn_grammar(clean)
    texts = strings("01", 12)
    assert rs.accepts(learned.machine, *texts) == rs.accepts(expected.machine, *texts)
    assert (learned.states, set(learned.overruled)) == (expected.states, flipped)
    assert (learned.minimal, learned.verdict.status) == (False, "unknown")


def test_a_fit_to_a_sample_is_never_called_exact():
    learned = rs.learn_grammar({"01": True, "0011": True, "0": False, "10": False})
    assert (learned.verdict.status, learned.checked_to_length) == ("unknown", None)
    assert "fixed sample" in str(learned)


@pytest.mark.parametrize("method", ["sat", "ga"])
def test_palindromes_end_with_a_string_that_the_best_machine_gets_wrong(method):
    grammar = 'start: "a" start "a" | "b" start "b" |'
    learned = rs.learn_grammar(grammar, method=method, time_limit=1)
    text = learned.verdict.counterexample
    assert (learned.stop_reason, learned.fits, learned.minimal) == ("time limit", False, False)
    assert [learned.machine.accepts(text)] != by_lark(grammar, [text])


@pytest.mark.parametrize("baseline", [DRNN, Productions])
def test_each_baseline_fits_a_sample_of_l2(baseline):
    sample = rs.sample_grammar(L2, positives=5, negatives=30, max_length=10).labels
    examples = {tuple(map(int, text)): label for text, label in sample.items()}
    assert list(map(baseline(examples, 2, seed=0).accepts, examples)) == list(sample.values())
