"""`--min-fidelity` and `--concepts`."""

import pytest
from tables import uniform_table

import rulescope as rs

pytestmark = pytest.mark.usefixtures("short_search")
TABLE = uniform_table(4000, "abcdef")
CONCEPTS = "let heavy = a - 2 * b > 0\nlet idle = f > 0.5\nlet both = heavy and c > 0.2"


def fading(rows):
    """One condition gives 88% of it, two 97%, and three all."""
    return (rows["a"] > 0.5) | (rows["b"] > 0.81) | (rows["c"] > 0.925)


@pytest.mark.parametrize("method", ["list", "trepan"])
@pytest.mark.parametrize(("wanted", "fewest"), [(0.85, 1), (0.94, 2), (0.985, 3)])
def test_the_fewest_conditions_reach_the_fidelity(method, wanted, fewest, monkeypatch):
    monkeypatch.setattr("rulescope.extraction.lists.annealing.search._REFERENCE_BUDGET", 1)
    result = rs.extract(fading, TABLE, method=method, min_fidelity=wanted)
    assert result.conditions == fewest
    assert result.fidelity >= wanted


def test_a_fidelity_out_of_reach_is_said_to_be():
    with pytest.warns(rs.RulescopeWarning, match="no rules of up to 2 conditions"):
        result = rs.extract(fading, TABLE, min_fidelity=0.999, max_conditions=2)
    assert result.conditions == 2
    assert "nearest" in str(result)


@pytest.mark.parametrize("method", ["list", "trepan"])
def test_rules_come_out_in_the_users_vocabulary(method):
    def model(rows):
        return (rows["a"] > 2 * rows["b"]) & (rows["c"] > 0.2) | (rows["d"] > 0.9)

    result = rs.extract(model, TABLE, method=method, concepts=CONCEPTS, max_conditions=8)
    assert "heavy" in dict(result.rules.concepts)
    assert "idle" not in dict(result.rules.concepts)
    assert result.conditions <= 8
    assert result.fidelity > 0.995
    assert rs.parse_rules(str(result.rules)) == result.rules


def test_a_concept_over_an_unknown_column_is_named(tmp_path):
    (tmp_path / "my.rules").write_text("let fine = a > 1\nlet odd = bb > 1\n")
    with pytest.raises(rs.RulesError, match=r"my.rules, line 2.*'bb'.*did you mean 'b'"):
        rs.extract(fading, TABLE, concepts=tmp_path / "my.rules")
