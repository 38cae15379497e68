# Dames with the leaflet's rules. This config makes the shipped master.
algorithm: alphazero
game: dames
options: {rules: leaflet}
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
  value_weight: 3
  sparsity: 0.3
  policy_head: [128]

evaluation:
  against: [{agent: "heuristic@1000"}]
  times: 5
  games: 400
  rating: {games: 400, search: 50}
