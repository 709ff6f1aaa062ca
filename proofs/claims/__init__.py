"""Each kind of claim about a model, as a query that the prover can answer."""
