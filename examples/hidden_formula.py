"""Train a network on a formula, recover the formula from queries, and prove the two equal."""

import rulescope as rs

HIDDEN = "(f1 & f2) | (f3 & ~f4)"

training = rs.train_formula(HIDDEN)
print(training, end="\n\n")

print(rs.extract(training.model, boolean=True, method="id3"), end="\n\n")

least = rs.extract(training.model, boolean=True, method="dnf")
print(least, end="\n\n")

print(rs.verify(least.rules, HIDDEN))
