"""What the drawings of several games share."""
