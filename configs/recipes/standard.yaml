# AlphaZero for a game such as Dames: no chance, no hidden information, and random play ends it.
# The other recipes build on this one. Keys that no recipe sets are in docs/alphazero.md.
total_steps: 4_500_000

starts: [{opening_moves: 0}, {opening_moves: 3}, {opening_moves: 4}, {opening_moves: 8}]

evaluation:
  games: 200
