"""Whether a batch as a whole is like what the model learnt from."""
