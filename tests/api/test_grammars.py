import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from machines import by_lark, strings

import rulescope as rs

L2 = 'start: "0" start "1" | "0" "1"'
TEXTS = strings("01", 6)
ROWS = list(zip(TEXTS, map(int, by_lark(L2, TEXTS)), strict=True))


def test_the_commands_from_a_grammar_to_its_pictures(cli):
    Path("l2.lark").write_text(L2)
    assert cli("grammar", "sample", "l2.lark", "--positives", 9, "-o", "s.csv").code == 0
    files = "-o", "back.lark", "--machine", "m.npz", "--plot", "p.svg"
    learned = json.loads(cli("grammar", "learn", "s.csv", *files, "--json").out)
    assert learned.items() >= {"states": 3, "minimal": True, "checked_to_length": None}.items()
    assert by_lark(Path("back.lark").read_text(), TEXTS) == by_lark(L2, TEXTS)
    said = cli("grammar", "accepts", "m.npz", "0011", "001", "", "2").out.split()[::2]
    assert said == ["accepted", "rejected", "rejected", "rejected"]
    assert cli("grammar", "compare", "m.npz", "l2.lark").code == 0
    parted = cli("grammar", "compare", "m.npz", 'start: "0"+ "1"+', "--json")
    assert (parted.code, json.loads(parted.out)["counterexample"]) == (1, "001")
    assert "fitness" in "".join(ElementTree.parse("p.svg").getroot().itertext())
    for option in ([], ["--subnets"]):
        assert "pop x" in cli("export", "m.npz", "--to", "dot", *option).out
        assert cli("export", "m.npz", "-o", "m.svg", *option).code == 0
        assert "push x" in "".join(ElementTree.parse("m.svg").getroot().itertext())


def test_text_stays_text_in_a_diagram():
    rules = rs.parse_rules(r'if `<b>&amp;\\N"` > 1 then "</svg>" else "no"')
    shown = list(ElementTree.fromstring(rs.export(rules, "svg")).itertext())
    assert {r'`<b>&amp;\\N"` > 1', "</svg>"} <= set(shown)


def test_every_form_of_a_sample_gives_one_machine(tmp_path):
    words = {0: "Rejected", 1: "accepted"}
    forms = [
        "".join(f"{text},{label}\n" for text, label in ROWS),
        "My strings\n\nLabel;String\n" + "".join(f"{words[n]};{text}\r\n\n" for text, n in ROWS),
        ",w,ok\n" + "".join(f"{at},{text},{n == 1}\n" for at, (text, n) in enumerate(ROWS)),
        "".join(f"{' '.join(text)}\t{label}\n" for text, label in ROWS),
        f"{len(ROWS)} 2\n" + "".join(f"{n} {len(t)} {' '.join(t)}\n" for t, n in ROWS),
    ]
    frame = pd.DataFrame(ROWS, columns=["string", "label"])
    frame.to_excel(tmp_path / "s.xlsx", index=False)
    frame.to_parquet(tmp_path / "s.parquet")
    for at, form in enumerate(forms):
        (tmp_path / f"{at}.txt").write_text(form, "utf-16" if at == 1 else "utf-8")
    expected = str(rs.learn_grammar(ROWS).machine)
    for source in [frame, *tmp_path.iterdir()]:
        assert str(rs.learn_grammar(source).machine) == expected, source


def test_a_sample_of_signs_is_no_formula_and_reads_back(tmp_path):
    grammar, path = 'start: "=" ("+" | ",")*', tmp_path / "s.csv"
    rs.sample_grammar(grammar, output=path)
    assert "\n=+" not in path.read_text()
    assert rs.compare_grammars(rs.learn_grammar(path, stack_symbols=0).machine, grammar)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.filterwarnings("ignore")
def test_a_recurrent_network_from_pytorch(batch_first, tmp_path):
    torch = pytest.importorskip("torch")

    class Parity(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.symbols = torch.nn.Embedding.from_pretrained(torch.tensor([[0.0], [1.0]]))
            self.cell = torch.nn.RNN(1, 2, nonlinearity="relu", bias=False, batch_first=batch_first)
            self.cell.weight_ih_l0.data = torch.tensor([[1.0], [-1.0]])  # |x - state|, in two parts
            self.cell.weight_hh_l0.data = torch.tensor([[-1.0, -1.0], [1.0, 1.0]])

        def forward(self, tokens):
            return self.cell(self.symbols(tokens))[1][0].sum(1) - 0.5

    path, example = tmp_path / "rnn.onnx", torch.zeros((1, 1), dtype=torch.long)
    axes = {"tokens": {0: "x", 1: "y"}}
    torch.onnx.export(
        Parity(), example, path, input_names=["tokens"], dynamic_axes=axes, dynamo=False
    )
    learned = rs.learn_grammar(path, stack_symbols=0, max_length=6)
    assert rs.accepts(learned.machine, *TEXTS) == [t.count("1") % 2 == 1 for t in TEXTS]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("01,1\n0,0\n01,0\n", 'line 3: "01" is labelled both ways, here and on line 1'),
        ("01,0\n0011,0\n", "one label, negative"),
        ("string,label\n01,1\n0,maybe\n", "line 3: 'maybe' is not a label"),
        ("2 2\n1 2 0 1\n0 3 1\n", "line 3: expected a label, a length"),
        ("", "no row holds a string"),
        ("0" * 1001 + ",1\n1,0\n", "line 1: the string passes the limit"),
        ('start: "a" start', "the language is empty"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_is_named(content, message, cli):
    Path("in.txt").write_text(content)
    done = cli("grammar", "learn", "in.txt", "-o", "out.lark")
    assert (done.code, done.out, Path("out.lark").exists()) == (2, "", False)
    assert "in.txt" in done.err
    assert message in done.err


@pytest.mark.parametrize("row", ["a,", "a,NaN", "text,?"])
def test_a_bad_label_in_the_first_row_is_named(cli, row):
    Path("s.csv").write_text(f"string,label\n{row}\nb,1\nbb,0\n")
    result = cli("grammar", "learn", "s.csv")
    assert (result.code, "s.csv, line 2" in result.err) == (2, True)
