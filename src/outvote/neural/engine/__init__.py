"""Training and running nested autoencoders: the engine of ROBOD and of the dense baselines."""
