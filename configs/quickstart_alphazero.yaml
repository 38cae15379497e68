# Dames with the leaflet's rules, learnt from its own searches: under three minutes on two cores.
# Every key is in docs/training.md and docs/alphazero.md.
algorithm: alphazero
game: dames
seed: 0
total_steps: 4_500_000 # actions of self-play

alphazero:
  nodes: 24            # positions that the teacher searches for each action
  buffer: 80_000
  reuse: 4
  learning_rate: [7e-3, 0]
  weight_decay: 0.03
  value_weight: 3
  sparsity: 0.3
  trunk: [256]

evaluation:
  against: [{agent: "heuristic@100"}]
  times: 5
  games: 400
