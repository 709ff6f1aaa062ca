"""Defines and trains our own networks: MLP, KBANN, Neural-LP, DRUM and BTRNN."""
