# Dames with the Czech rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: czech}
total_steps: 14_000_000
threads: 1

alphazero:
  teacher: alphabeta
  nodes: [40, 100]
  breadth: 0
  margin: 0.04
  endings: true
  games: 512
  horizon: 32
  discount: 0.99
  td_lambda: 0.85
  buffer: 600_000
  reuse: 3
  batch_size: 1024
  learning_rate: [3e-3, 1.5e-3, 0]
  weight_decay: 0.01
  value_weight: 6
  sparsity: 0.6
  trunk: [256]

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 2
  games: 400
  rating: {games: 400, search: 50}
