# Dames with the American rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: american}
max_minutes: 115
threads: 1

alphazero:
  teacher: alphabeta
  nodes: [30, 100, 150, 200] # cheap positions first, better ones once the network can tell
  breadth: 0
  margin: 0.06
  conviction: 0.4
  endings: true
  games: 1024
  horizon: 32
  discount: 0.99
  td_lambda: 0.8
  buffer: 2_000_000
  reuse: 3
  batch_size: 2048
  learning_rate: [4e-3, 1.8e-3, 8e-4, 0]
  weight_decay: 0.01
  value_weight: 5
  sparsity: 0.4
  heuristic_games: 0
  trunk: [1024]
  policy_head: [96]

starts:
  - {opening_moves: 3, weight: 2}
  - {opening_moves: 4}
  - {opening_moves: 7}
  - {opening_moves: 12}
  - {attack: {times: 25, games: 50, queries: 600, search: 100}, weight: [0, 0.7, 0.7]}

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 3
  games: 400
  rating: {games: 1000, search: 100}
