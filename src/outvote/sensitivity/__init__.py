"""How much a result depends on the hyperparameters: the sensitivity study of the ROBOD paper."""
