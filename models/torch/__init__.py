"""Runs and reads PyTorch modules. These files load only once the user has imported PyTorch."""
