"""Game records. `record` needs only the core, so that a game's own format can build on it."""
