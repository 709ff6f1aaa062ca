"""The `grammar` commands."""
