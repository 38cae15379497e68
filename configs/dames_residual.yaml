# Dames with the leaflet's rules and the residual network: ten minutes on two cores.
# `heuristic` is neither an opponent nor a trial, so that it remains a fair test.
format: 1
game: dames
max_minutes: 10
num_envs: 256

network:
  module: residual
  arguments: {channels: 32, blocks: 2}

ppo:
  n_steps: 16
  batch_size: 256
  n_epochs: 1
  learning_rate: [1.5e-3, 1e-3, 5e-5]
  ent_coef: [0.02, 0.002]
  gae_lambda: 0.85

opponents:
  - {agent: random, weight: [2, 0.3, 0.3, 0.3]}
  - {agent: "alphabeta:1", noise: 0.05, weight: [0.5, 1, 1, 1]}
  - {agent: "alphabeta:2", noise: 0.05, weight: [0, 1, 2, 2]}

starts:
  - {opening_moves: 4}

evaluation:
  against: [random, "alphabeta:2"]
  times: 8
  games: 200
