"""Training a model with one mechanism, alone or as a stack of reference models."""
