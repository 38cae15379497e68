# Dames with the American rules and huffing. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: american, huffing: true}
total_steps: 6_000_000
threads: 1

alphazero:
  nodes: [24, 48]
  games: 512
  discount: 0.99
  buffer: 500_000
  reuse: 4
  batch_size: 1024
  learning_rate: [6e-3, 2e-3, 0]
  weight_decay: 0.05
  value_weight: 6
  sparsity: 0.3
  trunk: [512]
  policy_head: [96]

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 1
  games: 400
  rating: {games: 400, search: 50}
