"""Two-level minimisation: prime implicants, and the least cover by them."""
