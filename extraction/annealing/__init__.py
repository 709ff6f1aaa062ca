"""The default extractor: a rule list that simulated annealing optimises as a whole."""
