"""Implements Datalog: its syntax, its closure, proofs, the triad and the saved store."""
