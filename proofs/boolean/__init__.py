"""Proofs about models whose inputs are all 0 or 1."""
