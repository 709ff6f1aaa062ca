"""Where two models give different answers: rules for that, and proofs of them."""
