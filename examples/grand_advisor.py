"""Learn what a grand-advisor is with Neural-LP, extract the rule, and measure it."""

import rulescope as rs

TRUTH = "grandAdvisor(X, Y) :- advises(X, Z), advises(Z, Y)."
LINKS = {
    "advises": "alice bob, bob carol, carol erin",
    "grandAdvisor": "alice carol, bob erin",
    "worksAt": "alice north, bob north, carol south, dave north, erin south, frank south",
    "wrote": "alice paper1, bob paper1, bob paper2, carol paper2, dave paper3, erin paper4",
    "cites": "paper2 paper1, paper3 paper1, paper4 paper2, paper5 paper4",
}
TRIPLES = [
    (head, relation, tail)
    for relation, pairs in LINKS.items()
    for head, tail in map(str.split, pairs.split(", "))
]
FACTS = " ".join(f"{relation}({head}, {tail})." for head, relation, tail in TRIPLES)

training = rs.learn_graph(TRIPLES, method="neural-lp", relations=["grandAdvisor"])
print(training, end="\n\n")

found = training.model.rules()
print(found.text(3), end="\n\n")

sweep = rs.triad(
    found.program,
    facts=FACTS,
    truth=TRUTH,
    model=training.model,
    queries=["alice", "bob"],
    cutoffs=[0, 1e-6, 1e-4, 0.01, 0.5, 1],
)
print(sweep, end="\n\n")

print("Once erin advises frank, the top rule knows more than the network was shown:")
added_fact = "advises(erin, frank)."
print(
    rs.closure(found.program, FACTS, added_fact, cutoff=0.5, why="grandAdvisor(carol, frank)").proof
)
