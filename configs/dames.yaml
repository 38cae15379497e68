# Dames with the leaflet's rules, by self-play. This config makes the shipped baseline.
recipe: plain
game: dames
options: {}
seed: 0
total_steps: 24_000_000
num_envs: 1024
threads: 1

network:
  policy: [256, 128]
  value: [256, 64]

ppo:
  n_steps: 16
  batch_size: 1024
  n_epochs: 1          # fresh games cost less than a second pass over old ones
  learning_rate: [1.5e-3, 1e-3, 5e-5]
  ent_coef: [0.02, 0.002]
  gamma: 0.99
  gae_lambda: 0.85

# From easy to hard. alphabeta:4 and mcts stay out, so that they remain a fair test.
opponents:
  - {agent: random, weight: [2, 0.5, 0.5, 0.5]}
  - {agent: heuristic, noise: 0.05, weight: [1, 1, 0.5, 0.5]}
  - {agent: "alphabeta:2", weight: [0, 2, 3, 3]}
  - {agent: self, weight: 2}
self_play: {snapshots: 24, pool_size: 3}

starts:
  - {opening_moves: 4}
  - {opening_moves: 0, weight: 0.2}

evaluation:
  against: [random, "alphabeta:2"]
  times: 12
  games: 1000
