"""A theory goes into a network, meets the data, and comes out as m-of-n rules."""
