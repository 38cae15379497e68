# Dames with the leaflet's rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: leaflet}
total_steps: 36_000_000
threads: 1

alphazero:
  nodes: [24, 48]
  games: 512
  discount: 0.99
  buffer: 1_000_000
  reuse: 4
  batch_size: 1024
  learning_rate: [5e-3, 1.8e-3, 0]
  weight_decay: 0.03
  value_weight: 6
  sparsity: 0.3
  trunk: [640]
  policy_head: [96]

starts:
  - {opening_moves: 0}
  - {opening_moves: 3}
  - {opening_moves: 4}
  - {opening_moves: 8}
  - {attack: {times: 36, games: 100, queries: 150, search: "200:alphabeta"}, weight: [0, 1.5, 1.5, 1.5, 1.5]}

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 2
  games: 400
  rating: {games: 400, search: 50}
