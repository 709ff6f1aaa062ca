"""Rules can be perfectly faithful to a model that is wrong.

The truth is `f1 & f2`, but the network sees only the inputs where `f4` happens to equal the label.
"""

from itertools import product

import rulescope as rs

TRUTH = "f1 & f2"

biased = [row for row in product([0, 1], repeat=4) if row[3] == (row[0] and row[1])]
model = rs.train_formula(TRUTH, inputs=4, rows=biased).model

found = rs.extract(model, boolean=True, method="id3")
print(found, end="\n\n")

print(rs.audit(found.rules, model, boolean=True, truth=TRUTH, suspect="f4"), end="\n\n")

print(rs.verify(found.rules, TRUTH))
