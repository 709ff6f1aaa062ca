"""The link predictors that we learn: weighted rules, or attention unrolled into rules."""
