"""Trains the networks that predict links along chains of relations: Neural-LP and DRUM."""
