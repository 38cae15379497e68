# Dames with the leaflet's rules, learnt from its own searches: under three minutes on two cores.
# Every key is in docs/training.md and docs/alphazero.md.
algorithm: alphazero
game: dames
seed: 0
total_steps: 4_000_000 # searched actions

alphazero:
  nodes: 60            # positions that the teacher searches for each action
  learning_rate: [4e-3, 0]
  value_weight: 4
  sparsity: 0.3

evaluation:
  against: [{agent: "heuristic@100"}]
  games: 400
