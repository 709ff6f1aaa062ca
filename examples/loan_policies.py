"""Read a pipeline of numbers, text and gaps as rules, then prove one policy and refute another."""

from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rulescope as rs

loans = pd.read_csv(Path(__file__).with_name("loans.csv"))
decisions = loans.pop("decision")

numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
columns = make_column_transformer(
    (numbers, ["age", "income", "debt_ratio"]), (OneHotEncoder(), ["job", "region", "owner"])
)
network = MLPClassifier((16, 8), alpha=0.1, learning_rate_init=0.01, random_state=0)
pipeline = make_pipeline(columns, network).fit(loans, decisions)

print("What has the pipeline learned? The first run also compiles the search.\n", flush=True)
print(rs.extract(pipeline, loans, max_conditions=6))

print("\nIs every debt ratio above 0.7 denied? The first run also compiles the prover.", flush=True)
print(rs.verify('if debt_ratio > 0.7 then "deny" else "any"', pipeline, data=loans, implies=True))

print("\nIs every owner with a debt ratio below 0.3 granted a loan?")
policy = 'if owner and debt_ratio < 0.3 then "grant" else "any"'
print(rs.verify(policy, pipeline, data=loans, implies=True))
