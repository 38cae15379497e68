"""Exact answers: solvers and their tablebases, game trees, best responses and equilibria."""
