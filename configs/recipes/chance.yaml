# AlphaZero for a game with chance or hidden information, such as the Mouse Race.
# Luck hides what a choice is worth. So it learns slowly, trusts the searches more than the
# results, and keeps trying every action.
extends: standard

alphazero:
  nodes: [24, 40]
  prior_weight: 0.7
  exploration: 0.1
  heuristic_games: 100_000
  games: 512
  horizon: 32
  discount: 1.0
  td_lambda: 0.3
  buffer: 600_000
  reuse: 1.5
  batch_size: 2048
  learning_rate: [3e-3, 1e-3, 0]
  weight_decay: 0.05
  value_weight: 10
  sparsity: 0.01
  trunk: [192]

starts: [{opening_moves: 0}] # chance varies the games

evaluation:
  games: 2000
  times: 4
