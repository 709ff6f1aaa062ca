"""The one branch and bound behind every proof about a model.

It looks for an input that makes a formula true. A *node* is a box of inputs, with signs for some of
the formula's inequalities and some ReLUs. Each sign is a constraint that such an input must meet,
and a node is closed once linear bounds show that no input meets them all.
"""
