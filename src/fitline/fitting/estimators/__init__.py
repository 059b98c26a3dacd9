"""Each kind of model, as a function from a Study to an Estimate."""
