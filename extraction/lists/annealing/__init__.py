"""Fits a whole rule list to a sample by simulated annealing. This is the default extractor.

`search` runs the chains in Python. Each chain calls one compiled function, `loop.anneal`, which
holds the inner kernels of the other modules.
"""
