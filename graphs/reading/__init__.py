"""Reads rules off any model of a graph: chooses them, measures them and writes them."""
