"""The one branch and bound behind every proof about a model.

It looks for an input that makes a formula true. A *node* is a box of inputs, with signs for some of
the formula's inequalities and some ReLUs. Each sign is a constraint that such an input must meet,
and a node is closed once linear bounds show that no input meets them all.

It leaves out of each node what is fixed or off there, and bounds the rest in batches. Where many
ReLUs are open it also tunes the slopes behind each inner range. It splits the column or the unit
that most of the bound's slack is due to. Two copies of a tree become one product, so a tree that
keeps a claim alone needs no search. Convolutions and one-hot columns stay sparse from the reader
on.
"""
