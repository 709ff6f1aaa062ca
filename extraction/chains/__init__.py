"""Learns link predictors from a knowledge graph, and reads the chain rules inside them."""
