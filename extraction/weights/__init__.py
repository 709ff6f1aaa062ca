"""Rules that are read off the weights of a network."""
