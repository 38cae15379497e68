"""What a config must know of the searches. It is apart, so that the compiler is not imported."""

MOST_DEPTH = 100  # whole moves
