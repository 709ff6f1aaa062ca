"""Tables of facts and triples lose no first row, and no column that says how true a row is."""

import json
from pathlib import Path

import pandas as pd
import pytest
from workbooks import save_workbook

import rulescope as rs
from rulescope.files.labelled import parse_labelled
from rulescope.files.reading import Reading
from rulescope.graphs.triples import read_triples

RULE = "q(X) :- knows(X, _)."


def save(path, text):
    """Write comma-separated rows in the format of the path's suffix."""
    rows = [line.split(",") for line in text.split()]
    if path.suffix == ".xlsx":
        cells = [[int(c) if c.isdigit() else c or None for c in row] for row in rows]
        return save_workbook(path, cells)
    if path.suffix == ".parquet":
        pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(path)
    else:
        separator = "," if path.suffix == ".csv" else "\t"
        path.write_text("".join(separator.join(row) + "\n" for row in rows))
    return path


@pytest.fixture(params=[".csv", ".tsv", ".xlsx"])
def knows(request, tmp_path):
    return lambda text: save(tmp_path / f"knows{request.param}", text)


def facts(path, rule=RULE, **options):
    stated = rs.load_program(rule, path, **options).stated()
    return " ".join(",".join(map(str, fact.arguments)) for fact in stated)


@pytest.mark.parametrize("text", ["1,2 3,4", "0,1 5,6", "e1,e2 e3,e4", "ann,bob bob,ann"])
def test_a_first_row_like_the_others_is_a_fact(knows, text):
    assert facts(knows(text)) == text


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("parent,child", "ann,bob"),
        ("owner_id,petName", "ann,rex"),
        ("pupil,born", "ann,1950"),
        ("Pupil,Teacher", "ann,bob cy,di ed,flo"),
    ],
)
def test_a_plain_header_is_no_fact(knows, header, text):
    assert facts(knows(f"{header} {text}")) == text


def test_an_index_column_does_not_make_triples(knows):
    assert facts(knows(",parent,child 0,ann,bob 1,ann,cy")) == "ann,bob ann,cy"


@pytest.mark.parametrize("text", ["ann,bob cy,di", "ann,bob bob,cy", "town,1950 oslo,7", "x,y a,b"])
def test_a_first_row_that_could_be_either_asks(knows, text):
    path = knows(text)
    with pytest.raises(rs.DataError, match=r"line 1: cannot tell what the row .* --no-header"):
        facts(path)
    assert (facts(path, header=True), facts(path, header=False)) == (text.split()[1], text)


def test_a_first_triple_that_is_unlike_all_others_asks(knows):
    path = knows("who,does,whom a,r,b b,r,c")
    with pytest.raises(rs.DataError, match="line 1: cannot tell what the line 'who'"):
        read_triples([path], Reading())
    assert [len(read_triples([path], Reading(header=each))) for each in (True, False)] == [2, 3]


@pytest.mark.parametrize("text", ["ann,bob", ",bob cy,di ed,flo", "ann, cy,di ed,flo", "x,y y,z"])
def test_a_first_row_that_cannot_be_settled_is_refused(knows, text):
    with pytest.raises(rs.DataError, match="--no-header"):
        facts(knows(text))


@pytest.mark.parametrize("text", [",2 3,4 5,6", "1, 3,4 5,6"])
def test_a_gap_in_the_first_fact_is_named(knows, text):
    for header in (None, False):
        with pytest.raises(rs.DataError, match="is empty in row 1"):
            facts(knows(text), header=header)


def test_facts_of_three_arguments_are_not_taken_for_triples(knows):
    text = "1,pen,3 2,pen,4"
    assert facts(knows(text), "q(X) :- knows(X, _, _).") == text


def test_triples_keep_their_first_row_unless_told(knows):
    path = knows("a,knows,b b,likes,c")
    assert facts(path) == "a,b b,c"
    assert rs.learn_graph(path, length=1).facts == 2
    assert rs.learn_graph(path, length=1, header=True).facts == 1
    assert read_triples(knows("s,p,o a,p,b"), Reading()) == [("s", "p", "o"), ("a", "p", "b")]
    with pytest.raises(
        rs.DataError, match="line 1: a triple has three fields, and this line has 2"
    ):
        rs.learn_graph(knows("a,r, b,r,c"))


def test_every_command_that_reads_facts_takes_the_option(cli):
    save(Path("knows.csv"), "ann,bob cy,di")
    save(Path("g.csv"), "one,two,three a,r,b")

    def run(*arguments):
        done = cli(*arguments, "--json")
        assert (done.code, done.err) == (0, "")
        return json.loads(done.out)

    assert run("closure", "knows.csv", "--no-header")["counts"] == {"knows": 2}
    assert run("store", "add", "s.db", "knows.csv", "--no-header")["facts"] == 2
    assert run("store", "remove", "s.db", "knows.csv", "--header")["facts"] == 1
    options = RULE, "--facts", "knows.csv", "--truth", RULE, "--no-header"
    assert run("triad", *options)["rows"][0]["answers"] == 2
    run("report", *options, "-o", "r.html")
    assert "measured on 2 facts" in Path("r.html").read_text()
    assert run("graph", "learn", "g.csv", "--header", "-o", "m.npz")["facts"] == 1
    save(Path("t.csv"), "one,two,three b,r,a")
    assert run("graph", "rank", "m.npz", "t.csv", "--header")["facts"] == 1


def test_a_labelled_string_without_its_label_is_no_header():
    with pytest.raises(rs.DataError, match="line 1: this row has no label"):
        parse_labelled("ab,\nba,1\nbb,0\n")


@pytest.fixture(params=[".csv", ".tsv", ".xlsx", ".parquet", "frame"])
def readers(request, tmp_path):
    """Gives, for some rows, a function for each reader that returns the heads of their triples."""

    def of(text, **options):
        if request.param == "frame":
            frame = pd.read_csv(save(tmp_path / "g.csv", text))
            return [lambda: [head for head, _, _ in read_triples(frame, Reading(**options))]]
        path = save(tmp_path / f"g{request.param}", text)
        return [
            lambda: [head for head, _, _ in read_triples([path], Reading(**options))],
            lambda: [fact.arguments[0] for fact in rs.load_program(path, **options).stated()],
        ]

    return of


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("label", "1", "-1"),
        ("truth", "1e0", "0.00"),
        ("Is_True", "TRUE", "FALSE"),
        ("valid", "yes", "no"),
        ("negated", 0, 1),
    ],
)
def test_triples_that_are_marked_false_are_left_out(readers, name, true, false):
    for read in readers(f"head,relation,tail,{name} a,r,b,{true} b,r,c,{false}"):
        with pytest.warns(rs.RulescopeWarning, match=f"left out 1 triple that '{name}' marks as"):
            assert read() == ["a"]
    for read in readers(f"head,relation,tail,{name} a,r,b,{true} b,r,c,"):
        with pytest.raises(rs.DataError, match="does not say whether the triple in"):
            read()


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("score", 0.9, 0.01), ("p", 1, 0), ("status", "ok", "refuted"), ("note", "true", "false")],
)
def test_any_other_column_that_could_qualify_triples_asks(readers, name, first, second):
    text = f"{name},subject,predicate,object {first},a,r,b {second},b,r,c"
    for read in readers(text):
        with pytest.raises(rs.DataError, match=f"'{name}' may say how true.*--min-confidence"):
            read()
    assert all(read() == ["a", "b"] for read in readers(text, min_confidence=0))


def test_triples_below_the_least_confidence_are_left_out(readers):
    text = "head,relation,tail,year,confidence a,r,b,2001,0.5 b,r,c,2002,0 c,r,a,2003,0.49"
    assert all(read() == ["a"] for read in readers(text, min_confidence=0.5))
    for read in readers(text.replace("confidence", "rating"), min_confidence=0.5):
        with pytest.raises(rs.DataError, match="cannot tell which of 'year', 'rating'"):
            read()


def test_remarks_ids_and_marks_that_are_all_true_need_no_warning(readers):
    for read in readers("id,head,relation,tail,note,label 1,a,r,b,old,1 2,b,r,c,,1"):
        assert read() == ["a", "b"]


def test_a_further_column_without_a_name_is_refused(tmp_path):
    path = save(tmp_path / "g.csv", "a,knows,b,1 b,knows,c,-1")
    rows = [("a", "r", None, 1)]
    for read in (
        lambda: rs.closure(RULE, path),
        lambda: rs.learn_graph(path),
        lambda: rs.learn_graph(rows),
        lambda: rs.learn_graph(pd.DataFrame(rows)),
    ):
        with pytest.raises(rs.DataError, match=r"has 4|cannot tell which"):
            read()


def test_a_header_without_a_relation_is_no_triple(tmp_path):
    with pytest.raises(rs.DataError, match="line 1: cannot tell which of 'head', 'tail', 'label'"):
        rs.learn_graph(save(tmp_path / "g.csv", "head,tail,label a,b,1 b,c,0"))


def test_a_frame_whose_names_are_a_triple_asks(tmp_path):
    frame = pd.read_csv(save(tmp_path / "g.csv", "a,knows,b b,knows,c"))
    with pytest.raises(rs.DataError, match="look like a triple"):
        read_triples(frame, Reading())
    assert [len(read_triples(frame, Reading(header=each))) for each in (True, False)] == [1, 2]


def test_a_mark_beside_scored_answers_is_named(tmp_path):
    path = save(tmp_path / "s.csv", "answer,score,label q(a),0.9,0")
    with pytest.warns(rs.RulescopeWarning, match="only the score counts, whatever 'label'"):
        assert rs.triad(RULE, facts="knows(a, b).", truth=RULE, model=path).best.fidelity == 1


@pytest.mark.parametrize(
    "text",
    [
        "a,works\xa0at,b\nc,works at,d\n",
        'head,relation,tail,note\na,works at,b,"x\ty"\nc,works at,d,\n',
        '"a"\t"works at"\t"b"\n"c"\t"works at"\t"d"\n',
        "sep=|\nhead|relation|tail\na|works at|b\nc|works at|d\n",
        "Who,,What\nhead,relation,tail\na,works at,b\nc,works at,d\n",
    ],
)
def test_triples_as_people_save_them(tmp_path, text):
    (path := tmp_path / "g.csv").write_text(text, "utf-8")
    assert facts(path, 'q(X) :- "works at"(X, _).') == "a,b c,d"
