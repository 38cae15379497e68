# Dames with the Czech rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: czech}
total_steps: 8_000_000
threads: 1

alphazero:
  nodes: [40, 100]
  margin: 0.04         # sharper targets, for the network alone
  endings: true
  games: 512
  buffer: 600_000
  batch_size: 1024
  learning_rate: [3e-3, 1.5e-3, 0]
  value_weight: 6
  sparsity: 0.6

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 5
  games: 400
  rating: {games: 400, search: 50}
