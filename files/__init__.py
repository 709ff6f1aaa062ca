"""Users' text and tables in, and output written whole or not at all."""
