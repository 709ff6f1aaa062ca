"""Rules as propositional formulas with exact linear arithmetic, and proofs about them."""
