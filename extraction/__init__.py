"""From a network to rules, and rules held against the network."""
