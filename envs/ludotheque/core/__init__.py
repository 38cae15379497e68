"""What a game provides, and its states, batches and records."""
