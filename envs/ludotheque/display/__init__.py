"""States and records as pictures, and in notebooks."""
