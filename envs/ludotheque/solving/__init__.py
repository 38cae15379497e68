"""Exact answers: what a solver is, and how its tablebases are built and stored."""
