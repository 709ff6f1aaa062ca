import re
from collections import Counter

import pytest
from machines import by_lark, random_grammar, random_machine, strings

import rulescope as rs

SHORT = strings("ab", 6)
BRACKETS = 'start: ("0" start "1")*'


@pytest.mark.parametrize("seed", range(24))
def test_a_machine_its_network_and_its_grammar_accept_the_same(seed):
    machine = random_machine(seed)
    expected = [machine.network.forward(machine.alphabet.word(text)) for text in SHORT]
    assert rs.accepts(machine, *SHORT) == expected
    assert by_lark(machine.grammar, SHORT) == expected
    assert rs.accepts(machine.grammar, *SHORT) == expected
    assert [machine.network.trimmed().forward(machine.alphabet.word(t)) for t in SHORT] == expected


@pytest.mark.parametrize("seed", range(20))
def test_the_recognizer_and_the_comparison_agree_with_lark(seed):
    grammars, texts = [random_grammar(seed), random_grammar(seed + 1)], strings("ab", 4)
    first, second = (by_lark(grammar, texts) for grammar in grammars)
    assert rs.accepts(grammars[0], *texts) == first
    differing = [text for text, a, b in zip(texts, first, second, strict=True) if a != b]
    if differing:
        assert rs.compare_grammars(*grammars).counterexample == differing[0]


def test_regular_languages_are_decided_and_others_are_not():
    assert rs.compare_grammars('start: ("a" "b")* "a"', 'start: "a" | start "ba"')
    far = rs.compare_grammars('start: "a"*', 'start: "a"~0..90 | "a"~92 "a"*')
    assert (far.status, far.counterexample) == ("refuted", "a" * 91)
    same = rs.compare_grammars(BRACKETS, 'start: "0" start "1" start |', max_length=12)
    assert (same.status, same.checked_to_length) == ("unknown", 12)


def test_classes_ranges_and_terminals_expand():
    grammar = '%import common.DIGIT\nstart: NAME ["=" DIGIT~1..2]\nNAME: /[a-b]{1,2}/ | "x".."y"'
    texts = strings("abx=1", 4)
    pattern = re.compile(r"([ab]{1,2}|[xy])(=\d{1,2})?")
    assert rs.accepts(grammar, *texts) == [bool(pattern.fullmatch(text)) for text in texts]


def test_samples_are_seeded_even_by_length_and_rightly_labelled():
    sample = rs.sample_grammar(BRACKETS, positives=30, max_length=16, seed=3).labels
    assert sample == rs.sample_grammar(BRACKETS, positives=30, max_length=16, seed=3).labels
    assert sample != rs.sample_grammar(BRACKETS, positives=30, max_length=16).labels
    assert list(sample.values()) == by_lark(BRACKETS, sample)
    lengths = Counter(len(text) for text, label in sample.items() if label)
    assert {lengths[n] for n in range(8, 17, 2)} <= {4, 5}
    assert len(sample) == 80


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ('start: "a"\n  | ("b"', "line 2"),
        ('start: "a"\nrest: strat', "line 2, column 7: strat is not defined; did you mean 'start'"),
        ("start: x\nx: /a+/", "line 2, column 4: /a+/ is unbounded"),
        ('top: "a"', "rule named start"),
        ('start: "a" start', "the language is empty"),
        ('start: "a"~999999', "passes the limit"),
        ("start: " + "(" * 300 + '"a"' + ")?" * 300, "passes the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_grammar_is_named(grammar, message):
    with pytest.raises(rs.GrammarError, match=re.escape(message)):
        rs.sample_grammar(grammar)
