"""The files of games."""
