"""Users' models: running them, deciding from their outputs, and reading their weights."""
