"""Proofs and counterexamples for claims about models."""
