"""Why a model gives a row its answer, and what would change that answer."""
