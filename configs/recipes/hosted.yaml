# AlphaZero for a hosted game, whose every step calls Python.
# It searches few positions, and fits the network often, in small batches of recent games.
extends: standard
total_steps: 120_000

alphazero:
  nodes: 8
  games: 64
  horizon: 20
  td_lambda: 0.9
  discount: 1.0
  buffer: 15_000
  reuse: 4
  batch_size: 64
  learning_rate: [5e-3, 3e-3, 0]
  value_weight: 2

evaluation:
  times: 2
  games: 50
  final_games: 100
