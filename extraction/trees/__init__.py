"""Decision trees that are grown from rows and queries, for classes and for numbers."""
