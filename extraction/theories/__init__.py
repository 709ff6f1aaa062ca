"""Theory refinement: inserts a theory into a KBANN, trains it, and extracts m-of-n rules."""
