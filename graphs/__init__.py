"""Knowledge graphs: learns link predictors, reads the chain rules inside any model, and ranks."""
