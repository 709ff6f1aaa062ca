"""Spaces between tokens mean what they mean in Lark, in grammars and in machines."""

from itertools import combinations, product
from pathlib import Path

import lark
import pytest

import rulescope as rs
from rulescope.files.labelled import parse_labelled
from rulescope.grammars.examples import examples_in

BODIES = ['"ab" "c"', '("ab" | "c")*', '"a" "b" "c"', '"a" " " "b"', '"ab" start "c" |']
IGNORES = ["", '\n%ignore " "', '\n%ignore " "\n%ignore "\\t"']
GRAMMARS = [f"start: {body}{ignore}" for body in BODIES for ignore in IGNORES]
TEXTS = ["".join(p) for n in range(4) for p in product(["ab", "a", "b", "c", " ", "\t"], repeat=n)]
OVERLAPPING = 'start: "<" "=" | "<=" "<="\n%ignore " "'
SAVED = Path(__file__).parent.parent / "saved"


def by_lark(grammar, texts):
    parser = lark.Lark(grammar)

    def accepts(text):
        try:
            return parser.parse(text) is not None
        except lark.UnexpectedInput:
            return False

    return list(map(accepts, texts))


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_a_grammar_its_sample_and_its_saved_machine_agree_with_lark(grammar, tmp_path, recwarn):
    expected = by_lark(grammar, TEXTS)
    assert rs.accepts(grammar, *TEXTS) == expected
    sample = rs.sample_grammar(grammar, positives=5, negatives=10).labels
    assert by_lark(grammar, sample) == list(sample.values())
    learned = rs.learn_grammar(grammar, method="active", machine=tmp_path / "m.npz")
    assert rs.accepts(tmp_path / "m.npz", *TEXTS) == expected
    assert rs.accepts(learned.grammar, *TEXTS) == expected


def test_no_grammars_that_differ_on_spaces_are_proved_equal():
    for pair in combinations(GRAMMARS[:9], 2):
        verdict = rs.compare_grammars(*pair)
        if verdict.status == "proved":
            assert rs.accepts(pair[0], *TEXTS) == rs.accepts(pair[1], *TEXTS)
        else:
            assert len({by_lark(each, [verdict.counterexample])[0] for each in pair}) == 2


def test_the_shortest_difference_is_counted_in_characters():
    verdict = rs.compare_grammars('start: "abc" | "x" "y" | "z"', 'start: "z"')
    assert (verdict.counterexample, len(verdict.notes)) == ("xy", 1)
    verdict = rs.compare_grammars(
        *(f'start: {s}"z"\n%ignore " "' for s in ('"abc" | "x" "y" | ', ""))
    )
    assert (verdict.counterexample, verdict.notes) == ("abc", ())


def test_a_sample_rejects_no_text_that_has_an_accepted_reading(recwarn):
    sample = rs.sample_grammar(OVERLAPPING).labels
    assert by_lark(OVERLAPPING, sample) == list(sample.values())


def test_a_proof_about_overlapping_tokens_says_so_everywhere(tmp_path):
    with pytest.warns(rs.RulescopeWarning):
        learned = rs.learn_grammar(OVERLAPPING, machine=(path := tmp_path / "m.npz"))
    assert (learned.machine.accepts("<="), by_lark(OVERLAPPING, ["<="])) == (False, [True])
    compared = rs.compare_grammars(path, OVERLAPPING)
    for text in (compared, rs.report(learned), rs.report(path, truth=OVERLAPPING)):
        assert "sequences of tokens" in str(text)
        assert "same strings" not in str(text)
    assert "only the longest" in rs.report(path)


def test_saved_machines_keep_their_spaces():
    texts = "ifx", "if x"
    assert rs.accepts(SAVED / "machine-1-tokens.npz", *texts) == [True, True]
    assert rs.accepts(SAVED / "machine-3.npz", *texts) == [True, False]


@pytest.mark.parametrize("body", ['" " "a"+', '"a"+ " "', '" "* "-" "a"', '" " ("," | " " "a")'])
def test_a_sample_with_spaces_at_the_ends_of_strings_reads_back(body, tmp_path, recwarn):
    grammar, path = f"start: {body}", tmp_path / "sample.csv"
    sample = rs.sample_grammar(grammar, positives=6, negatives=20, max_length=6, output=path).labels
    for source in (path, sample):
        alphabet, read = examples_in(source, None, None, is_noisy=False, all_positive=False)
        assert {alphabet.text(word): label for word, label in read} == sample
    assert rs.learn_grammar(grammar, known=path, method="active").verdict.status == "proved"


@pytest.mark.parametrize(
    "text", ["string,label\n ab ,1\nb, 0\n", '"string","label"\n"ab ",1\n"b",0\n']
)
def test_padding_is_no_symbol(text):
    assert [list(row.symbols) for row in parse_labelled(text)] == [["a", "b"], ["b"]]
