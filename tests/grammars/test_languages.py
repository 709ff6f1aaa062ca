import re
from collections import Counter
from itertools import islice
from random import Random

import pytest
from machines import by_lark, productions, random_grammar, random_machine, strings

import rulescope as rs
from rulescope.core.effort import Effort
from rulescope.grammars import compare
from rulescope.grammars.derivations import have_same_derivations
from rulescope.grammars.determinize import automaton_of, determinizers
from rulescope.grammars.machine import Machine
from rulescope.grammars.recognizer import Recognizer

SHORT = strings("ab", 6)
BRACKETS = 'start: ("0" start "1")*'
RENAMED = 'start: pair*\npair: "0" start "1"'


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


def test_regular_languages_are_decided():
    assert rs.compare_grammars('start: ("a" "b")* "a"', 'start: "a" | start "ba"')
    far = rs.compare_grammars('start: "a"*', 'start: "a"~0..90 | "a"~92 "a"*')
    assert (far.status, far.counterexample) == ("refuted", "a" * 91)


PALINDROMES = 'start: "a" start "a" | "b" start "b" | "c"+'
SHARED = """start: "(" p ")" start | "(" q "]" q | "a"
p: "b" start | "(" p ")" p
q: "[" p ")" q |
"""
SUMS = 'start: term | start "+" term\nterm: factor | term "*" factor\nfactor: "x" | "(" start ")"'


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (BRACKETS, 'start: "0" start "1" start |', "proved"),
        (BRACKETS, 'start: start start | "0" start "1" |', "proved"),
        (BRACKETS, 'start: ("0" rest)*\nrest: "1" | "0" rest rest', "proved"),
        (SUMS, 'start: start ("+" | "*") start | "x" | "(" start ")"', "proved"),
        (SUMS, SUMS + ' | "(" ")"', "refuted"),
        ('start: ("(" | "[") start ")" |', 'start: ["(" start ")" | "[" start ")"]', "proved"),
        (BRACKETS, BRACKETS + ' | "0"~60 "2" "1"~60', "refuted"),
        (SHARED, SHARED.replace('"[" p ")" q |', '"[" p ")" ("[" p ")" q)? |'), "proved"),
        (PALINDROMES, PALINDROMES, "proved"),
        (PALINDROMES, 'start: p\np: m | "b" p "b" | "a" q\nq: p "a"\nm: "c"+', "proved"),
        (PALINDROMES, PALINDROMES + ' | "a"~90 "c"~2..3 "b"~90', "unknown"),
    ],
)
def test_context_free_languages(first, second, status):
    assert rs.compare_grammars(first, second, max_length=8).status == status
    assert rs.compare_grammars(second, first, max_length=8).status == status


def nested_grammar(rng):
    def body(depth):
        items = [
            rng.choice(['"a"', '"a"?', "start", "p"])
            if rng.random() < 0.5 or not depth
            else rng.choice(['"(" {} ")"', '"[" {} "]"', '"(" {} "]"']).format(body(depth - 1))
            for _ in range(rng.randrange(3))
        ]
        return " ".join(items)

    return [body(2) for _ in range(5)]


@pytest.mark.filterwarnings("ignore:found only")
def test_proofs_about_nested_words_agree_with_the_plain_search():
    seen = Counter()
    for seed in range(120):
        rng = Random(seed)
        bodies = nested_grammar(rng)
        texts = [
            'start: {} | {} | "(" "a" ")" | "[" "]"\np: {} | {}\n'.format(*each)
            for each in (bodies, [*bodies[:3], f"{bodies[3]} | {bodies[4]}"])
        ]
        grammars = list(map(productions, texts))
        plain = compare._search_pairs(*map(Recognizer, grammars), Effort(), 9, 20_000)
        if have_same_derivations(*grammars, Effort()):
            assert plain.difference is None
        for determinizer in islice(determinizers(grammars), 1):
            word = next((w for w, (a, b) in determinizer.explore(Effort()) if a != b), None)
            seen[word is None] += 1
            assert word == plain.difference or (
                plain.difference is None and len(word) > plain.checked_to
            )
            machine = Machine(
                grammars[0].alphabet, automaton_of(grammars[0], Effort()).to_network()
            )
            sample = rs.sample_grammar(texts[0], positives=2, negatives=30, max_length=9).labels
            assert rs.accepts(machine, *sample) == list(sample.values())
    assert min(seen[True], seen[False]) > 15


@pytest.mark.parametrize(
    ("grammar", "characters"),
    [
        ('start: "a" "b"', "ab "),
        ('start: "a" "b"\n%ignore " "', "ab \t"),
        ('start: "a" "b"\n%import common.WS\n%ignore WS | "#"', "ab#\t"),
        ('start: "a" "b"\nWS: "-"\n%ignore WS', "ab- "),
        ('start: "a b" "a"\n%ignore " "', "ab "),
        ('start: PAIR "b"\nPAIR: "a" ("a" | "b")\n%ignore " "', "ab "),
        ('start: /a[ab]/ "b"\n%ignore /\\s+/', "ab \n"),
        ('start: ("a" | "ab" | "b" "b") "b"\n%ignore " "', "ab "),
        ('start: "a"+\n%ignore "  "', "a "),
    ],
)
@pytest.mark.filterwarnings("ignore:some tokens")
def test_ignored_text_is_treated_as_lark_does(grammar, characters):
    texts = strings(characters, 8 - len(characters))
    assert rs.accepts(grammar, *texts) == by_lark(grammar, texts)
    learned = rs.learn_grammar(grammar, stack_symbols=0, method="active")
    assert (
        rs.accepts(learned.grammar, *texts)
        == by_lark(learned.grammar, texts)
        == by_lark(grammar, texts)
    )


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ('start: N N\nN: "1"+', 'start: "1" "1"+', "11"),
        ('start: N N\nN: "1"+\n%ignore " "', 'start: "1" "1"+\n%ignore " "', "11"),
        ('start: N N\nN: "1"+', "start: start", None),
        ('start: N+\nN: "1"+', 'start: "1"+', None),
        ('start: O "="\nO: "<" | "<="', 'start: ("<" | "<=") "="', "<="),
        ('start: "a" "-"\n%ignore /[- ]+/', 'start: "a" "-"\n%ignore /[- ]/', "a -"),
        ("start: /a|ab/", "start: /ab|a/", "ab"),
        ('start: A\nA: "a" | "ab"', "start: /ab|a/", None),
        ('start: A\nA: "a" /b|c/', "start: /a[bc]/", "c"),
        ("start: /(?i)a/", 'start: "a"', "A"),
        ('start: "ß"i', 'start: "ß" | "ẞ" | "SS"', "SS"),
        (r"start: /ab\x3f/", r"start: /ab\?/", "a"),
    ],
)
def test_terminals_match_as_in_lark(first, second, difference):
    verdict = rs.compare_grammars(first, second)
    assert (verdict.status == "proved", verdict.counterexample) == (not difference, difference)
    texts = [difference] if difference else strings("1ab", 2)
    assert (by_lark(first, texts) != by_lark(second, texts)) == bool(difference)


def test_a_proof_says_what_it_leaves_out():
    with pytest.warns(match="some tokens"):
        learned = rs.learn_grammar('start: "a" "b" "a" | "ab"\n%ignore " "')
    assert not learned.machine.accepts("aba")
    assert learned.verdict.claim.endswith("sequences of tokens")


def test_spaces_count_in_a_comparison():
    plain, spaced = 'start: "a" "b"', 'start: "a" "b"\n%ignore " "'
    assert rs.compare_grammars(plain, spaced).counterexample == " ab"
    assert rs.compare_grammars(spaced, 'start: "ab"\n%ignore " "').counterexample == "a b"
    either = 'start: "a" "b" | "ab"\n%ignore " "'
    assert rs.compare_grammars(spaced, either).claim.endswith("the same strings")
    assert rs.compare_grammars(spaced, either)


def test_tokens_survive_the_round_trip(tmp_path):
    grammar, path = 'start: "num" (("<" | "<=") "num")*\n%ignore " "', tmp_path / "s.csv"
    sample = rs.sample_grammar(grammar, output=path).labels
    assert "num <= num" in sample
    assert rs.accepts(grammar, *sample) == list(sample.values())
    learned = rs.learn_grammar(path, machine=tmp_path / "m.npz").grammar
    assert (
        by_lark(learned, sample) == rs.accepts(tmp_path / "m.npz", *sample) == list(sample.values())
    )
    verdict = rs.compare_grammars(learned, grammar)
    assert (verdict.status, verdict.claim.endswith("the same strings")) == ("proved", True)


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
        ("start: x\nx: /(a+)b\\1/", "line 2, column 4: /(a+)b\\1/ cannot be used: it refers back"),
        ("start: /(a)?(?(1)b|c)/", "it refers back to a group"),
        ("start: /(?>(a?)*)b/", "an atomic group cannot repeat"),
        ("start: /a(/", "the regular expression cannot be read"),
        ("start: /a{999999}/", "passes the limit"),
        (
            "start: A9\nA0: /a/\n" + "".join(f"A{n + 1}: {f'A{n} ' * 9}\n" for n in range(9)),
            "limit",
        ),
        ('start: t{"a"}\nt{x}: x | t{t{x}}', "passes the limit"),
        ("start: _INDENT\n%declare _INDENT", "line 1, column 8: _INDENT has no pattern"),
        ("start: X\n%import other.X", "line 2, column 9: there is no other.lark to import"),
        ("start: X\n%import common.X", "line 1, column 8: X is not defined"),
        ('start: A\nA: "a" A | "b"', "line 2, column 1: Lark refuses the grammar: Recursion"),
        ('top: "a"', "no rule named start; choose one with --start: 'top'"),
        ('start: "a" start', "the language is empty"),
        ('start: "a"~999999', "passes the limit"),
        ("start: " + "(" * 300 + '"a"' + ")?" * 300, "passes the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_grammar_is_named(grammar, message):
    with pytest.raises(rs.GrammarError, match=re.escape(message)):
        rs.sample_grammar(grammar)


def test_a_proof_that_runs_out_of_time_is_no_proof():
    grammars = [productions(BRACKETS), productions('start: "0" start "1" start |')]
    assert have_same_derivations(grammars[0], renamed := productions(RENAMED), Effort())
    assert not have_same_derivations(grammars[0], renamed, Effort(time_limit=1e-9))
    for effort, is_complete in ((Effort(), True), (Effort(time_limit=1e-9), False)):
        determinizer = next(determinizers(grammars))
        list(determinizer.explore(effort))
        assert determinizer.is_complete == is_complete
