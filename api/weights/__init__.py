"""The commands that open a network: exact trees, C-Net, explain, regions and refine."""
