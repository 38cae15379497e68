"""People playing and watching games, in a terminal or a window."""
