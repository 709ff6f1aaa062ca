"""A ReLU network is linear on each of finitely many regions. These modules walk through them."""
