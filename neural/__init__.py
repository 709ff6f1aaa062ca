"""Networks: loading them, asking them and training them."""
