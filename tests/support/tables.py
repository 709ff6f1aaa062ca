"""Generated tables."""

import numpy as np
import pandas as pd


def loan_table(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "debt ratio": rng.random(rows).round(3),
            "region": rng.choice(["NA", "EU", "007", "São Paulo"], rows),
            "owner": rng.random(rows) < 0.5,
        }
    )
    granted = ((table["age"] > 30) & (table["debt ratio"] < 0.6)) | (
        table["owner"] & (table["region"] == "NA")
    )
    table.loc[rng.random(rows) < 0.05, "age"] = np.nan
    return table.assign(decision=np.where(granted, "grant", "deny"))


def uniform_table(rows=2000, columns="abcd", seed=0):
    values = np.random.default_rng(seed).random((rows, len(columns))).round(3)
    return pd.DataFrame(values, columns=list(columns))
