"""Three ways to find a BTRNN that fits labelled strings."""
