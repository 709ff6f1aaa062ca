"""Models whose inputs are all 0 or 1: exact extraction, and proofs about every input."""
