"""Link predictors, and the chain rules inside them."""
