"""Three learners of a BTRNN that fits labelled strings: `sat`, `ga` and `paper_ga`.

`active` and `merge` are our own and not AALpy's, so that they can ask in batches, allow wrong
labels and keep a time limit.
"""
