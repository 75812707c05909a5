"""What every detector stands on: the contract, seeds, threads, progress and compiled vectors."""
