import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
EXPECTED = {
    "biased_sample.py": "faithfully wrong",
    "breast_cancer.py": "fidelity  9",
    "grammar_round_trip.py": "10,000 symbols: True",
    "grand_advisor.py": "the model is right and the rules capture it",
    "hidden_formula.py": "As a formula: (f1 & f2) | (f3 & ~f4)",
    "loan_policies.py": "Bounds on the weights cover all inputs",
    "make_loans.py": "age,income,debt_ratio,job,region,owner,decision",
    "recurrent_network.py": "so the network is wrong",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_the_example_shows_what_it_says(name, capsys):
    runpy.run_path(str(EXAMPLES / name))
    assert EXPECTED[name] in capsys.readouterr().out
