"""What a game provides, its states, batches and records, and what a solver answers."""
