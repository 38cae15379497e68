# Dames with the American rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: american}
total_steps: 40_000_000
threads: 1

alphazero:
  nodes: [50, 110, 170] # cheap positions first, better ones once the network can tell
  endings: true
  games: 1024
  buffer: 1_500_000
  batch_size: 1024
  learning_rate: [2.5e-3, 1.5e-3, 6e-4, 0]
  td_lambda: 0.8
  value_weight: 10
  sparsity: 0.5
  heuristic_games: 0
  trunk: [512]

starts: [{opening_moves: 3, weight: 2}, {opening_moves: 4}, {opening_moves: 7}, {opening_moves: 12}]

evaluation:
  against: [{agent: "heuristic@1000"}]
  games: 400
  rating: {games: 600, search: 100}
