"""The AlphaZero learner: a network that learns from its own searches."""
