"""Two-level minimisation: finds the prime implicants, and the least cover by them."""
