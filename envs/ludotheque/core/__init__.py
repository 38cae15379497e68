"""What a game must provide, and everything that is built straight on that."""
