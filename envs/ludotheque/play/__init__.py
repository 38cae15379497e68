"""People playing and watching games, in a terminal, a window or a browser."""
