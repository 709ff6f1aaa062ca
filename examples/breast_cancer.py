"""Train a network on scikit-learn's breast cancer data, and read it as a few rules."""

from sklearn.datasets import load_breast_cancer

import rulescope as rs

cancer = load_breast_cancer(as_frame=True)
table = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])

print(f"Training a network on {len(table)} tumours.")
training = rs.train(table, target="diagnosis")
print(training)

print("Extracting rules. The first run also compiles the search.\n", flush=True)
print(rs.extract(training.model, table, max_conditions=6))
