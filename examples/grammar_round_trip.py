"""Write a grammar, train a BTRNN on its strings, and read the grammar back off the weights."""

import rulescope as rs

GRAMMAR = """
start: "a" start "c" | "a" inner "c"
inner: "a" inner "b" | "a" "b"
"""

print(rs.sample_grammar(GRAMMAR, positives=4, negatives=4, max_length=8), end="\n\n")

learned = rs.learn_grammar(GRAMMAR)
print(learned, end="\n\n")

weights = learned.machine.weights
print(f"{weights.sum()} of the network's {weights.size} weights are 1.")
long = "a" * 5000 + "b" * 2000 + "c" * 3000
print(f"It accepts a string of {len(long):,} symbols: {learned.machine.accepts(long)}")
