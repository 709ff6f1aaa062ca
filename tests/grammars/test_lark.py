"""Grammars as people write them: regular expressions, imports, templates and Unicode."""

import re
from contextlib import suppress
from importlib.resources import files
from itertools import product
from pathlib import Path
from random import Random

import lark
import pytest
from machines import by_lark, strings

import rulescope as rs
from rulescope.grammars.characters import as_pattern, matched_by, partition, union
from rulescope.grammars.matching import Matcher
from rulescope.grammars.opening import Language
from rulescope.grammars.recognizer import Recognizer
from rulescope.grammars.regexes import Regexes
from rulescope.logic.spelling import quote

JSON = (Path(__file__).parents[2] / "examples" / "json.lark").read_text()
WITH_TEMPLATES = r"""
start: item
item: "{" "}" | "{" list{member} "}" | "[" "]" | "[" list{item} "]" | STR | NUM | /true|false|null/
member: STR ":" item
list{x}: x | list{x} "," x
STR: /"([^"\\\n]|\\.)*"/
NUM.2: /[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
%ignore /[ \t\f\r\n]/
"""
BY_CHARACTERS = r"""
start: ws value ws
value: "false" | "null" | "true" | object | array | number | string
object: "{" ws (member (ws "," ws member)* ws)? "}"
member: string ws ":" ws value
array: "[" ws (value (ws "," ws value)* ws)? "]"
number: ("+" | "-")? (digit+ ("." digit*)? | "." digit+) (("e" | "E") ("+" | "-")? digit+)?
digit: "0".."9"
string: "\"" (/[^"\\\n]/ | "\\" /./)* "\""
ws: (" " | "\t" | "\n" | "\r" | "\f")*
"""
COMMON = re.findall(
    r"^([A-Z_]+) ?:", (files("lark") / "grammars" / "common.lark").read_text(), re.M
)


def by_productions(grammar, texts):
    return list(map(Recognizer(Language(grammar, None, None).productions).accepts_text, texts))


def random_pattern(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(["a", "b", "a", "b", " ", "[ab]", "[^a]", ".", r"\w", r"\s"])
    one, other = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    repeat = rng.choice(["*", "+", "?", "{0,2}", "{2,}"]) + rng.choice(["", "", "?", "+"])
    forms = [
        *[one + other] * 3,
        *[f"(?:{one}){repeat}"] * 3,
        *[f"(?:{one}|{other})", rng.choice([f"(?:|{one})", f"(?:{one}|)", f"(?>{one})"])],
        f"(?{rng.choice('=!')}{one})",
        f"(?<{rng.choice('=!')}{rng.choice(['a', 'ab', '[ab]', ' ', 'a|b'])})",
        rng.choice([r"\b", r"\B", "^", "$"]),
    ]
    return rng.choice(forms)


def test_written_out_terminals_end_where_re_ends_them():
    texts, tried = strings("ab ", 4), 0
    for seed in range(250):
        rng = Random(seed)
        a, b, c = (random_pattern(rng, 3) + random_pattern(rng, 0) for _ in range(3))
        start = rng.choice(["A B", "(A | B)+", 'A start B | "a"', "A /.+/? B?"])
        ignored = rng.choice(["", "", '%ignore " "', "%ignore / +/", f"%ignore /{c}/"])
        grammar = f"start: {start}\nA: /{a}/\nB: /{b}/\n{ignored}"
        try:
            expected = rs.accepts(grammar, *texts)
        except rs.GrammarError as error:
            assert re.search("atomic|possessive", error.cause)  # noqa: PT017
            continue
        assert by_productions(grammar, texts) == expected, grammar
        assert seed % 12 or by_lark(grammar, texts) == expected, grammar
        tried += any(expected)
    assert tried > 120


def test_the_linear_matcher_ends_a_match_where_re_does():
    texts, matches = strings("ab c", 3) + strings("ab", 5), 0
    for seed in range(300):
        pattern, regexes = random_pattern(Random(seed), 4) + "[ab]", Regexes()
        with suppress(rs.GrammarError):
            start, compiled = regexes.add(pattern), re.compile(pattern)
            matcher = Matcher(regexes, partition(regexes.character_sets))
            for text, at in product(texts, [0, 1]):
                found = compiled.match(text := "a" * at + text, at)
                assert matcher.end_of_match(start, text, at) == (found and found.end()), pattern
                matches += bool(found)
    assert matches > 10_000


@pytest.mark.parametrize(
    "pattern", [r"(\w+\s?)+;", r"(\w+ ?){1,30};", "(a|aa?)+;", "(?=(a+)+;).+", "(a*)*;"]
)
def test_a_terminal_on_which_re_would_backtrack_for_ever_is_matched(pattern):
    assert rs.accepts(f"start: /{pattern}/", "a" * 3000, "a" * 3000 + ";") == [False, True]


def test_the_time_limit_ends_the_writing_out_of_terminals():
    grammar = "start: /.*a.{16}/"
    verdict = rs.compare_grammars(grammar, 'start: "a"', time_limit=0.01)
    assert (verdict.status, verdict.reason) == ("unknown", "the time limit of 0.01 s was reached")
    with pytest.raises(rs.LimitError, match="time limit"):
        rs.learn_grammar(grammar, time_limit=0.01)


@pytest.mark.filterwarnings("ignore:found only", "ignore:a symbol holds")
@pytest.mark.parametrize("name", [name for name in COMMON if not name.startswith("_")])
def test_every_common_terminal_is_read_as_lark_reads_it(name):
    grammar = f'start: {name} ("," | "\\n") {name}?\n%import common.{name}'
    sample = rs.sample_grammar(grammar, positives=15, negatives=25).labels
    assert any(sample.values())
    assert by_lark(grammar, sample) == by_productions(grammar, sample) == list(sample.values())


@pytest.mark.parametrize(
    "grammar",
    [
        JSON,
        WITH_TEMPLATES,
        (files("lark") / "grammars" / "lark.lark").read_text(),
        'start: "select"i NAME ("," NAME)*\nNAME: /[^\\W\\d]\\w*/\n%ignore /\\s+|--.*/',
        "start: TEXT+\nTEXT: /(['\"]).*?\\1/",
    ],
    ids=["json", "templates", "lark", "keywords", "quotes"],
)
def test_samples_and_their_damaged_copies_are_labelled_as_by_lark(grammar):
    sample = rs.sample_grammar(grammar, positives=25, negatives=50, max_length=30).labels
    assert sum(sample.values()) == 25
    assert max(map(len, sample)) in range(27, 31)
    assert by_lark(grammar, sample) == by_productions(grammar, sample) == list(sample.values())


@pytest.mark.parametrize("other", [WITH_TEMPLATES, BY_CHARACTERS], ids=["tokens", "characters"])
def test_two_grammars_of_json_are_proved_equal(other):
    assert rs.compare_grammars(JSON, other).status == "proved"


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ('"[" list{item} "]"', '"[" list{item} ","? "]"', "[0,]"),
        ('"{" list{member} "}"', '"{" list{member} ","? "}"', '{"":0,}'),
        (r'[^"\\\n]', r'[^"\\\n\]]', '"]"'),
        (r'[^"\\\n]', r'[^"\\\n\u2603]', '"☃"'),
        ("| STR |", '| "[" ~ 30 "x" "]" ~ 30 | STR |', "[" * 30 + "x" + "]" * 30),
    ],
)
def test_a_changed_json_is_refuted_by_the_shortest_string(old, new, difference):
    verdict = rs.compare_grammars(JSON, changed := WITH_TEMPLATES.replace(old, new))
    assert verdict.counterexample == difference
    assert verdict.notes == ("No shorter string tells them apart.",)
    assert by_lark(JSON, [difference]) != by_lark(changed, [difference])


def test_a_bracket_that_nests_on_one_side_only_is_no_difference():
    nested = 'start: "(" start ")" | "x" | "y" "(" ")"'
    quoted = 'start: "(" start ")" | "x" | "y" open close\nopen: "(" | "z"\nclose: ")" | "z"'
    assert rs.compare_grammars(nested + ' | "y" "zz"', quoted).counterexample in ("y(z", "yz)")
    same = nested + ' | "y" ("(" | "z") (")" | "z")'
    assert rs.compare_grammars(same, quoted).status != "refuted"


def test_unicode_counts():
    assert rs.compare_grammars(r"start: /\d/", "start: /[0-9]/").counterexample == "٠"
    assert rs.compare_grammars(r"start: /(?a)\d/", "start: /[0-9]/").status == "proved"
    assert rs.compare_grammars('start: "k"i', 'start: "k" | "K"').counterexample == "\u212a"


def test_a_machine_for_json_reads_classes_and_survives_saving(tmp_path):
    learned = rs.learn_grammar(JSON, machine=tmp_path / "json.npz")
    assert (learned.verdict.status, len(learned.machine.alphabet) < 30) == ("proved", True)
    texts = [*rs.sample_grammar(JSON, positives=15, negatives=15).labels, '{"ü]☃": [1e5]}']
    expected = by_lark(JSON, texts)
    assert rs.accepts(tmp_path / "json.npz", *texts) == by_lark(str(learned), texts) == expected


def test_a_class_is_written_as_lark_reads_it():
    rng = Random(0)
    parts = [r"\w", r"\s", r"\d", r"\]", r"\\", '"', "'", "/", r"\^", r"\-", "&", "\x00-\x1f", "😀"]
    for _ in range(25):
        pattern = f"[{rng.choice(['', '^'])}{''.join(rng.sample(parts, 3))}]+"
        characters = union([matched_by(re.compile(pattern))])
        (terminal,) = lark.Lark(f"start: {as_pattern(characters)}").terminals
        assert matched_by(re.compile(terminal.pattern.to_regexp() + "+")) == characters
        assert len(as_pattern(characters)) < 60


def test_imports_are_sought_beside_the_file(tmp_path, cli):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "lists.lark").write_text(
        'sep{x, s}: x (s x)*\nword: WORD\nWORD: /[a-z]+/\n%ignore "!"'
    )
    (tmp_path / "top.lark").write_text(
        "%import .parts.lists (sep, word)\n%import common.INT -> N\n%extend word: N\n"
        'row: sep{word, ","}\ntable.2: sep{row, ";"}\n%ignore " "'
    )
    path, texts = tmp_path / "top.lark", ["ab, 1", "ab;c", "ab!", "a b"]
    assert rs.accepts(path, *texts, start="row") == [True, False, False, False]
    assert rs.accepts(path, *texts, start="table") == [True, True, False, False]
    assert rs.compare_grammars(path, path, start="row,table").counterexample == "0;0"
    assert rs.learn_grammar(path, start="table").verdict.status == "proved"
    assert "--start: " in cli("grammar", "accepts", path, "a").err


def test_a_fault_in_an_imported_file_names_that_file(tmp_path):
    (tmp_path / "top.lark").write_text("%import .bad.x\nstart: x")
    (tmp_path / "bad.lark").write_text('x: "a"\ny: ("b"')
    with pytest.raises(rs.GrammarError, match=r"cannot read bad\.lark: .* at line 2"):
        rs.accepts(tmp_path / "top.lark", "a")
    (tmp_path / "bad.lark").write_text("%import .top.start\nx: start")
    with pytest.raises(rs.GrammarError, match="one imports itself"):
        rs.accepts(tmp_path / "top.lark", "a")


def test_hundreds_of_keywords_need_no_more_symbols_than_letters():
    words = [f"{a}{b}{c}" for a in "abcdefg" for b in "aeiouy" for c in "klmnopq"]
    grammar = f'start: ({" | ".join(map(quote, words))})+\n%ignore " "'
    assert rs.accepts(grammar, "aak gyq", "aa k") == [True, False]
    assert (
        rs.compare_grammars(grammar, 'start: /[a-g][aeiouy][k-q]/+\n%ignore " "').status == "proved"
    )


def test_a_terminal_that_may_be_empty_is_read_though_lark_refuses_it():
    assert rs.accepts('start: /a?/ start "b" | "c"', "acbb", "aacb") == [True, False]


def test_a_diagram_joins_the_classes_that_act_alike():
    machine = rs.learn_grammar("start: /a[^;]*;[0-9]/", stack_symbols=0).machine
    assert rs.export(machine, "dot").count("/[^;]/") == 1
