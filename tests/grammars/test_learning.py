import re
from itertools import count, groupby
from random import Random
from statistics import fmean

import pytest
from baselines.drnn import DRNN
from baselines.productions import Productions
from languages import TOKEN_GRAMMARS, Automaton
from machines import by_lark, productions, random_machine, strings

import rulescope as rs
from rulescope.grammars.learners.active import ActiveLearner
from rulescope.grammars.learners.querying import Querying
from rulescope.grammars.recognizer import Recognizer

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


@pytest.mark.parametrize("name", TOKEN_GRAMMARS)
@pytest.mark.parametrize("method", ["auto", "active"])
def test_languages_of_tokens_are_learned_and_proved(name, method, tmp_path):
    grammar, path = TOKEN_GRAMMARS[name], tmp_path / "machine.npz"
    learned = rs.learn_grammar(grammar, method=method, machine=path)
    exam = rs.sample_grammar(grammar, positives=15, negatives=25, max_length=14).labels
    assert by_lark(learned.grammar, exam) == rs.accepts(path, *exam) == by_lark(grammar, exam)
    assert learned.verdict
    assert rs.compare_grammars(learned.grammar, grammar)


def test_a_large_automaton_is_learned_from_a_function(tmp_path):
    planted = Automaton.complete(150, 8, seed=1)
    learned = rs.learn_grammar(planted, alphabet=planted.symbols, machine=tmp_path / "m.npz")
    assert (learned.method, learned.states, learned.verdict.status) == ("active", 151, "unknown")
    assert rs.compare_grammars(tmp_path / "m.npz", planted.as_grammar())


def test_a_keyword_needs_a_known_string():
    def accepts(text):
        return bool(re.fullmatch("0x[0-9a-f]+|continue", text))

    symbols = sorted(set("0123456789abcdefxcontinue"))
    learned = rs.learn_grammar(accepts, alphabet=symbols, known=["continue", "0x1f"])
    assert rs.compare_grammars(
        learned.machine, 'start: "0x" /[0-9a-f]/+ | "c" "o" "n" "t" "i" "n" "u" "e"'
    )
    assert learned.grammar.count('"7"') == 1
    with pytest.raises(rs.DataError, match='rejects "cone", and --known says otherwise'):
        rs.learn_grammar(accepts, alphabet=symbols, known=["cone"])


def test_brackets_are_found_from_a_function():
    grammar = productions(TOKEN_GRAMMARS["JSON"])
    recognizer = Recognizer(grammar)
    learned = rs.learn_grammar(
        lambda text: recognizer.accepts_text(text),
        alphabet=grammar.alphabet.symbols,
        known=["{ STRING : [ { STRING : null , STRING : { } } , true ] }"],
    )
    assert rs.compare_grammars(learned.machine, TOKEN_GRAMMARS["JSON"])


def merged_accuracy(seed, noise, labels):
    planted, rng = Automaton.sparse(12, 8, seed), Random(0)
    traces = [(text, label != (rng.random() < noise)) for text, label in planted.traces(2_500, 0)]
    sample = [each for each in traces if each[1] in labels]
    learned = rs.learn_grammar(sample, noise=noise, method="merge")
    assert learned.states <= 14
    texts, expected = zip(*planted.traces(1_000, 1), strict=True)
    return fmean(a == b for a, b in zip(rs.accepts(learned.machine, *texts), expected, strict=True))


@pytest.mark.parametrize(
    ("noise", "labels", "least"), [(0, (0, 1), 0.999), (0.03, (0, 1), 0.99), (0, (1,), 0.98)]
)
def test_states_are_merged_to_near_the_planted_automaton(noise, labels, least):
    assert fmean(merged_accuracy(seed, noise, labels) for seed in (3, 4, 5)) >= least


@pytest.mark.parametrize("seed", range(6))
def test_a_merged_machine_fits_any_sample(seed):
    rng = Random(seed)
    sample = {text: rng.random() < 0.4 for text in rng.sample(strings("abc", 6), 150)}
    assert rs.accepts(rs.learn_grammar(sample, method="merge").machine, *sample) == [
        *sample.values()
    ]


@pytest.mark.parametrize("layout", ["batch first", "time first", "each step", "tuple", "lengths"])
def test_a_module_gives_its_language_and_its_first_bug(layout):
    torch = pytest.importorskip("torch")

    class Counter(torch.nn.Module):
        """Tests for balanced brackets, but cannot count past a depth of 7."""

        def __init__(self):
            super().__init__()
            self.steps = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0], [1], [-1]]))

        def forward(self, tokens):
            depth, lowest, logits = 0, torch.zeros(1), []
            for step in self.steps(tokens)[..., 0].unbind(0 if layout == "time first" else 1):
                depth = (depth + step).clamp(max=7)
                lowest = torch.minimum(lowest, depth)
                logits.append(0.5 - depth.abs() + lowest)
            result = torch.stack(logits, 1) if layout == "each step" else logits[-1]
            return (result, depth) if layout == "tuple" else result

    class WithLengths(Counter):
        def forward(self, tokens, lengths):
            return super().forward(tokens[:, : lengths.max()])

    module = WithLengths() if layout == "lengths" else Counter()
    learned = rs.learn_grammar(module, alphabet={"(": 1, ")": 2}, scores="logit")
    assert learned.grammar == 'start: ("(" start ")")*\n'
    assert learned.agreement.departures[0] == ("(" * 8 + ")" * 7, 15, True)
    assert [row.agreeing for row in learned.agreement.by_length[:14]] == [
        2**n for n in range(1, 15)
    ]
    assert (learned.verdict.status, learned.checked_to_length) == ("refuted", 14)


def test_a_module_without_a_last_layer_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(rs.ModelError, match="give it a last layer"):
        rs.learn_grammar(torch.nn.GRU(2, 8), alphabet="ab")


def test_a_repeated_string_is_set_aside_once():
    traces = Automaton.sparse(12, 8, seed=3).traces(2_500, 0)
    (note,) = rs.learn_grammar(traces * 2, method="merge").notes
    assert note.startswith(f"With {-(-len(set(traces)) // 5):,} strings set aside")


def test_a_converted_grammar_is_called_minimal_only_without_a_stack():
    word = " ".join(f'"{letter}"' for letter in "keyword")
    flat, nested = map(rs.learn_grammar, [f"start: {word}", f'start: "(" start ")" | {word}'])
    assert (flat.method, flat.minimal) == ("convert", True)
    assert (nested.method, nested.minimal) == ("convert", False)


@pytest.mark.parametrize("moment", range(20, 50))
def test_a_learner_that_is_stopped_half_way_gives_its_last_whole_machine(moment, monkeypatch):
    label, automaton, calls = Querying.label, ActiveLearner.automaton, count()

    def stopped(querying, words):
        if next(calls) == moment:
            raise KeyboardInterrupt
        return label(querying, words)

    def whole(learner):
        found = automaton(learner)
        assert len(found.moves) == 2 * len(learner.access)
        return found

    monkeypatch.setattr(Querying, "label", stopped)
    monkeypatch.setattr(ActiveLearner, "automaton", whole)
    learned = rs.learn_grammar(lambda text: text[-7:-6] == "a", alphabet="ab", method="active")
    assert (learned.stop_reason, learned.fits) == ("interrupted", False)
