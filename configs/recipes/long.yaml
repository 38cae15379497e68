# AlphaZero for a game that random play never ends, such as Chinese Checkers.
# Games are long and have many moves to choose from, so many games that look one move ahead teach
# more than a few that look further.
extends: standard

alphazero:
  teacher: alphabeta
  nodes: 200
  depth: 1
  margin: 0.01
  exploration: 0.005
  heuristic_games: 1000
  games: 128
  horizon: 64
  discount: 0.99
  td_lambda: 0.75
  buffer: 600_000
  reuse: 2
  learning_rate: [4e-3, 1.5e-3, 0]
  weight_decay: 0.05
  value_weight: 25
  sparsity: 0.04
  trunk: [256]

# The network is weak alone, so it is measured with a search.
evaluation:
  times: 4
  games: 100
  final_games: 200
  rating: {search: 50}
