"""Networks that predict the links of a graph along chains of relations: Neural-LP and DRUM."""
