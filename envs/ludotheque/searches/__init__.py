"""Searches: Gumbel tree search, alpha-beta and the forecasting search.

`base.Search` is their interface, and `spec.make_search` chooses one. Gumbel search is in `gumbel`,
with its formulas in `tree` and its batched form in `batched`. The other two are in `alphabeta`,
with their steps in `negamax` and their memory in `stack`.
"""

MOST_DEPTH = 100  # whole moves. It is here so that a config can read it without importing Numba.
