"""Print the synthetic table of loan applications that the manual uses.

No row describes a real person. To write the table again:

    python examples/make_loans.py > examples/loans.csv
"""

import random

ROWS = 2000
WRONG_LABELS = 0.02


def application(rng):
    return {
        "age": rng.randint(18, 75),
        "income": 500 * round(rng.triangular(20, 200, 70)),
        "debt_ratio": round(rng.uniform(0, 0.8), 2),
        "job": rng.choices(["employed", "self-employed", "unemployed"], [7, 2, 1])[0],
        "region": rng.choice(["north", "south", "east", "west"]),
        "owner": rng.random() < 0.4,
    }


def is_granted(row):
    """Apply the bank's policy, which does not look at age or region."""
    if row["job"] == "unemployed":
        return False
    if row["owner"]:
        return row["debt_ratio"] < 0.6
    return row["debt_ratio"] < 0.4 and row["income"] > 35_000


def main():
    rng = random.Random(0)
    print("age,income,debt_ratio,job,region,owner,decision")
    for _ in range(ROWS):
        row = application(rng)
        granted = is_granted(row)
        if rng.random() < WRONG_LABELS:
            granted = not granted
        for column in ("income", "job"):
            if rng.random() < 0.03:
                row[column] = ""
        cells = [*row.values(), "grant" if granted else "deny"]
        print(",".join(str(cell).lower() for cell in cells))


main()
