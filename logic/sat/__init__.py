"""Proves claims about rules with a SAT solver and exact linear arithmetic."""
