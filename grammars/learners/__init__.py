"""Three learners of a BTRNN that fits labelled strings: `sat`, `ga` and `paper_ga`."""
